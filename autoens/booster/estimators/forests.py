"""CART, random forests and extra trees, with scikit-learn's parameter names."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from autoens.booster.boosting.losses import SQUARED, Loss
from autoens.booster.estimators.base import TreeEstimator, checked_deadline, row_weights, target_column
from autoens.booster.estimators.classes import learn_classes, weigh_classes
from autoens.booster.estimators.parameters import check_parameters, one_of, whole
from autoens.booster.forest.training import Forest
from autoens.booster.forest.workspace import Settings
from autoens.booster.shap import contributions
from autoens.booster.state import State, require
from autoens.booster.threads import count_threads
from autoens.deadline import Deadline
from autoens.errors import ConfigError


@dataclass(kw_only=True, repr=False, eq=False)
class _AveragedTrees(TreeEstimator):
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    max_features: str | float | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    random_state: int | np.random.RandomState | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        categorical_feature: Any = "auto",
        deadline: Deadline | None = None,
    ) -> Self:
        """Once the `deadline` has passed no tree is begun, but the first is always grown."""
        forest = self.prepare(X, y, sample_weight, categorical_feature)
        self.trees_ = forest.grow(checked_deadline(deadline))
        self.stopped_by_deadline_ = len(self.trees_) < forest.settings.n_trees
        if self.oob_score:
            means = forest.out_of_bag(self.trees_)
            if np.isnan(means[forest.weight > 0]).all():
                raise ConfigError("oob_score needs rows that some tree did not draw; grow more trees.")
            self._score_out_of_bag(means, forest.y, forest.weight)
        return self

    def prepare(self, X: Any, y: Any, sample_weight: Any = None, categorical_feature: Any = "auto") -> Forest:
        """All of a fit but the growing, for an ensemble that grows `trees_` in its own way."""
        self._validate_params()
        bins = self._learn_bins(X, categorical_feature)
        y, weight = self._learn_target(y, row_weights(sample_weight, len(bins)))
        settings = self._settings(int(np.count_nonzero(weight)))
        y = np.ascontiguousarray(y, np.float64)
        return Forest(bins, y, weight / weight.mean(), self._n_outputs, settings)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the fall in impurity."""
        gains = self._sum_by_feature(self._fitted_trees(), self.trees_.gain)
        return gains / (gains.sum() or 1)

    def _validate_params(self) -> None:
        check_parameters(self._parameters(), max_depth=whole(1) | one_of(None))

    def _settings(self, n_rows: int) -> Settings:
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise ConfigError("oob_score and max_samples need bootstrap=True.")
        n_features = self.n_features_in_
        by_name: dict[Any, Any] = {
            "sqrt": math.isqrt(n_features),
            "log2": int(math.log2(n_features)),
            None: n_features,
        }
        max_features = by_name.get(self.max_features, self.max_features)
        return Settings(
            n_trees=self.n_estimators,
            n_draws=_count(self.max_samples or 1.0, n_rows, round) if self.bootstrap else None,
            max_features=min(_count(max_features, n_features, math.floor), n_features),
            max_depth=self.max_depth,
            max_leaves=self.max_leaf_nodes,
            min_split_rows=_count(self.min_samples_split, n_rows, math.ceil),
            min_leaf_rows=_count(self.min_samples_leaf, n_rows, math.ceil),
            min_leaf_share=self.min_weight_fraction_leaf,
            random_cuts=self.splitter == "random",
            seed=self._seed(default=secrets.randbits(63)),
            n_threads=self._n_threads,
        )

    @property
    def _n_threads(self) -> int:
        return count_threads(self.n_jobs or 1)

    def _mean_of_trees(self, X: Any) -> np.ndarray:
        return self._sum_of_trees(X, len(self._fitted_trees())) / len(self.trees_)

    def _contributions(self, X: Any) -> np.ndarray:
        shares = contributions(self._fitted_trees(), self._bins(X), self._n_threads)
        return shares.reshape(len(shares), -1) / len(self.trees_)

    def _restore(self, state: State) -> None:
        super()._restore(state)
        require(len(self.trees_) > 0, "there are none")


