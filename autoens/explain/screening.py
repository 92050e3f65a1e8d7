"""Find the few columns that matter among very many, by trying them in groups."""

from collections.abc import Callable

import numpy as np


def count_levels(columns: int, keep: int) -> int:
    """How often `screen` asks for the effects of its groups, of which there are at most `2 * keep`."""
    return max(1, ((columns - 1) // keep).bit_length())


def screen(effects: Callable[[np.ndarray], np.ndarray], cases: int, columns: int, keep: int) -> np.ndarray:
    """For each case, the `keep` columns of most effect, the strongest first.

    `effects` turns masks [case, group, column] into sizes [case, group]. The stronger groups are kept and
    halved until each is one column, so the number of trials grows with the logarithm of `columns`.
    """
    size = 2 ** (count_levels(columns, keep) - 1)
    padded = np.minimum(np.arange(columns + -columns % size), columns)  # `columns` stands for no column
    groups = np.tile(padded.reshape(-1, size), (cases, 1, 1))
    while True:
        masks = np.zeros((*groups.shape[:2], columns + 1), bool)
        np.put_along_axis(masks, groups, True, axis=2)
        sizes = np.where(groups[..., 0] < columns, effects(masks[..., :columns]), -np.inf)
        strongest = np.argsort(-sizes, axis=1, kind="stable")[:, :keep]
        groups = np.take_along_axis(groups, strongest[..., None], axis=1)
        if groups.shape[2] == 1:
            return groups[..., 0]
        groups = groups.reshape(cases, 2 * keep, -1)
