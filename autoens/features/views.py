"""The views of one table, each made when a learner first asks for it."""

import threading
from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np

from autoens.booster import Binner
from autoens.features.matrix import Matrix, Passthrough
from autoens.features.scaler import Scaler


class Encoder(Protocol):
    """Makes a view: anything that has a length and can be indexed by rows."""

    @classmethod
    def fit(cls, X: np.ndarray, categorical: np.ndarray) -> Self: ...

    def transform(self, X: np.ndarray) -> Any: ...

    def to_state(self) -> dict[str, Any]: ...

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self: ...


ENCODERS: Mapping[str, type[Encoder]] = {"bins": Binner, "scaled": Scaler, "matrix": Passthrough}


class Views:
    def __init__(self, matrix: Matrix) -> None:
        self.encoders: dict[str, Encoder] = {}
        self._matrix = matrix
        self._views: dict[str, Any] = {}
        self._locks = {name: threading.Lock() for name in ENCODERS}

    def __getitem__(self, name: str) -> Any:
        with self._locks[name]:
            if name not in self._views:
                values, categorical = self._matrix.values, self._matrix.categorical
                self.encoders[name] = ENCODERS[name].fit(values, categorical=categorical)
                self._views[name] = self.encoders[name].transform(values)
            return self._views[name]
