"""Codes laid out by row, so that one cache line serves many columns of a scattered row.

Columns with few codes can share a byte, as the digits of one number. A single addition then fills their joint
histogram, which is summed apart afterwards. For a column of 2 codes and one of 3:

    byte     0  1  2  3  4  5
    first    0  0  0  1  1  1
    second   0  1  2  0  1  2
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from autoens.booster.binning import Bins
from autoens.booster.encoding import ROW_PADDING
from autoens.booster.native.jit import kernel
from autoens.booster.native.lanes import load, splat, store
from autoens.booster.native.memory import aligned_zeros, read_only


class Bundles(NamedTuple):
    by_row: np.ndarray  # uint8 [padded row, bundle]
    members: np.ndarray  # columns, bundle by bundle, leading digit first
    first_member: np.ndarray  # [bundle + 1]
    size: np.ndarray  # [bundle]: how many values its byte can take
    lowest: np.ndarray  # [column]: the code that digit 0 stands for
    radix: np.ndarray  # [column]


def bundle(bins: Bins, max_size: int) -> Bundles:
    """A column that is alone in its byte keeps its codes. With a `max_size` of 0, all are, and in order."""
    codes = bins.codes[:, : len(bins)]
    lowest = codes.min(axis=1).astype(np.int64)
    radix = codes.max(axis=1) - lowest + 1
    groups = _group(radix.tolist(), max_size)
    alone = [group[0] for group in groups if len(group) == 1]
    lowest[alone], radix[alone] = 0, bins.binner.n_codes[alone]
    members = np.array([column for group in groups for column in group], np.int64)
    first_member = np.cumsum([0] + [len(group) for group in groups])
    by_row = aligned_zeros((bins.codes.shape[1], len(groups)), np.uint8)
    size = np.multiply.reduceat(radix[members], first_member[:-1])
    bundles = Bundles(by_row, members, first_member, size, lowest, radix)
    _fill(read_only(np.ascontiguousarray(bins.codes)), bundles, np.empty(ROW_PADDING, np.uint8))
    return bundles


def _group(radix: list[int], max_size: int) -> list[list[int]]:
    """The widest column left takes in the narrowest ones while they fit."""
    waiting, groups = deque(sorted(range(len(radix)), key=radix.__getitem__)), []
    while waiting:
        widest, narrow = waiting.pop(), []
        size = radix[widest]
        while waiting and size * radix[waiting[0]] <= max_size:
            size *= radix[waiting[0]]
            narrow.append(waiting.popleft())
        groups.append([*narrow, widest])
    return sorted(groups)


@kernel
def _fill(codes: np.ndarray, bundles: Bundles, staged: np.ndarray) -> None:
    by_row, first_member = bundles.by_row, bundles.first_member
    for block in range(0, by_row.shape[0], ROW_PADDING):
        for number in range(by_row.shape[1]):
            joint = splat(np.uint8(0), ROW_PADDING)
            for column in bundles.members[first_member[number] : first_member[number + 1]]:
                digits = load(codes, (column, block), ROW_PADDING) - bundles.lowest[column]
                joint = joint * bundles.radix[column] + digits
            store(staged, 0, joint)
            for row in range(ROW_PADDING):
                by_row[block + row, number] = staged[row]