def _count(amount: Any, total: int, rounded: Any) -> int:
    """A whole number is a count, and a fraction is a share of `total`."""
    return max(int(amount if isinstance(amount, Integral) else rounded(amount * total)), 1)


@dataclass(kw_only=True, repr=False, eq=False)
class _Tree(_AveragedTrees):
    splitter: str = "best"

    n_estimators, bootstrap, max_samples, oob_score, n_jobs = 1, False, None, False, 1


@dataclass(kw_only=True, repr=False, eq=False)
class _Forest(_AveragedTrees):
    n_estimators: int = 100
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool = False
    n_jobs: int | None = None

    splitter = "best"


class _Regressor(RegressorMixin, _AveragedTrees):
    def predict(self, X: Any, *, pred_contrib: bool = False) -> np.ndarray:
        """With `pred_contrib`, each feature's SHAP value and then the mean. They add up to the result."""
        return self._contributions(X) if pred_contrib else self._mean_of_trees(X)[:, 0]

    def _learn_target(self, y: Any, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return Loss(SQUARED).checked_target(target_column(y, len(weight))), weight

    def _score_out_of_bag(self, means: np.ndarray, y: np.ndarray, weight: np.ndarray) -> None:
        from sklearn.metrics import r2_score  # slow to import, and predicting never needs it

        self.oob_prediction_, known = means[:, 0], ~np.isnan(means[:, 0])
        self.oob_score_ = r2_score(y[known], means[known, 0], sample_weight=weight[known])


@dataclass(kw_only=True, repr=False, eq=False)
class _Classifier(ClassifierMixin, _AveragedTrees):
    class_weight: str | Mapping[Any, float] | None = None

    def predict_proba(self, X: Any, *, pred_contrib: bool = False) -> np.ndarray:
        """With `pred_contrib`, SHAP values and the mean, for each class in turn or the second of two."""
        return self._contributions(X) if pred_contrib else self.probabilities_of(self._mean_of_trees(X))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def probabilities_of(self, means: np.ndarray) -> np.ndarray:
        """A column for each class, from leaf values, which for two classes hold only the second's."""
        means = means.clip(0, 1)
        return means if self._n_outputs > 1 else np.hstack([1 - means, means])[:, : len(self.classes_)]

    def _learn_target(self, y: Any, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.classes_, places = learn_classes(target_column(y, len(weight)))
        return places, weigh_classes(self.class_weight, self.classes_, places, weight)

    def _score_out_of_bag(self, means: np.ndarray, y: np.ndarray, weight: np.ndarray) -> None:
        self.oob_decision_function_, known = self.probabilities_of(means), ~np.isnan(means[:, 0])
        likeliest = self.oob_decision_function_[known].argmax(axis=1)
        self.oob_score_ = float(np.average(likeliest == y[known], weights=weight[known]))


@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTreeRegressor(_Regressor, _Tree):
    """One CART tree, fully grown by default."""


@dataclass(kw_only=True, repr=False, eq=False)
class DecisionTreeClassifier(_Classifier, _Tree):
    """One CART tree, fully grown by default."""


@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestRegressor(_Regressor, _Forest):
    """Trees on bootstrap samples, each split the best among a third of the features."""

    max_features: str | float | None = 1 / 3


@dataclass(kw_only=True, repr=False, eq=False)
class RandomForestClassifier(_Classifier, _Forest):
    """Trees on bootstrap samples, each split the best among the square root of the number of features."""

    max_features: str | float | None = "sqrt"


@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesRegressor(RandomForestRegressor):
    """A forest whose trees see every row and try one random cut for each feature drawn."""

    bootstrap: bool = False

    splitter = "random"


@dataclass(kw_only=True, repr=False, eq=False)
class ExtraTreesClassifier(RandomForestClassifier):
    """A forest whose trees see every row and try one random cut for each feature drawn."""

    bootstrap: bool = False

    splitter = "random"
