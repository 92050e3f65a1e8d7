"""Where to cut a numeric column into bins."""

import numpy as np

from autoens.booster.native.jit import inlined, kernel

_SAMPLE_ROWS = 200_000


def find_edges(values: np.ndarray, max_bins: int) -> np.ndarray:
    """Rising cut points for at most `max_bins` bins. A value equal to an edge lies below it."""
    sample = values
    if len(values) > _SAMPLE_ROWS:
        sample = values[np.sort(np.random.default_rng(0).integers(len(values), size=_SAMPLE_ROWS))]
    edges = _edges_of(sample, max_bins)
    if sample is not values and len(edges) < max_bins - 1:
        # Each distinct value can have a bin, also those too rare to be in the sample.
        return _edges_of(values, max_bins)
    return edges


def _edges_of(values: np.ndarray, max_bins: int) -> np.ndarray:
    ordered = np.sort(values).astype(np.float64, copy=False)
    edges = np.empty(max_bins - 1)
    return edges[: _cut(ordered, np.empty(len(ordered), np.int64), edges)]


@kernel
def _cut(ordered: np.ndarray, counts: np.ndarray, edges: np.ndarray) -> int:
    """Give each frequent value a bin, and share the other bins evenly among the other rows.

    Plain quantiles would spend most bins on a spike, such as a column's zeros, and blur all the rest.
    """
    n_distinct = _count_distinct(ordered, counts)
    max_bins = edges.size + 1
    counts = counts[:n_distinct]
    rows, bins, frequent = counts.sum(), max_bins, np.inf
    for _ in range(3):  # setting frequent values aside lowers the bar for the others
        frequent, rows, bins = rows / max(bins, 1), 0, max_bins
        for count in counts:
            rows += count * (count < frequent)
            bins -= count >= frequent

    n_edges = in_bin = 0
    for at in range(n_distinct - 1):
        alone = counts[at] >= frequent
        in_bin += counts[at]
        room_for_all = n_distinct - 1 - at <= edges.size - n_edges
        before_frequent = counts[at + 1] >= frequent and 2 * in_bin * bins >= rows
        if n_edges < edges.size and (alone or room_for_all or before_frequent or in_bin * bins >= rows):
            edges[n_edges] = _between(ordered[at], ordered[at + 1])
            rows -= in_bin - alone * counts[at]
            bins = max(bins - (not alone), 1)
            n_edges, in_bin = n_edges + 1, 0
    return n_edges


@inlined
def _count_distinct(ordered: np.ndarray, counts: np.ndarray) -> int:
    """Move the distinct values to the front of `ordered`, and count each. Blanks sort last."""
    n_distinct = start = 0
    for at in range(ordered.size):
        value = ordered[at]
        if np.isnan(value):
            break
        ends_run = at + 1 == ordered.size or ordered[at + 1] != value
        ordered[n_distinct], counts[n_distinct] = value, at + 1 - start
        start = at + 1 if ends_run else start
        n_distinct += ends_run
    return n_distinct


@inlined
def _between(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low  # infinite or neighbouring floats have no middle
