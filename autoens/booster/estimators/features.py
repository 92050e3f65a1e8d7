"""Users' arrays and data frames as the float matrix that is binned."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from autoens.booster.binning import as_floats
from autoens.booster.state import State
from autoens.errors import ConfigError, DataError, did_you_mean
from autoens.storing import Stored

_UNSEEN = -1.0
_LARGEST_EXACT = 2**53  # past this, float64 skips whole numbers
_NUMBERS = {"integer", "integer-na", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_LEVELS = {"string", "mixed", "mixed-integer", "interval"}


@dataclass(frozen=True)
class Features(Stored):
    """What a frame's columns meant at fit, so that later frames are read the same way."""

    names: list[Any] | None = None
    levels: dict[int, list[str]] = field(default_factory=dict)  # by position, for columns of text

    @classmethod
    def learn(cls, X: Any, declared: Any = "auto") -> tuple[Self, np.ndarray, np.ndarray]:
        """The features of `X`, its matrix, and its categories: text, `category` or `declared` columns."""
        frame = _as_frame(X)
        if frame is None and getattr(X, "dtype", None) == np.dtype(object) and declares_categories(declared):
            frame = pd.DataFrame(X)
        if frame is None:
            matrix = as_floats(X)
            return cls(), matrix, _declared_categories(declared, list(range(matrix.shape[1])))
        names = [name if isinstance(name, int) else str(name) for name in frame.columns.tolist()]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise DataError(f"Column names must differ; {repeated[0]!r} is repeated.")
        categorical, levels = _declared_categories(declared, names), {}
        for position, dtype in enumerate(frame.dtypes):
            if not _is_numeric(dtype) or (categorical[position] and dtype.kind in "iu"):
                values = _codes_and_values(frame.iloc[:, position])[1]
                if not _is_numeric(values.dtype) or _exceeds_floats(values):
                    levels[position] = sorted(set(map(str, values.tolist())))
                categorical[position] |= position in levels or isinstance(dtype, pd.CategoricalDtype)
        features = cls(names, levels)
        return features, features._read(frame), categorical

    def to_matrix(self, X: Any) -> np.ndarray:
        """A frame's columns are matched by name, and an array's by position."""
        frame = _as_frame(X)
        if frame is None and not self.levels:
            return as_floats(X)
        if frame is None:
            frame = pd.DataFrame(
                check_array(X, dtype=object if isinstance(X, list) else None, ensure_all_finite=False)
            )
        elif self.names is not None and (found := frame.columns.tolist()) != self.names:
            frame = frame.iloc[:, positions_of(self.names, found)]
        return self._read(frame)

    def among(self, columns: list[int]) -> Self:
        levels = {at: self.levels[column] for at, column in enumerate(columns) if column in self.levels}
        return type(self)(self.names and [self.names[column] for column in columns], levels)

    def text_names(self) -> np.ndarray | None:
        """The names as `feature_names_in_` holds them, if all are text."""
        if self.names and all(isinstance(name, str) for name in self.names):
            return np.array(self.names, object)
        return None

    def _read(self, frame: pd.DataFrame) -> np.ndarray:
        dtypes = frame.dtypes.tolist()
        if not self.levels and all(isinstance(dtype, np.dtype) and _is_numeric(dtype) for dtype in dtypes):
            return as_floats(frame.to_numpy(np.result_type(np.float32, *set(dtypes))))
        matrix = np.empty(frame.shape, order="F")
        for position, (_, column) in enumerate(frame.items()):
            matrix[:, position] = _read_column(column, self.levels.get(position))
        return as_floats(matrix)

    def to_state(self) -> State:
        return {
            "names": self.names,
            "levels": {str(position): names for position, names in self.levels.items()},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["names"], {int(position): names for position, names in state["levels"].items()})


def _as_frame(X: Any) -> pd.DataFrame | None:
    if isinstance(X, pd.DataFrame):
        return X
    polars, arrow = sys.modules.get("polars"), sys.modules.get("pyarrow")
    if polars and isinstance(X, polars.LazyFrame):
        X = X.collect()
    is_frame = (polars and isinstance(X, polars.DataFrame)) or (arrow and isinstance(X, arrow.Table))
    return X.to_pandas() if is_frame else None


def positions_of(names: list[Any], found: list[Any]) -> list[int]:
    spelled = [str(name) for name in found]
    counts, position_of = Counter(spelled), {name: position for position, name in enumerate(spelled)}
    for name in map(str, names):
        if counts[name] != 1:
            fault = "repeated" if counts[name] else "missing"
            raise DataError(f"The column {name!r}, which the model was fitted on, is {fault}.")
    return [position_of[str(name)] for name in names]


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "fiub"


def _exceeds_floats(values: pd.Index) -> bool:
    if values.dtype.kind not in "iu" or values.empty:
        return False
    return max(int(values.max()), -int(values.min())) > _LARGEST_EXACT


def _codes_and_values(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's place among the column's distinct values; -1 for a blank."""
    if isinstance(column.dtype, pd.ArrowDtype) and not _is_numeric(column.dtype):
        column = column.array.__arrow_array__().to_pandas().rename(column.name)
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        codes, values = (column.array.codes, column.array.categories) if is_category else column.factorize()
    except TypeError as error:
        raise DataError(f"The column {column.name!r} must hold numbers or text: {error}.") from None
    if values.inferred_type in _NUMBERS:
        return codes, values if _is_numeric(values.dtype) else pd.Index(pd.to_numeric(values))
    if values.inferred_type not in _LEVELS:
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
    else:
        numbers = _level_places(column.name, values, levels)
    return np.append(numbers, np.nan)[codes]


def _level_places(name: Any, values: pd.Index, levels: list[str]) -> np.ndarray:
    places: dict[Any, int] = {level: place for place, level in enumerate(levels)}
    if len(values) and _is_numeric(values.dtype):  # these rows' levels may merely all look like numbers
        if values.dtype.kind == "f" and np.abs(values).max() > _LARGEST_EXACT:
            raise DataError(
                f"The column {name!r} holds floats too large to tell its levels apart. Use Int64."
            )
        as_numbers = pd.to_numeric(pd.Series(levels), errors="coerce").dropna()
        if as_numbers.empty:
            raise DataError(
                f"The column {name!r} held text at fit, and now holds numbers such as {values[0]}."
            )
        places |= {number: place for place, number in as_numbers.items() if abs(number) <= _LARGEST_EXACT}
    return np.array([places.get(str(value), places.get(value, _UNSEEN)) for value in values.tolist()])


def declares_categories(declared: Any) -> bool:
    return declared is not None and not (isinstance(declared, str) and declared == "auto")


def _declared_categories(declared: Any, names: list[Any]) -> np.ndarray:
    categorical = np.zeros(len(names), bool)
    if not declares_categories(declared):
        return categorical
    entries: Any = [declared] if np.isscalar(declared) else declared
    for entry in entries:
        is_position = np.issubdtype(type(entry), np.integer) and 0 <= entry < len(names)
        if is_position and entry in names and names[entry] != entry:
            raise ConfigError(f"categorical_feature {entry} is one column's name and another's position.")
        if isinstance(entry, str | int) and entry in names:
            categorical[names.index(entry)] = True
        elif is_position:
            categorical[entry] = True
        else:
            hint = did_you_mean(entry, names)
            raise ConfigError(f"categorical_feature takes column names or positions; got {entry!r}.{hint}")
    return categorical
