"""A split's rule: which of a column's 256 codes go right.

Every rule is a row of a table of 256-bit sets. The first 512 rows are the numeric rules and are the same in
every model: row `2 * t + b` sends a code right if `code - b`, as a byte, exceeds `t`. With `b = 1` the blank
code 0 wraps round to 255, and so goes right. The rows after them are a model's sets of category levels.
"""

from typing import Any

import numpy as np

from autoens.booster.encoding import N_CODES
from autoens.booster.native.jit import inlined
from autoens.booster.native.lanes import load, where
from autoens.booster.native.shuffles import lookup

N_NUMERIC_RULES = 2 * N_CODES
SET_BYTES = N_CODES // 8

_BIT_OF = np.array([1 << (position % 8) for position in range(16)], np.uint8)


def _numeric_sets() -> np.ndarray:
    threshold, blank_right = np.divmod(np.arange(N_NUMERIC_RULES)[:, None], 2)
    return np.packbits((np.arange(N_CODES) - blank_right) % N_CODES > threshold, axis=1, bitorder="little")


NUMERIC_SETS = _numeric_sets()


@inlined
def numeric_rule(last_left_code: int, blank_right: bool) -> int:
    return 2 * (last_left_code - blank_right) + blank_right


@inlined
def parts_of(rule: int) -> tuple[int, int]:
    """A numeric rule's `t` and `b`."""
    return rule >> 1, rule & 1


@inlined
def add_code(right_codes: np.ndarray, code: int) -> None:
    right_codes[code >> 3] |= 1 << (code & 7)


@inlined
def has_code(right_codes: np.ndarray, code: int) -> int:
    return (right_codes[code >> 3] >> (code & 7)) & 1


@inlined
def above_threshold(codes: Any, rule: int) -> Any:
    """The mask of the lanes that a numeric rule sends right."""
    threshold, blank_right = parts_of(rule)
    return codes - blank_right > threshold


@inlined
def goes_right(codes: Any, rule: int, right_codes: np.ndarray) -> Any:
    """The mask of the lanes that any rule sends right. `right_codes` is read only if it is not numeric."""
    # The branch chooses between bytes: without AVX-512, LLVM takes apart a mask that crosses a branch.
    if rule >= N_NUMERIC_RULES:
        codes, rule = _own_bits(codes, right_codes), 0
    return above_threshold(codes, rule)


@inlined
def _own_bits(codes: Any, right_codes: np.ndarray) -> Any:
    """Zero for a code that is not in the set. A byte shuffle reads 16 bytes, so the set takes two."""
    position = (codes >> 3) & 15
    low, high = lookup(load(right_codes, 0, 16), position), lookup(load(right_codes, 16, 16), position)
    return where(codes < 128, low, high) & lookup(load(_BIT_OF, 0, 16), codes & 7)
