"""Features as columns of byte codes, the only form in which the engine sees data.

    code   numeric column      categorical column
    0      blank               blank
    1      lowest bin          any level that this column does not list
    2...   further bins        the listed levels

A feature with more levels than a byte can name is spread over several columns, most frequent levels first.
A constant feature has no column.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array

from autoens.booster.edges import find_edges
from autoens.booster.encoding import FIRST_LEVEL, N_CODES, ROW_PADDING, Codebook, as_bytes, encode
from autoens.booster.native.memory import round_up
from autoens.booster.state import State, require, stored_array
from autoens.booster.threads import in_parallel, spans
from autoens.errors import ConfigError, DataError

MAX_BINS = N_CODES - 1

_LEVELS_PER_COLUMN = N_CODES - FIRST_LEVEL
_MAX_LEVELS = 32 * _LEVELS_PER_COLUMN
_MIN_ROWS_PER_LEVEL = 10  # for levels past the first column

_CELLS_PER_THREAD = 100_000


@dataclass(frozen=True, eq=False)
class Binner:
    """The rule that turns features into codes. It ignores the target, so folds can share it."""

    n_features: int
    feature: np.ndarray  # each of these has one entry per column
    categorical: np.ndarray
    n_codes: np.ndarray
    edges: np.ndarray  # [column, N_CODES]: rising bin edges or level values, padded with infinity

    @classmethod
    def fit(
        cls, X: np.ndarray, categorical: Any = None, max_bins: int = MAX_BINS, n_threads: int = 1
    ) -> Self:
        """`X` holds floats, with NaN for blanks; `categorical` marks the features that hold level codes."""
        X = as_floats(X)
        is_category = np.zeros(X.shape[1], bool) if categorical is None else np.asarray(categorical)
        if is_category.dtype != bool or is_category.shape != X.shape[1:]:
            raise ConfigError(f"categorical must be True or False for each of the {X.shape[1]} features.")
        if max_bins not in range(2, MAX_BINS + 1):
            raise ConfigError(f"max_bins must be a whole number from 2 to {MAX_BINS}; got {max_bins!r}.")
        n_threads = min(n_threads, X.size // _CELLS_PER_THREAD)
        return cls.of_columns(lambda feature: X[:, feature], is_category, max_bins, n_threads)

    @classmethod
    def of_columns(
        cls,
        read: Callable[[int], np.ndarray],
        is_category: np.ndarray,
        max_bins: int = MAX_BINS,
        n_threads: int = 1,
    ) -> Self:
        """As `fit`, for features that are `read` one at a time."""

        def columns_of(feature: int) -> list[np.ndarray]:
            values = read(feature)
            if is_category[feature]:
                return _list_levels(values)
            edges = find_edges(values, max_bins)
            return [edges] if len(edges) or 0 < np.isnan(values).sum() < len(values) else []

        found = in_parallel(columns_of, range(len(is_category)), n_threads)
        feature = np.repeat(np.arange(len(is_category)), [len(columns) for columns in found])
        columns = [column for columns in found for column in columns]
        edges = np.full((len(columns), N_CODES), np.inf)
        for padded, column in zip(edges, columns, strict=True):
            padded[: len(column)] = column
        n_codes = np.array([len(column) + 2 for column in columns], np.int64)
        return cls(len(is_category), feature, is_category[feature], n_codes, edges)

    def transform(self, X: np.ndarray, n_threads: int = 1) -> "Bins":
        X = as_floats(X)
        if X.shape[1] != self.n_features:
            raise DataError(f"Expected rows of {self.n_features} features, got an array of shape {X.shape}.")
        cells, steps = as_bytes(X)
        codes = np.zeros((len(self.feature), round_up(len(X), ROW_PADDING)), np.uint8)
        parts = spans(len(X), min(n_threads, X.size // _CELLS_PER_THREAD), ROW_PADDING)
        in_parallel(lambda rows: encode(cells, steps, self.codebook, *rows, codes), parts, len(parts))
        return Bins(self, codes, len(X))

    @property
    def most_bins(self) -> int:
        """Of any numeric feature."""
        return int(self.n_codes[~self.categorical].max(initial=1)) - 1

    @cached_property
    def first_column(self) -> np.ndarray:
        """Feature `f` owns the columns from `first_column[f]` up to `first_column[f + 1]`."""
        return np.searchsorted(self.feature, np.arange(self.n_features + 1))

    @cached_property
    def codebook(self) -> Codebook:
        return Codebook.of(self.feature, self.categorical, self.n_codes, self.edges)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for equal binners, such as the stored copies of one."""
        parts = np.int64(self.n_features), self.feature, self.categorical, self.edges
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()

    def to_state(self) -> State:
        return self.__getstate__() | {"edges": self._unpadded_edges}

    @cached_property
    def _unpadded_edges(self) -> np.ndarray:
        """One array for every state, so that a model whose members share a binner stores it once."""
        return self.edges[np.arange(N_CODES) < self.n_codes[:, None] - 2]

    @classmethod
    def from_state(cls, state: State) -> Self:
        n_features = int(state["n_features"])
        feature = stored_array(state, "feature", np.int64, (None,), within=(0, n_features - 1))
        require(bool((np.diff(feature) >= 0).all()), "the columns are out of order")
        n_codes = stored_array(state, "n_codes", np.int64, feature.shape, within=(2, N_CODES))
        listed = np.arange(N_CODES) < n_codes[:, None] - 2
        edges = np.full(listed.shape, np.inf)
        edges[listed] = stored_array(state, "edges", np.float64, (listed.sum(),))
        require(bool((edges[:, 1:] >= edges[:, :-1]).all()), "the bin edges are out of order")
        return cls(
            n_features, feature, stored_array(state, "categorical", np.bool_, feature.shape), n_codes, edges
        )


@dataclass(frozen=True, eq=False)
class Bins:
    """A binned table. Every tree estimator takes one in place of `X`, so a table is binned only once."""

    binner: Binner
    codes: np.ndarray  # uint8 [column, padded row]
    n_rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.binner.n_features

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: Any) -> "Bins":
        chosen = np.arange(self.n_rows)[rows].ravel()
        padded = np.pad(chosen, (0, -len(chosen) % ROW_PADDING))
        return Bins(self.binner, self.codes.take(padded, axis=1), len(chosen))


def as_floats(X: Any) -> np.ndarray:
    """Any matrix of numbers as a float32 or float64 array."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.char in "fd":
        return X  # scikit-learn's check takes longer than predicting a row
    if isinstance(X, np.ndarray) and X.dtype.kind in "Mm":
        raise DataError(f"X holds {X.dtype} values; convert them to numbers.")
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    return check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False)


def columns_for_levels(count: int) -> int:
    """How many columns a feature with this many levels takes, at most."""
    return -(-min(count, _MAX_LEVELS) // _LEVELS_PER_COLUMN)


def _list_levels(values: np.ndarray) -> list[np.ndarray]:
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(levels) == 0 or counts[0] == len(values):
        return []
    n_kept = np.clip((counts >= _MIN_ROWS_PER_LEVEL).sum(), _LEVELS_PER_COLUMN, _MAX_LEVELS)
    kept = levels[np.argsort(-counts, kind="stable")[:n_kept]]
    return [np.sort(kept[at : at + _LEVELS_PER_COLUMN]) for at in range(0, len(kept), _LEVELS_PER_COLUMN)]
