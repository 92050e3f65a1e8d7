"""BoosterClassifier and BoosterRegressor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from autoens.booster.binning import MAX_BINS, Bins
from autoens.booster.boosting.allocating import Labelled
from autoens.booster.boosting.losses import HUBER, LOGISTIC, QUANTILE, REGRESSION_LOSSES, SOFTMAX, Loss
from autoens.booster.boosting.settings import Settings
from autoens.booster.boosting.training import train
from autoens.booster.estimators.base import TreeEstimator, checked_deadline, row_weights, target_column
from autoens.booster.estimators.classes import learn_classes, places_among, weigh_classes
from autoens.booster.estimators.monotone import directions
from autoens.booster.estimators.parameters import check_parameters, one_of
from autoens.booster.predictor import add_trees
from autoens.booster.shap import contributions
from autoens.booster.state import State, require, stored_array
from autoens.booster.threads import count_threads
from autoens.booster.trees import Trees
from autoens.deadline import Deadline
from autoens.errors import ConfigError, DataError


@dataclass(kw_only=True, repr=False, eq=False)
class _Booster(TreeEstimator):
    objective: str | None = None
    n_estimators: int = 100
    learning_rate: float = 0.1
    num_leaves: int = 31
    max_depth: int | None = -1
    min_child_samples: int = 20
    min_child_weight: float = 1e-3
    min_split_gain: float = 0.0
    reg_alpha: float = 0.0
    reg_lambda: float = 0.0
    subsample: float = 1.0
    subsample_freq: int = 1
    colsample_bytree: float = 1.0
    extra_trees: bool = False
    max_bin: int = MAX_BINS
    cat_smooth: float = 10.0
    cat_l2: float = 10.0
    max_cat_threshold: int = 32
    min_data_per_group: int = 100
    monotone_constraints: Sequence[int] | Mapping[Any, int] | None = None
    early_stopping_rounds: int | None = None
    importance_type: str = "gain"
    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = None

    boosted = True
    _leaf_bits = 10  # each leaf is a small step, and their errors cancel

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        *,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        eval_sample_weight: Sequence[Any] | None = None,
        eval_init_score: Sequence[Any] | None = None,
        categorical_feature: Any = "auto",
        deadline: Deadline | None = None,
    ) -> Self:
        """Each of `eval_set` is scored every round, and the last decides when to stop early.

        Once the `deadline` has passed, and the first round is complete, no further tree is begun.
        """
        self._validate_params()
        bins = self._learn_bins(X, categorical_feature, self.max_bin)
        sets = [self._labelled(bins, self._learn_target(y, len(bins)), sample_weight, init_score)]
        for (rows, target), weight, start in _validation_parts(eval_set, eval_sample_weight, eval_init_score):
            if (start is None) != (init_score is None):
                raise ConfigError("init_score and eval_init_score must be given together.")
            held_out = self._bins(rows)
            sets.append(self._labelled(held_out, self._read_target(target, len(held_out)), weight, start))
        if self.early_stopping_rounds and len(sets) == 1:
            raise ConfigError("early_stopping_rounds needs an eval_set to watch.")

        self.loss_ = self._loss()
        boosted = train(sets, self.loss_, self._settings(), checked_deadline(deadline))
        self.start_, self.trees_ = boosted.start, boosted.trees
        self.stopped_by_deadline_ = boosted.stopped_by_deadline
        self.evals_result_ = {f"valid_{at}": {"loss": losses} for at, losses in enumerate(boosted.losses.T)}
        self.validation_losses_ = boosted.losses[:, -1] if len(sets) > 1 else np.empty(0)
        self.n_iter_ = len(boosted.losses)
        if self.early_stopping_rounds:
            self.n_iter_ = int(self.validation_losses_.argmin()) + 1
        return self

    def keep_rounds(self, n_rounds: int) -> Self:
        """Predict with the first `n_rounds` of the rounds grown, as when folds share a stopping round."""
        self.n_iter_ = self._count_trees(n_rounds) // self.trees_.per_round
        return self

    @property
    def best_iteration_(self) -> int:
        return self.n_iter_

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's total gain, or with `importance_type="split"` its number of splits."""
        trees = self._trees_in_use()
        return self._sum_by_feature(trees, trees.gain if self.importance_type == "gain" else None)

    def _validate_params(self) -> None:
        check_parameters(self._parameters(), objective=one_of(None, *self._objectives))

    def _labelled(self, bins: Bins, y: np.ndarray, weight: Any, init_score: Any) -> Labelled:
        if init_score is not None:
            init_score, shape = np.asarray(init_score, np.float64), (len(y), self._n_outputs)
            init_score = init_score[:, None] if init_score.ndim == 1 else init_score
            if init_score.shape != shape or not np.isfinite(init_score).all():
                raise DataError(
                    f"Initial scores must be finite and of the shape {shape}; got {init_score.shape}."
                )
        return Labelled(bins, y, self._weigh(y, row_weights(weight, len(y))), init_score)

    def _settings(self) -> Settings:
        parameters, names = self._parameters(), self.features_.names or range(self.n_features_in_)
        derived: dict[str, Any] = {
            "max_depth": self.max_depth if (self.max_depth or 0) > 0 else None,
            "monotone_constraints": directions(self.monotone_constraints, names, self.binner_, self.loss_),
            "vector_leaves": parameters.get("multi_strategy") == "multi_output_tree",
            "seed": self._seed(default=0),
            "n_threads": self._n_threads,
        }
        values = parameters | derived
        return Settings(**{field.name: values[field.name] for field in fields(Settings)})

    @property
    def _n_threads(self) -> int:
        return count_threads(self.n_jobs or -1)

    def _count_trees(self, n_rounds: int | None) -> int:
        trees = self._fitted_trees()
        if n_rounds is not None and not isinstance(n_rounds, int | np.integer):
            raise ConfigError(f"The number of rounds must be a whole number; got {n_rounds!r}.")
        return min(int(n_rounds if n_rounds and n_rounds > 0 else self.n_iter_) * trees.per_round, len(trees))

    def _trees_in_use(self, n_rounds: int | None = None) -> Trees:
        n_trees = self._count_trees(n_rounds)
        return self.trees_ if n_trees == len(self.trees_) else self.trees_.part(0, n_trees)

    def _predict(self, X: Any, raw_score: bool, num_iteration: int | None, pred_contrib: bool) -> np.ndarray:
        if pred_contrib:
            shares = contributions(self._trees_in_use(num_iteration), self._bins(X), self._n_threads)
            shares[:, :, -1] += self.start_
            return shares.reshape(len(shares), -1)
        scores = self._sum_of_trees(X, self._count_trees(num_iteration), self.start_)
        if raw_score:
            return scores[:, 0] if scores.shape[1] == 1 else scores
        return self.loss_.predictions(scores)

    def _staged_predictions(self, X: Any) -> Iterator[np.ndarray]:
        n_trees, bins, step = self._count_trees(None), self._bins(X), self.trees_.per_round
        scores = np.tile(self.start_, (len(bins), 1))
        for first in range(0, n_trees, step):
            add_trees(self.trees_, bins, scores, range(first, first + step), self._n_threads)
            yield self.loss_.predictions(scores.copy())

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"start": self.start_, "loss": self.loss_.kind}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.start_ = stored_array(state, "start", np.float64, (self._n_outputs,))
        require(state["loss"] in range(SOFTMAX + 1), "the loss is unknown")
        self.loss_ = replace(self._loss(), kind=state["loss"])
        self.n_iter_, left_over = divmod(len(self.trees_), self.trees_.per_round)
        require(left_over == 0, "the last round is incomplete")


