"""Hashes that stand for values in a stored model, and are the same on every machine."""

import numpy as np

from autoens.sketch import ODD

_HALF = np.uint64(32)
_SORT_FROM = 10_000


def mix(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The hashes of sequences, each made one value longer."""
    mixed = (hashes * ODD + ODD) ^ values
    for _ in range(2):
        mixed ^= mixed >> _HALF
        mixed *= ODD
    return mixed


def look_up(known: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Each hash's place in the sorted `known`, or `len(known)` where it is absent."""
    flat = hashes.ravel()
    if len(flat) < _SORT_FROM:
        places = np.searchsorted(known, flat)
    else:  # searches in rising order stay in the cache
        order, places = np.argsort(flat), np.empty(len(flat), np.intp)
        places[order] = np.searchsorted(known, flat[order])
    return np.where(known.take(places, mode="clip") == flat, places, len(known)).reshape(hashes.shape)
