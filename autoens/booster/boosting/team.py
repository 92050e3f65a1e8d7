"""One fit on several threads.

The leading thread grows the trees. It cuts each heavy job into shares and posts them on a board, which helper
threads watch from inside a kernel: a job lasts microseconds, far too short to wake a thread for. The leader
takes back any share that no helper has started, so a busy machine slows a fit but never stalls it.
"""

from typing import Any

from autoens.booster.boosting.derivatives import normalise_classes, total_loss
from autoens.booster.boosting.gradients import quantise
from autoens.booster.boosting.histograms import accumulate
from autoens.booster.boosting.rows import add_leaf_values, draw_rows, route
from autoens.booster.boosting.search import search_bundles
from autoens.booster.boosting.workspace import CHUNK
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.memory import acquire, exchange, prefetch, release

DRAW, QUANTISE, ROUTE, ACCUMULATE, SEARCH, UPDATE, NORMALISE, EVALUATE = range(8)
IDLE, POSTED, TAKEN, DISMISSED = range(4)

_PATIENCE = 3_000_000  # looks at the board, about a millisecond, before a helper gives its core back


@inlined
def run(work: Any, job: int, n_shares: int) -> None:
    order, board = work.order[0], work.board
    order.job, order.n_shares = job, n_shares
    for share in range(1, n_shares):
        release(board, (share, 0), POSTED)
    for share in range(n_shares):
        if share == 0 or (acquire(board, (share, 0)) == POSTED and exchange(board, (share, 0), POSTED, IDLE)):
            _perform(work, share)
    for share in range(1, n_shares):
        while acquire(board, (share, 0)) != IDLE:
            pass


@inlined
def serve(work: Any, share: int) -> None:
    """Do this share of each job, until none has come for a while or the leader goes on alone."""
    board, idle_looks = work.board, 0
    while idle_looks < _PATIENCE:
        state = acquire(board, (share, 0))
        if state == DISMISSED:
            return
        idle_looks += 1
        if state == POSTED:
            prefetch(work.order, 0)
            if exchange(board, (share, 0), POSTED, TAKEN):
                _perform(work, share)
                release(board, (share, 0), IDLE)
                idle_looks = 0


@routine
def _perform(work: Any, share: int) -> None:
    order, n_active = work.order[0], work.tree[0].n_active
    job, n_training = order.job, work.targets.set_starts[1]
    first_row = n_training if job == EVALUATE else 0
    last_row = work.targets.y.size if job in (ROUTE, UPDATE, NORMALISE, EVALUATE) else n_training
    n_chunks = (last_row - first_row) // CHUNK
    start = first_row + n_chunks * share // order.n_shares * CHUNK
    stop = first_row + n_chunks * (share + 1) // order.n_shares * CHUNK
    if job == ROUTE:
        route(work, share, start, stop)
    elif job == SEARCH:
        first, last = work.table.first_active[share], work.table.first_active[share + 1]
        if order.n_summed == 0 and first < last:
            accumulate(work, share, 0, n_training, first, last)
        search_bundles(work, share, first, last)
    elif job == ACCUMULATE:
        accumulate(work, share, start, stop, 0, n_active)
    elif job == QUANTISE:
        quantise(work, share, start, stop)
    elif job == UPDATE:
        add_leaf_values(work, start, stop)
    elif job == DRAW:
        draw_rows(work, share, start, stop)
    elif job == NORMALISE:
        normalise_classes(work.targets, start, stop)
    else:
        for chunk in range(start, stop, CHUNK):
            work.targets.chunk_losses[chunk // CHUNK] = total_loss(work.targets, chunk, chunk + CHUNK)
