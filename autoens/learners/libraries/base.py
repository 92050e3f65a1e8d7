"""What the boosters of other libraries share."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions

from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.errors import ModelError
from autoens.extras import require_extra
from autoens.features import Examples, Table
from autoens.features.terms import Levels
from autoens.learners.constraints import COUNT, POSITIVE, PROPER_FRACTION, SEED
from autoens.learners.estimator import TableEstimator
from autoens.learners.sampling import draw_seed

# The libraries hold amounts as float32, and XGBoost makes no split that gains less than 1e-6. So amounts
# beyond these bounds are moved or scaled for them.
_FAR_FROM_ZERO = 1e3  # standard deviations
_SMALLEST_SPREAD, _LARGEST_SPREAD = 0.01, 1e9
_LARGEST = float(np.finfo(np.float32).max)
_OUR_PARAMS = {"n_estimators", "early_stopping_rounds", "objective", "alpha"}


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
    best: int = 0  # counted from one; without patience or held rows, the latest
    hurried: bool = False

    def go_on(self, loss: float | None) -> bool:
        self.grown += 1
        if loss is not None:
            self.losses.append(loss)
        if loss is None or not self.patience or self.grown == 1 or loss < self.losses[self.best - 1]:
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
    unit_ = 1.0  # of the amounts that the library sees
    _package: ClassVar[str]
    _is_extra: ClassVar = True
    _reports_rmse: ClassVar = True  # and not the mean squared error
    _parameter_constraints: ClassVar = {
        "n_estimators": [COUNT],
        "learning_rate": [POSITIVE],
        "early_stopping_rounds": [COUNT, None],
        "objective": [StrOptions({"regression", "l2", "l1", "quantile"})],
        "alpha": [PROPER_FRACTION],
        "random_state": SEED,
    }

    def _grow(self, library: Any, train: Rows, held: Rows | None, rounds: Rounds) -> Any:
        """The library's model. It reports each round's loss on the held rows to `rounds`."""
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
        if self._is_extra:
            require_extra(self._package, f"kind={self._package}")

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self.levels_ = train.table.encoder(Levels)
        self._learn_scale(train.truth)
        rounds = Rounds(self.n_estimators, self.early_stopping_rounds, deadline)
        y, self.constant_ = train.truth.y, None
        if (y == y[0]).all():  # which the libraries refuse
            self.constant_ = np.ones(1) if train.truth.classify else y[0]
            rounds.go_on(0.0)
        else:
            watched = None if held is None else self._rows(held)
            self._booster = self._grow(import_module(self._package), self._rows(train), watched, rounds)
        self.validation_losses_ = self._in_target_units(np.array(rounds.losses))
        self.n_iter_, self.stopped_by_deadline_ = rounds.best, rounds.hurried

    def _learn_scale(self, truth: Truth) -> None:
        self.offset_, self.unit_ = 0.0, 1.0
        if truth.classify or not (spread := truth.y.std()):
            return
        if abs(truth.y.mean()) > _FAR_FROM_ZERO * spread:
            self.offset_ = float(truth.y.mean())
        # A large spread shrinks no more than it must, as it may be the work of a few outliers.
        wanted = 1.0 if spread < _SMALLEST_SPREAD else min(spread, _LARGEST_SPREAD)
        self.unit_ = float(2 ** np.round(np.log2(spread / wanted)))  # dividing by which rounds nothing

    def _in_target_units(self, losses: np.ndarray) -> np.ndarray:
        if self._loss != "l2":
            return losses * self.unit_
        return (losses**2 if self._reports_rmse else losses) * self.unit_**2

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
        params = {name: value for name, value in self.get_params().items() if name not in _OUR_PARAMS}
        seed = self.random_state if isinstance(self.random_state, int) else draw_seed(self.random_state)
        return params | {"random_state": seed % 2**31}

    def _rows(self, examples: Examples) -> Rows:
        truth = examples.truth
        y = truth.y if truth.classify else (truth.y - self.offset_) / self.unit_
        return Rows(self._columns(examples.table), y, truth.weight)

    def _columns(self, table: Table) -> np.ndarray:
        """A copy of the cells, in which each category's levels count from zero."""
        X, levels = table.matrix.values.clip(-_LARGEST, _LARGEST), self.levels_
        if len(levels.columns):
            places, firsts = table.view(levels), levels.keys.real.searchsorted(levels.columns)
            X[:, levels.columns] = np.where(places < len(levels.keys) - 1, places - firsts, np.nan)
        return X

    def _predict(self, table: Table) -> np.ndarray:
        if self.constant_ is not None:
            return np.repeat([self.constant_], len(table), axis=0)
        predicted = np.asarray(self._ask(self._columns(table)), np.float64)
        if predicted.ndim == 2:
            return predicted / predicted.sum(axis=1, keepdims=True)
        if self._loss == "binary":
            return np.column_stack([1 - predicted, predicted])
        return predicted * self.unit_ + self.offset_

    def to_state(self) -> dict[str, Any]:
        trees = {"_trees": np.frombuffer(self._write(), np.uint8)} if hasattr(self, "_booster") else {}
        return super().to_state() | trees

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimator = super().from_state(state)
        if "_trees" in state:
            if cls._is_extra:
                require_extra(cls._package, "The model", ModelError)
            try:
                estimator._booster = estimator._read(import_module(cls._package), state["_trees"].tobytes())
            except Exception as error:  # each library has its own
                cause = str(error).partition("\n")[0]
                raise ModelError(f"A {cls._package} member is damaged: {cause}") from error
        return estimator