@dataclass(kw_only=True, repr=False, eq=False)
class BoosterRegressor(RegressorMixin, _Booster):
    """Gradient-boosted trees for a numeric target, with the parameters of `lightgbm.LGBMRegressor`."""

    alpha: float = 0.9
    tweedie_variance_power: float = 1.5

    _objectives = tuple(REGRESSION_LOSSES)

    def predict(
        self, X: Any, raw_score: bool = False, *, num_iteration: int | None = None, pred_contrib: bool = False
    ) -> np.ndarray:
        """With `pred_contrib`, each feature's SHAP value and then the mean, which add up to the raw score."""
        return self._predict(X, raw_score, num_iteration, pred_contrib)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The predictions after each round."""
        return self._staged_predictions(X)

    def _loss(self) -> Loss:
        kind = REGRESSION_LOSSES[self.objective or "regression"]
        if kind == QUANTILE and self.alpha >= 1:
            raise ConfigError(f"alpha must be below 1 for the quantile loss; got {self.alpha}.")
        return Loss(kind, self.alpha if kind in (HUBER, QUANTILE) else self.tweedie_variance_power)

    def _read_target(self, y: Any, n_rows: int) -> np.ndarray:
        return self._loss().checked_target(target_column(y, n_rows))

    _learn_target = _read_target

    def _weigh(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weight


@dataclass(kw_only=True, repr=False, eq=False)
class BoosterClassifier(ClassifierMixin, _Booster):
    """Gradient-boosted trees for classes, with the parameters of `lightgbm.LGBMClassifier`."""

    class_weight: str | Mapping[Any, float] | None = None
    multi_strategy: str = "one_output_per_tree"

    _objectives = ("binary", "multiclass")

    def predict(
        self, X: Any, raw_score: bool = False, *, num_iteration: int | None = None, pred_contrib: bool = False
    ) -> np.ndarray:
        """With `pred_contrib`, for each output in turn, each feature's SHAP value and then the mean."""
        result = self._predict(X, raw_score, num_iteration, pred_contrib)
        return result if raw_score or pred_contrib else self.classes_[result.argmax(axis=1)]

    def predict_proba(
        self, X: Any, raw_score: bool = False, *, num_iteration: int | None = None, pred_contrib: bool = False
    ) -> np.ndarray:
        return self._predict(X, raw_score, num_iteration, pred_contrib)

    def decision_function(self, X: Any) -> np.ndarray:
        return self.predict(X, raw_score=True)

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """The probabilities after each round."""
        return self._staged_predictions(X)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return (self.classes_[stage.argmax(axis=1)] for stage in self._staged_predictions(X))

    def _loss(self) -> Loss:
        if self.objective == "binary" and len(self.classes_) > 2:
            raise ConfigError(f"objective='binary' needs two classes; the target has {len(self.classes_)}.")
        return Loss(SOFTMAX if self._n_outputs > 1 else LOGISTIC, n_outputs=self._n_outputs)

    def _learn_target(self, y: Any, n_rows: int) -> np.ndarray:
        self.classes_, places = learn_classes(target_column(y, n_rows))
        if len(self.classes_) < 2:
            raise DataError(
                f"The target must have two or more classes; it has one class, {self.classes_[0]}."
            )
        return places

    def _read_target(self, y: Any, n_rows: int) -> np.ndarray:
        return places_among(self.classes_, target_column(y, n_rows))

    def _weigh(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weigh_classes(self.class_weight, self.classes_, y, weight)


def _validation_parts(pairs: Any, weights: Any, init_scores: Any) -> Iterator[tuple[Any, Any, Any]]:
    pairs = pairs or []
    if isinstance(pairs, tuple) and not isinstance(pairs[0], tuple):  # a lone pair
        pairs = [pairs]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise ConfigError("eval_set must be a list of (X, y) pairs.")
    weights = [None] * len(pairs) if weights is None else weights
    init_scores = [None] * len(pairs) if init_scores is None else init_scores
    if not len(pairs) == len(weights) == len(init_scores):
        raise ConfigError("eval_sample_weight and eval_init_score must have one entry for each eval_set.")
    return zip(pairs, weights, init_scores, strict=True)
