"""What Python calls: many steps of AdamW at a time, and the loss on held rows."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from autoens.booster.native.arithmetic import mix, random_below
from autoens.booster.native.jit import inlined, kernel, routine
from autoens.booster.native.lanes import load, store, where
from autoens.booster.native.memory import by_reference, prefetch
from autoens.learners.net.matrices import STRIP, square_root
from autoens.learners.net.passes import backward, fill_table, forward, judge
from autoens.learners.net.workspace import SLOT, Loss, Rows, Workspace

_MOMENTUM, _STEADINESS = 0.9, 0.95  # Adam's two betas
_RECENCY = 10  # the average is mostly that of the last tenth of the steps so far
_NEGLIGIBLE = 1e-16  # keeps the optimiser's state from fading into denormal numbers

_SOURCE = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCE).hexdigest()[:16]


def _versioned_kernel(function: Callable[..., Any]) -> Any:
    """numba names its cache files for the function, and misses an edit to a callee in another file."""
    function.__qualname__ += f"_{_VERSION}"
    return kernel(function)


def are_compiled() -> bool:
    return bool(score.signatures) or any(Path(score.stats.cache_path or "").glob(f"*score_{_VERSION}*.nbc"))


class Steps(NamedTuple):
    seed: int
    first: int  # how many were taken before
    sizes: np.ndarray
    dropouts: np.ndarray


@_versioned_kernel
def descend(workspace: Workspace, rows: Rows, order: np.ndarray, loss: Loss, steps: Steps) -> None:
    """`order` holds each row's number, and is shuffled as it is used."""
    net = by_reference(workspace)
    for index, size in enumerate(steps.sizes):
        step = steps.first + index
        key = mix(steps.seed, step)
        _draw_batch(net, rows, order, step, key)
        fill_table(net, net.parameters)
        forward(net, net.parameters, rows, steps.dropouts[index], key)
        judge(net, net.parameters, rows, loss, len(net.batch))
        backward(net, rows)
        _smooth_gradient(net)
        _update(net, step + 1, size)


@_versioned_kernel
def score(workspace: Workspace, rows: Rows, loss: Loss) -> float:
    """The summed loss of the averaged parameters, whose embeddings are left in `table`."""
    net, total = by_reference(workspace), 0.0
    fill_table(net, net.average)
    for first in range(0, len(rows.targets), len(net.batch)):
        count = min(len(net.batch), len(rows.targets) - first)
        for member in range(len(net.batch)):
            net.batch[member] = first + min(member, count - 1)
        forward(net, net.average, rows, 0.0, 0)
        total += judge(net, net.average, rows, loss, count)
    return total


@inlined
def _draw_batch(net: Workspace, rows: Rows, order: np.ndarray, step: int, key: int) -> None:
    """The next few swaps of a Fisher-Yates shuffle, so that an epoch meets each row once."""
    at = step * len(net.batch) % len(order)
    for member in range(len(net.batch)):
        other = at + random_below(mix(key, member), len(order) - at)
        order[at], order[other] = order[other], order[at]
        net.batch[member] = order[at]
        prefetch(rows.positions, (order[at], 0))
        at = at + 1 if at + 1 < len(order) else 0


@inlined
def _smooth_gradient(net: Workspace) -> None:
    """Spread each knot's gradient to both sides, so that a number's curve learns its broad shape first."""
    gradient = net.gradient
    for slot in net.slots:
        carry, first, last = slot.carry, (slot.start + 1) * SLOT, (slot.stop - 1) * SLOT
        if carry > 0:
            for at in range(first, last, SLOT):
                store(gradient, at + SLOT, load(gradient, at + SLOT, SLOT) + load(gradient, at, SLOT) * carry)
            store(gradient, last, load(gradient, last, SLOT) / (1 - carry * carry))  # the tail beyond the end
            for at in range(last, first, -SLOT):
                store(gradient, at - SLOT, load(gradient, at - SLOT, SLOT) + load(gradient, at, SLOT) * carry)


@routine
def _update(net: Workspace, count: int, size: float) -> None:
    """AdamW's step number `count`, and the running average. `max(x, 0 - x)` is the size of each lane."""
    parameters, average, momenta, variances = net.parameters, net.average, net.momentum, net.variance
    gradient, rates, decays = net.gradient, net.rates, net.decays
    unbiased = np.float32(size * (1 - _STEADINESS ** float(count)) ** 0.5 / (1 - _MOMENTUM ** float(count)))
    recency = np.float32(_RECENCY / (count + _RECENCY - 1))
    for strip in range(len(rates)):
        at = strip * STRIP
        slope = load(gradient, at, STRIP)
        momentum = load(momenta, at, STRIP) * _MOMENTUM + slope * (1 - _MOMENTUM)
        square = slope * slope + _NEGLIGIBLE
        variance = load(variances, at, STRIP) * _STEADINESS + square * (1 - _STEADINESS)
        values = load(parameters, at, STRIP) * max(1 - size * decays[strip], 0.0)
        values -= momentum * (unbiased * rates[strip]) / square_root(variance)
        values = where(max(values, 0 - values) > _NEGLIGIBLE, values, 0)
        store(momenta, at, where(max(momentum, 0 - momentum) > _NEGLIGIBLE, momentum, 0))
        store(variances, at, variance)
        store(parameters, at, values)
        store(average, at, load(average, at, STRIP) * (1 - recency) + values * recency)
