"""What the boosters of other libraries share."""

from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from autoens.deadline import Deadline
from autoens.errors import ConfigError, ModelError
from autoens.features import Examples, Table
from autoens.features.terms import Levels
from autoens.learners.constraints import COUNT, POSITIVE, SEED
from autoens.learners.estimator import TableEstimator

_FAR_FROM_ZERO = 1e3  # standard deviations
_LARGEST = float(np.finfo(np.float32).max)


class Rows(NamedTuple):
    X: np.ndarray  # a category is a code from zero, or NaN
    y: np.ndarray
    weight: np.ndarray | None


@dataclass
class Rounds:
    """Hears of each round that a library has grown, and decides when it is to stop."""

    most: int
    patience: int | None
    deadline: Deadline
    losses: list[float] = field(default_factory=list)
    grown: int = 0
    best: int = 0
    hurried: bool = False

    def go_on(self, loss: float | None) -> bool:
        self.grown += 1
        if loss is not None:
            self.losses.append(loss)
        if loss is None or not self.patience or not self.best or loss < self.losses[self.best - 1]:
            self.best = self.grown
        elif self.grown - self.best >= self.patience:
            return False
        self.hurried = self.grown < self.most and self.deadline.expired()
        return self.grown < self.most and not self.hurried


@dataclass(kw_only=True, repr=False, eq=False)
class _LibraryBooster(TableEstimator):
    n_estimators: int = 100
    learning_rate: float = 0.1
    early_stopping_rounds: int | None = None
    objective: str = "regression"  # for amounts
    alpha: float = 0.9  # the quantile
    random_state: int | None = 0

    boosted = True
    _package: ClassVar[str]
    _parameter_constraints: ClassVar = {
        "n_estimators": [COUNT],
        "learning_rate": [POSITIVE],
        "early_stopping_rounds": [COUNT, None],
        "objective": [StrOptions({"regression", "l2", "l1", "quantile"})],
        "alpha": [Interval(Real, 0, 1, closed="neither")],
        "random_state": SEED,
    }

    def _grow(self, library: Any, train: Rows, held: Rows | None, rounds: Rounds) -> Any:
        """The library's model. It reports log loss, or the mean of the objective's loss, to `rounds`."""
        raise NotImplementedError

    def _ask(self, X: np.ndarray) -> np.ndarray:
        """From the first `n_iter_` rounds. Of two classes, the second's probability is enough."""
        raise NotImplementedError

    def _write(self) -> bytes:
        raise NotImplementedError

    def _read(self, library: Any, stored: bytes) -> Any:
        raise NotImplementedError

    def _validate_params(self) -> None:
        super()._validate_params()
        if find_spec(self._package) is None:
            raise ConfigError(self._how_to_install())

    @classmethod
    def _how_to_install(cls) -> str:
        return f"{cls._package} is not installed; run: pip install 'autoens[{cls._package}]'"

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self.levels_, y = train.table.encoder(Levels), train.truth.y
        rounds = Rounds(self.n_estimators, self.early_stopping_rounds, deadline)
        self.constant_ = None
        # The libraries hold targets as float32, which would lose the spread of amounts far from zero.
        self.offset_ = (
            float(y.mean())
            if abs(y.mean()) > _FAR_FROM_ZERO * y.std() > 0 and not train.truth.classify
            else 0
        )
        if (y == y[0]).all():  # which the libraries refuse
            self.constant_ = np.ones(1) if train.truth.classify else y[0]
            rounds.go_on(0.0)
        else:
            watched = None if held is None else self._rows(held)
            self._booster = self._grow(import_module(self._package), self._rows(train), watched, rounds)
        self.validation_losses_, self.n_iter_ = np.array(rounds.losses), rounds.best
        self.stopped_by_deadline_ = rounds.hurried

    def keep_rounds(self, count: int) -> None:
        self.n_iter_ = count

    @property
    def _loss(self) -> str:
        """One of binary, multiclass, l2, l1 and quantile."""
        if hasattr(self, "classes_"):
            return "binary" if len(self.classes_) == 2 else "multiclass"
        return "l2" if self.objective == "regression" else self.objective

    def _native_params(self) -> dict[str, Any]:
        """The parameters that the library knows by the same names."""
        params, seed = self.get_params(), self.random_state
        del params["n_estimators"], params["early_stopping_rounds"], params["objective"], params["alpha"]
        seed = seed if isinstance(seed, int) else int(np.random.default_rng(seed).integers(2**31))
        return params | {"random_state": seed % 2**31}

    def _rows(self, examples: Examples) -> Rows:
        return Rows(self._columns(examples.table), examples.truth.y - self.offset_, examples.truth.weight)

    def _columns(self, table: Table) -> np.ndarray:
        X, levels = table.matrix.values.clip(-_LARGEST, _LARGEST), self.levels_
        if len(levels.columns):
            places, firsts = table.view(levels), levels.keys.real.searchsorted(levels.columns)
            X[:, levels.columns] = np.where(places < len(levels.keys) - 1, places - firsts, np.nan)
        return X

    def _predict(self, table: Table) -> np.ndarray:
        if self.constant_ is not None:
            return np.repeat([self.constant_], len(table), axis=0)
        predicted = np.asarray(self._ask(self._columns(table)), np.float64)
        if self._loss == "binary" and predicted.ndim == 1:
            return np.column_stack([1 - predicted, predicted])
        return (
            predicted / predicted.sum(axis=1, keepdims=True)
            if predicted.ndim == 2
            else predicted + self.offset_
        )

    def to_state(self) -> dict[str, Any]:
        trees = {"_trees": np.frombuffer(self._write(), np.uint8)} if hasattr(self, "_booster") else {}
        return super().to_state() | trees

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimator = super().from_state(state)
        if "_trees" in state:
            if find_spec(cls._package) is None:
                raise ModelError(f"The model needs {cls._package}, but {cls._how_to_install()}")
            try:
                estimator._booster = estimator._read(import_module(cls._package), state["_trees"].tobytes())
            except Exception as error:  # each library has its own
                cause = str(error).partition("\n")[0]
                raise ModelError(f"A {cls._package} member is damaged: {cause}") from error
        return estimator
