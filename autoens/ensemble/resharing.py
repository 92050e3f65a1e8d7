"""Models that were fitted in other processes each bring a copy of what they shared there.

A saved model stores a shared part once, and makes its view of the rows once. So equal parts are made one
again: the encoders, the recipes and their makers, and the view of the table that kernel models keep.
"""

import hashlib
import json
import threading
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from autoens.booster import Binner
from autoens.features.made import Recipe
from autoens.learners.kernel.experts import Experts
from autoens.learners.members import is_ours
from autoens.storing import Stored, pack

_PARTS: WeakValueDictionary[bytes, Any] = WeakValueDictionary()  # by content; none of them ever changes
_LOCK = threading.Lock()


def reshared(value: Any) -> Any:
    """A fitted estimator, or any part of one, is changed in place."""
    if type(value) in (list, tuple):
        return type(value)(map(reshared, value))
    if isinstance(value, Binner):
        return _first_with(value.fingerprint, value)
    if not isinstance(value, Stored):
        return value
    state = vars(value)
    if isinstance(value, Experts):
        state["X"] = _first_with(_digest(value.X), value.X)
    is_part = isinstance(value, Recipe) or (hasattr(value, "transform") and not is_ours(value))
    if is_part and (known := _PARTS.get(digest := _digest(value))) is not None:
        return known
    state.update({name: reshared(each) for name, each in list(state.items())})
    return _first_with(digest, value) if is_part else value


def _first_with(digest: bytes, part: Any) -> Any:
    with _LOCK:
        return _PARTS.setdefault(digest, part)


def _digest(part: Stored | np.ndarray) -> bytes:
    tree, arrays = pack(part)
    digest = hashlib.sha256(json.dumps(tree).encode())
    for array in arrays.values():
        digest.update(array.view(np.uint8).data)
    return digest.digest()
