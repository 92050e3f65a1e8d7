"""A record of the rows that a model was fitted on, by which they can be recognised."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.storing import Stored

_FEWEST_ROWS, _MOST_ROWS, _ONE_ROW_IN = 1024, 16_384, 64
_CHUNK_CELLS = 2**16
_SURE = 3.3  # standard deviations
_SUBSTANTIAL = 0.05  # of the smaller table
ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio: multiplying by it spreads bits upwards


@dataclass(frozen=True, eq=False)
class Sketch(Stored):
    """32-bit hashes of a sample of rows. They hold no values, though they can confirm a guess at a row."""

    hashes: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        n_rows = len(values)
        size = min(max(_FEWEST_ROWS, n_rows // _ONE_ROW_IN), _MOST_ROWS)
        if size < n_rows:
            values = values[np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))]
        return cls(np.sort(hash_rows(values)), n_rows)

    def overlaps(self, values: np.ndarray) -> bool:
        """Whether these rows share clearly more with the sketched ones than a fresh sample would.

        A table with few distinct rows repeats them by nature. But then a row's copies fall on the two sides
        at random, so the number of its copies gives the chance that both sides have it.
        """
        hashes = hash_rows(values)
        ours, theirs = np.unique(self.hashes), np.unique(hashes)
        copies = np.unique_counts(np.concatenate([self.hashes, hashes])).counts
        part = len(hashes) / (len(hashes) + len(self.hashes))
        chances = (1 - part**copies - (1 - part) ** copies)[copies > 1]
        excess = len(ours) + len(theirs) - len(copies) - chances.sum()
        noise = np.sqrt(chances @ (1 - chances))
        smaller = min(len(ours), len(theirs) * len(self.hashes) / self.n_rows)  # as the sample sees it
        return bool(excess > max(2, _SURE * noise, _SUBSTANTIAL * smaller))


def hash_rows(values: np.ndarray) -> np.ndarray:
    """Values count as float32, so that a row is known again after a cast or a trip through a text file."""
    factors = np.arange(1, values.shape[1] + 1, dtype=np.uint64) * ODD
    factors = (factors ^ factors >> np.uint64(29)) * ODD | np.uint64(1)
    hashes, step = np.empty(len(values), np.uint32), _CHUNK_CELLS // max(values.shape[1], 1) + 1
    for start in range(0, len(values), step):
        with np.errstate(over="ignore"):
            cells = values[start : start + step].astype(np.float32)
        cells = np.fmin(cells, np.float32(np.inf)) + np.float32(0)  # one spelling of blank, and of zero
        hashes[start : start + step] = cells.view(np.uint32) @ factors >> np.uint64(32)
    return hashes
