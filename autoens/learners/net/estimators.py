"""The net as scikit-learn estimators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from autoens.booster.native.memory import round_up
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.features import Examples, Table
from autoens.learners.constraints import COUNT, NOT_NEGATIVE, POSITIVE, PROPER_FRACTION, SEED, WHOLE
from autoens.learners.descent import softmax
from autoens.learners.estimator import Classifier, Regressor, Standardising, TableEstimator
from autoens.learners.net.encoder import NetEncoder
from autoens.learners.net.kernels import are_compiled
from autoens.learners.net.matrices import TILE_ROWS
from autoens.learners.net.network import Network
from autoens.learners.net.training import ROUNDS, Course, Trainer
from autoens.learners.net.workspace import QUANTILE, SOFTMAX, SQUARED, Design, Loss, Rows, new_workspace
from autoens.learners.sampling import hold_out

_AUTO = StrOptions({"auto"})
_USUAL_EPOCH_STEPS = 50  # at which decays are as given; with fewer rows they are stronger
_SCARCITY_POWER = 0.6  # by which they are
_FEWEST_ROWS_TO_SPLIT = 80


@dataclass(kw_only=True, repr=False, eq=False)
class _Net(TableEstimator):
    """The schedule has 16 rounds, each of which ends with a net that `keep_rounds` can choose."""

    layers: Sequence[int] = (128, 128)
    epochs: float | str = "auto"
    duration: float = 1.0  # multiplies the automatic number of epochs
    batch_size: int | str = "auto"
    step_size: float = 0.07
    dropout: float = 0.05
    weight_decay: float = 0.06
    embedding_size: int = 4
    embedding_rate: float = 1.0
    number_decay: float = 0.4
    category_decay: float = 1.1
    smoothing: float = 0.05
    rounds: int = ROUNDS
    early_stopping_rounds: int | None = 5
    random_state: Any = None

    boosted = True
    _parameter_constraints: ClassVar = {
        "layers": ["array-like"],
        "epochs": [_AUTO, POSITIVE],
        "duration": [POSITIVE],
        "batch_size": [_AUTO, COUNT],
        "step_size": [POSITIVE],
        "dropout": [Interval(Real, 0, 1, closed="left")],
        "weight_decay": [NOT_NEGATIVE],
        "embedding_size": [COUNT],
        "embedding_rate": [NOT_NEGATIVE],
        "number_decay": [NOT_NEGATIVE],
        "category_decay": [NOT_NEGATIVE],
        "smoothing": [Interval(Real, 0, 10, closed="both")],
        "rounds": [Interval(Integral, 1, ROUNDS, closed="both")],
        "early_stopping_rounds": [None, WHOLE],
        "random_state": SEED,
    }

    def keep_rounds(self, n_rounds: int) -> Self:
        """Predict with the net as it was after that round, and forget the others."""
        kept = vars(self).get("_networks") or {self.n_iter_: self.network_}  # a loaded model has one
        if n_rounds not in kept:
            raise ConfigError(f"n_rounds must be one of {list(kept)}; got {n_rounds}.")
        self.network_: Network = kept[n_rounds]
        self.n_iter_: int = n_rounds
        self._networks = {n_rounds: self.network_}
        return self

    def refit_params(self, rounds: int) -> dict[str, Any]:
        """The parameters under which a fit with no held rows stops where this one was after `rounds`."""
        return {
            "epochs": self.epochs_,
            "rounds": self.scored_rounds_[rounds - 1],
            "early_stopping_rounds": None,
        }

    def _validate_params(self) -> None:
        super()._validate_params()
        if not all(isinstance(width, Integral) and width > 0 for width in self.layers):
            raise ConfigError(f"layers must list whole numbers above 0, as in [128, 128]; got {self.layers}.")

    def _learn_loss(self, truth: Truth) -> tuple[Loss, np.ndarray]:
        """The loss, and the best outputs that ignore the columns."""
        raise NotImplementedError

    def _targets(self, y: np.ndarray) -> np.ndarray:
        return y

    def _in_target_units(self, loss: float) -> float:
        return loss

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        if held is None and self.early_stopping_rounds and len(train) >= _FEWEST_ROWS_TO_SPLIT:
            train, held = hold_out(train)  # on noisy rows, the end of the schedule is far past the best
        self.encoder_ = train.table.encoder(NetEncoder)
        loss, prior = self._learn_loss(train.truth)
        rows = self._rows(train)
        held_rows = Rows(*(part[:0] for part in rows)) if held is None else self._rows(held)
        design = self._design(len(rows.targets), loss)
        course = self._course(len(rows.targets))
        net = new_workspace(self.encoder_, design, prior, np.random.default_rng(course.seed))
        trainer = Trainer(net, rows, held_rows, loss, course)
        rounds, networks, losses = zip(*trainer.run([*self.layers, loss.outputs], deadline), strict=True)
        self.stopped_by_deadline_ = trainer.hurried
        self.epochs_ = trainer.epochs
        self.scored_rounds_ = list(rounds)
        self.validation_losses_ = np.array([] if held is None else list(map(self._in_target_units, losses)))
        self._networks = dict(enumerate(networks, start=1))
        self.n_iter_ = rounds[np.argmin(losses)] if self.early_stopping_rounds else self.rounds
        self.network_ = self._networks[self.n_iter_]

    def _course(self, rows: int) -> Course:
        return Course(
            epochs=float(self.duration * _usual_epochs(rows) if self.epochs == "auto" else self.epochs),
            rounds=self.rounds,
            patience=self.early_stopping_rounds,
            step_size=self.step_size,
            dropout=self.dropout,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        )

    def _design(self, rows: int, loss: Loss) -> Design:
        wanted = _usual_batch_size(rows) if self.batch_size == "auto" else self.batch_size
        batch = round_up(min(int(wanted), rows), TILE_ROWS)
        scarcity = (_USUAL_EPOCH_STEPS * batch / rows) ** _SCARCITY_POWER
        return Design(
            layers=self.layers,
            outputs=loss.outputs,
            batch_size=batch,
            embedding_size=self.embedding_size,
            embedding_rate=self.embedding_rate,
            smoothing=self.smoothing,
            weight_decay=scarcity * self.weight_decay,
            number_decay=scarcity * self.number_decay,
            category_decay=scarcity * self.category_decay,
        )

    def _rows(self, examples: Examples) -> Rows:
        positions = examples.table.view(self.encoder_)
        y, weights = examples.truth.y, examples.truth.weight_or_ones
        if not (counted := weights > 0).all():
            positions, y, weights = positions[counted], y[counted], weights[counted]
        targets, weights = self._targets(y), weights / weights.mean()
        return Rows(positions, targets.astype(np.float32), weights.astype(np.float32))

    def _outputs(self, table: Table) -> np.ndarray:
        return self.network_.outputs(table.view(self.encoder_))


def _usual_epochs(rows: int) -> float:
    return np.clip(3000 / rows**0.5, 8, 100)


def _usual_batch_size(rows: int) -> float:
    return np.clip(1.5 * rows**0.5, 32, 256)


class NetClassifier(Classifier, _Net):
    def _learn_loss(self, truth: Truth) -> tuple[Loss, np.ndarray]:
        shares = np.bincount(truth.y, truth.shares, len(self.classes_))
        return Loss(SOFTMAX, len(shares)), np.log(shares + 1e-6)

    def _predict(self, table: Table) -> np.ndarray:
        return softmax(self._outputs(table))


@dataclass(kw_only=True, repr=False, eq=False)
class NetRegressor(Standardising, Regressor, _Net):
    """Predictions stay within the range of the training targets."""

    objective: str | None = None
    alpha: float = 0.9

    _parameter_constraints: ClassVar = _Net._parameter_constraints | {
        "objective": [None, StrOptions({"regression", "l2", "regression_l1", "l1", "quantile"})],
        "alpha": [PROPER_FRACTION],
    }

    @property
    def _quantile(self) -> float | None:
        return {"regression_l1": 0.5, "l1": 0.5, "quantile": self.alpha}.get(self.objective or "")

    def _learn_loss(self, truth: Truth) -> tuple[Loss, np.ndarray]:
        y, shares, quantile = truth.y, truth.shares, self._quantile
        self.lowest_, self.highest_ = float(y[shares > 0].min()), float(y[shares > 0].max())
        if quantile is None:
            self._learn_scale(truth)
            return Loss(SQUARED), np.zeros(1)
        self.centre_ = float(np.quantile(y, quantile, weights=shares, method="inverted_cdf"))
        self.spread_ = float(shares @ np.abs(y - self.centre_)) or 1.0
        return Loss(QUANTILE, alpha=float(quantile)), np.zeros(1)

    def _targets(self, y: np.ndarray) -> np.ndarray:
        return self._standardised(y)

    def _in_target_units(self, loss: float) -> float:
        if self._quantile is None:
            return loss * self.spread_**2
        return loss * self.spread_ * (1 if self.objective == "quantile" else 2)  # l1 is twice the pinball

    def _predict(self, table: Table) -> np.ndarray:
        amounts = self._amounts(self._outputs(table)[:, 0])
        return np.minimum(np.maximum(amounts, self.lowest_), self.highest_)  # for one row, `clip` is slower


def compile_net(on_compile: Callable[[], object] = lambda: None) -> None:
    """Load the kernels that train a net, calling `on_compile` first if they have yet to be compiled."""
    if not are_compiled():
        on_compile()
    X = np.arange(8.0).reshape(4, 2)
    NetRegressor(layers=[], epochs=1, rounds=1, random_state=0).fit(X, X[:, 0])
