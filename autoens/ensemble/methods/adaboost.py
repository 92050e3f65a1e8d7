"""AdaBoost: SAMME (Zhu et al., 2009) for classes, and R2 (Drucker, 1997) for amounts."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from autoens.booster import DecisionTreeClassifier, DecisionTreeRegressor
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.methods import votes
from autoens.ensemble.methods.copies import Copies
from autoens.ensemble.methods.sharpness import fit_sharpness
from autoens.ensemble.methods.voters import resample, reweighted
from autoens.errors import ConfigError
from autoens.features import Examples, Table
from autoens.learners.constraints import POSITIVE
from autoens.learners.descent import softmax
from autoens.learners.estimator import Classifier, Regressor
from autoens.learners.members import is_ours, takes_weights
from autoens.learners.registry import register
from autoens.learners.sampling import draw_seed

_LEAST_SHARE = np.finfo(np.float64).eps  # a row's weight never underflows
_CALIBRATION_ROWS = 2000
_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": np.asarray,
    "square": np.square,
    "exponential": lambda errors: -np.expm1(-errors),
}


@dataclass(repr=False, eq=False)
class _AdaBoost(Copies):
    estimator: Any = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    sampling: str = "auto"
    random_state: int | np.random.RandomState | None = None

    n_jobs = None  # each member waits for the one before it

    _parameter_constraints: ClassVar = Copies._parameter_constraints | {
        "learning_rate": [POSITIVE],
        "sampling": [StrOptions({"auto", "reweight", "resample"})],
    }

    def _losses(self, answers: np.ndarray, y: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Each row's loss, from 0 to 1."""
        raise NotImplementedError

    def _calibrate(self, answers: list[np.ndarray], truth: Truth) -> None:
        pass

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        trainer = self._trainer(reweighted(train, None), "majority" if self._n_classes else "median")
        random, resamples = np.random.default_rng(draw_seed(self.random_state)), self._resamples()
        shares, counted = train.truth.shares, train.truth.weight_or_ones > 0
        floor, n_choices = _LEAST_SHARE * counted, max(self._n_classes, 2)
        # Weights that add up to 1 are scikit-learn's way, but they would leave our penalties no evidence.
        total = np.count_nonzero(counted) if is_ours(self._templates[0]) else 1
        watched = np.flatnonzero(counted)[:: len(train) // _CALIBRATION_ROWS + 1]
        rounds, chance = [], 1 - 1 / n_choices  # the error of guessing
        for number in range(self.n_estimators):
            if number and deadline.expired():
                self.stopped_by_deadline_ = True
                break
            emphasis = resample(shares, random) if resamples else shares * total
            seat = trainer.fit(emphasis, None, int(random.integers(2**31)), deadline)
            answers = trainer.answers(seat)
            losses = self._losses(answers, train.truth.y, counted)
            error = float((losses * shares).sum())
            if number and error >= chance:
                break
            is_last = not 0 < error < chance  # it is flawless, or the first and no better than chance
            say = 1.0 if is_last else self.learning_rate * votes.say(error, n_choices)
            rounds.append((seat, say, error, answers[watched]))
            if is_last:
                break
            shares = shares * np.exp(say * (losses - losses.max()))
            shares = np.maximum(shares / shares.sum(), floor)
        seats, says, errors, seen = zip(*rounds, strict=True)
        self.estimator_errors_ = np.array(errors)
        self._seat(trainer, seats, np.array(says))
        self._calibrate(list(seen), train.truth[watched])

    def _resamples(self) -> bool:
        can_reweight = takes_weights(self._templates[0])
        if self.sampling == "reweight" and not can_reweight:
            raise ConfigError(f"{self.estimator!r} takes no weights; set sampling='resample'.")
        if self.sampling == "auto":
            return not (can_reweight and self._n_classes)
        return self.sampling == "resample"

    @property
    def feature_importances_(self) -> np.ndarray:
        return votes.mean((each.feature_importances_ for each in self.estimators_), self.estimator_weights_)

    def _each(self, X: Any) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        return self.panel_.each(self._table(X))


class AdaBoostClassifier(Classifier, _AdaBoost):
    """SAMME over `estimator`, by default a stump."""

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def decision_function(self, X: Any) -> np.ndarray:
        """As in scikit-learn: the share of votes, rescaled so that a tie among all classes is 0."""
        check_is_fitted(self)
        return _margins(self.panel_.vote(self._table(X)))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        stages = zip(self._staged_votes(X), self.estimator_weights_.cumsum(), strict=True)
        return (_margins(tally / total) for tally, total in stages)

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        scale = self.sharpness_ / self.estimator_weights_.sum()
        return (softmax(scale * tally) for tally in self._staged_votes(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return (self.classes_[tally.argmax(axis=1)] for tally in self._staged_votes(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        from sklearn.metrics import accuracy_score  # slow to import, and predicting does not need it

        return (accuracy_score(y, stage, sample_weight=sample_weight) for stage in self.staged_predict(X))

    def _staged_votes(self, X: Any) -> Iterator[np.ndarray]:
        voters = zip(self._each(X), self.estimator_weights_, strict=True)
        return accumulate(weight * votes.ballots(predicted) for predicted, weight in voters)

    def _predict(self, table: Table) -> np.ndarray:
        return softmax(self.sharpness_ * self.panel_.vote(table))

    def _default_estimator(self) -> Any:
        return DecisionTreeClassifier(max_depth=1)

    def _losses(self, answers: np.ndarray, y: np.ndarray, counted: np.ndarray) -> np.ndarray:
        return ((answers != y) & counted).astype(np.float64)

    def _calibrate(self, answers: list[np.ndarray], truth: Truth) -> None:
        cells = np.array(answers) + np.arange(len(truth)) * self._n_classes
        weights = np.repeat(self.estimator_weights_ / self.estimator_weights_.sum(), len(truth))
        shares = np.bincount(cells.ravel(), weights, len(truth) * self._n_classes)
        self.sharpness_ = fit_sharpness(shares.reshape(len(truth), -1), truth)


def _margins(shares: np.ndarray) -> np.ndarray:
    n_classes = shares.shape[1]
    margins = (n_classes * shares - 1) / max(n_classes - 1, 1)
    return margins[:, 1] - margins[:, 0] if n_classes == 2 else margins


@dataclass(kw_only=True, repr=False, eq=False)
class AdaBoostRegressor(Regressor, _AdaBoost):
    """R2 over `estimator`, by default a tree of depth 3. It predicts the members' weighted median."""

    loss: str = "linear"

    _parameter_constraints: ClassVar = _AdaBoost._parameter_constraints | {"loss": [StrOptions(set(_LOSSES))]}

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        each, weights = list(self._each(X)), self.estimator_weights_
        return (votes.median(each[:count], weights[:count]) for count in range(1, len(each) + 1))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        from sklearn.metrics import r2_score

        return (r2_score(y, stage, sample_weight=sample_weight) for stage in self.staged_predict(X))

    def _default_estimator(self) -> Any:
        return DecisionTreeRegressor(max_depth=3)

    def _losses(self, answers: np.ndarray, y: np.ndarray, counted: np.ndarray) -> np.ndarray:
        errors = np.abs(answers - y) * counted
        return _LOSSES[self.loss](errors / (errors.max() or 1))


register("adaboost", AdaBoostClassifier, AdaBoostRegressor)
