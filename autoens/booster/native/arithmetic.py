"""Bit counts, random draws, and `exp` and `log` on float32 lanes."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from autoens.booster.native.jit import inlined
from autoens.booster.native.lanes import LANES, WORD, convert, lane_numbers, reinterpret

_LOG_2 = math.log(2)
_MANTISSA_BITS = 23
_BITS_OF_ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), emit


@inlined
def without_lowest_bit(word: np.uint64) -> np.uint64:
    return word & (word - np.uint64(1))


@inlined
def bits_from(words: np.ndarray, position: int) -> np.uint64:
    """The bit of a mask at `position`, lowest, and those that follow it in its word."""
    return words[position // WORD] >> np.uint64(position % WORD)


@inlined
def mix(key: int, index: int) -> int:
    """A random 63-bit key that depends only on `key` and `index` (the SplitMix64 finaliser).

    Draws are keyed, not taken in turn from a stream, so it does not matter which thread makes them.
    """
    word = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((word ^ (word >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def random_below(key: int, limit: int) -> int:
    return ((key >> 31) * limit) >> 32


@inlined
def random_lanes(key: int, first_row: int) -> Any:
    """32 random bits for each of LANES rows (the MurmurHash3 finaliser)."""
    word = (lane_numbers(np.uint32, LANES) + first_row) * 0x9E3779B9 + key
    word = (word ^ (word >> 16)) * 0x85EBCA6B
    word = (word ^ (word >> 13)) * 0xC2B2AE35
    return word ^ (word >> 16)


@inlined
def exp(power: Any) -> Any:
    """To a few parts in a million. Powers are clipped to +-60, so that products of results stay finite."""
    power = min(max(power, -60.0), 60.0)
    doublings = convert(power * (1 / _LOG_2) + 0.5, np.int32)
    rest = power - convert(doublings, np.float32) * _LOG_2
    series = 1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest * (1 / 120)))))
    return reinterpret(reinterpret(series, np.int32) + (doublings << _MANTISSA_BITS), np.float32)


@inlined
def log(positive: Any) -> Any:
    bits = reinterpret(positive, np.int32)
    doublings = (bits - _BITS_OF_ROOT_HALF) >> _MANTISSA_BITS
    near_one = reinterpret(bits - (doublings << _MANTISSA_BITS), np.float32)
    ratio = (near_one - 1) / (near_one + 1)
    square = ratio * ratio
    series = ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    return convert(doublings, np.float32) * _LOG_2 + series
