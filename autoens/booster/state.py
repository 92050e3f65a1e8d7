"""Checks on stored models. Kernels trust their indices, so every stored index is checked here first."""

from typing import Any

import numpy as np

from autoens.errors import ModelError

State = dict[str, Any]  # JSON values, arrays and further states


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise ModelError(f"The stored trees are damaged: {fault}.")


def stored_array(
    state: State,
    name: str,
    dtype: type[np.generic],
    shape: tuple[int | None, ...],
    within: tuple[Any, Any] | None = None,
) -> np.ndarray:
    """A copy of `state[name]`, of the given shape (None is any length) and inclusive bounds."""
    array = np.asarray(state[name])
    require(np.can_cast(array.dtype, dtype), f"{name} holds {array.dtype}")
    lengths = zip(shape, array.shape, strict=True)
    fits = array.ndim == len(shape) and all(wanted in (None, found) for wanted, found in lengths)
    require(fits, f"{name} has the shape {array.shape}")
    if within is not None:
        require(bool(((within[0] <= array) & (array <= within[1])).all()), f"{name} is out of range")
    return np.array(array, dtype, order="C")
