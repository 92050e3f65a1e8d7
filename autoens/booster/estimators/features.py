"""Users' arrays and data frames as the float matrix that is binned."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from autoens.booster.state import State
from autoens.errors import ConfigError, DataError, did_you_mean

_UNSEEN = -1.0


@dataclass(frozen=True)
class Features:
    """What a frame's columns meant at fit, so that later frames are read the same way."""

    names: list[Any] | None = None
    levels: dict[int, list[str]] = field(default_factory=dict)  # by position, for columns of text

    @classmethod
    def learn(cls, X: Any, declared: Any = "auto") -> tuple[Self, np.ndarray, np.ndarray]:
        """The features of `X`, its matrix, and its categories: text, `category` or `declared` columns."""
        frame = _as_frame(X)
        if frame is None:
            matrix = _as_floats(X)
            return cls(), matrix, _declared_categories(declared, list(range(matrix.shape[1])))
        names = [name if isinstance(name, int) else str(name) for name in frame.columns.tolist()]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise DataError(f"Column names must differ; {repeated[0]!r} is repeated.")
        categorical, levels = _declared_categories(declared, names), {}
        for position, dtype in enumerate(frame.dtypes):
            if not _is_numeric(dtype):
                values = _codes_and_values(frame.iloc[:, position])[1]
                if not _is_numeric(values.dtype):
                    levels[position] = sorted(set(map(str, values.tolist())))
                categorical[position] |= position in levels or isinstance(dtype, pd.CategoricalDtype)
        features = cls(names, levels)
        return features, features._read(frame), categorical

    def to_matrix(self, X: Any) -> np.ndarray:
        """A frame's columns are matched by name, and an array's by position."""
        frame = _as_frame(X)
        if frame is None and not self.levels:
            return _as_floats(X)
        if frame is None:
            frame = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
        elif self.names is not None and (found := frame.columns.tolist()) != self.names:
            spelled = [str(name) for name in found]
            for name in map(str, self.names):
                if spelled.count(name) != 1:
                    fault = "repeated" if name in spelled else "missing"
                    raise DataError(f"The column {name!r}, which the model was fitted on, is {fault}.")
            frame = frame.iloc[:, [spelled.index(str(name)) for name in self.names]]
        return self._read(frame)

    def _read(self, frame: pd.DataFrame) -> np.ndarray:
        dtypes = frame.dtypes.tolist()
        if not self.levels and all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
            return _as_floats(frame.to_numpy(np.result_type(np.float32, *set(dtypes))))
        matrix = np.empty(frame.shape, order="F")
        for position, (_, column) in enumerate(frame.items()):
            matrix[:, position] = _read_column(column, self.levels.get(position))
        return _as_floats(matrix)

    def to_state(self) -> State:
        return {
            "names": self.names,
            "levels": {str(position): names for position, names in self.levels.items()},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["names"], {int(position): names for position, names in state["levels"].items()})


def _as_floats(X: Any) -> np.ndarray:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.char in "fd":
        return X  # scikit-learn's check takes longer than predicting a row
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    return check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False)


def _as_frame(X: Any) -> pd.DataFrame | None:
    if isinstance(X, pd.DataFrame):
        return X
    polars = sys.modules.get("polars")
    return X.to_pandas() if polars and isinstance(X, polars.DataFrame) else None


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "fiub"


def _codes_and_values(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's place among the column's distinct values; -1 for a blank."""
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    codes, values = (column.array.codes, column.array.categories) if is_category else column.factorize()
    if values.dtype == object and values.inferred_type not in (
        "string",
        "mixed",
        "mixed-integer",
        "date",
        "time",
    ):
        values = pd.Index(pd.to_numeric(values))
    if values.dtype.kind in "Mmc" or values.inferred_type in ("date", "time"):
        raise DataError(
            f"The column {column.name!r} holds {values.inferred_type} values; convert them to numbers."
        )
    return codes, values


def _read_column(column: pd.Series, levels: list[str] | None) -> np.ndarray:
    if levels is None and _is_numeric(column.dtype):
        return column.to_numpy(np.float64, na_value=np.nan)
    codes, values = _codes_and_values(column)
    if levels is None:
        try:
            numbers = values.to_numpy(np.float64)
        except ValueError as error:
            raise DataError(f"The column {column.name!r} held numbers at fit: {error}.") from None
    elif len(values) and _is_numeric(values.dtype):
        raise DataError(
            f"The column {column.name!r} held text at fit, and now holds numbers such as {values[0]}."
        )
    else:
        places = {level: place for place, level in enumerate(levels)}
        numbers = np.array([places.get(str(value), _UNSEEN) for value in values.tolist()])
    return np.append(numbers, np.nan)[codes]


def _declared_categories(declared: Any, names: list[Any]) -> np.ndarray:
    categorical = np.zeros(len(names), bool)
    if isinstance(declared, str):
        declared = [] if declared == "auto" else [declared]
    for entry in declared:
        if isinstance(entry, str) and entry in names:
            categorical[names.index(entry)] = True
        elif np.issubdtype(type(entry), np.integer) and 0 <= entry < len(names):
            categorical[entry] = True
        else:
            hint = did_you_mean(entry, names)
            raise ConfigError(f"categorical_feature takes column names or positions; got {entry!r}.{hint}")
    return categorical
