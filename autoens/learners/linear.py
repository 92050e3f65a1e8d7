"""Logistic and ridge regression on the scaled view."""

from numbers import Real
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import solve
from scipy.special import softmax
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import Interval

from autoens.deadline import Deadline
from autoens.learners.descent import descend, softmax_loss
from autoens.learners.learner import ProbabilityClassifier, StoredEstimator


class _Linear(StoredEstimator):
    _parameter_constraints: ClassVar = {"l2": [Interval(Real, 0, None, closed="neither")]}

    def __init__(self, l2: float = 1.0) -> None:
        self.l2 = l2


class LinearClassifier(ProbabilityClassifier, _Linear):
    """Softmax regression; `l2` is scikit-learn's `1 / C`."""

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        deadline: Deadline | None = None,
    ) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        share, penalty = weight / weight.sum(), self.l2 / weight.sum()
        shape = (len(self.classes_), X.shape[1] + 1)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients, intercepts = np.hsplit(flat.reshape(shape), [-1])
            losses, slopes = softmax_loss(coefficients.astype(X.dtype) @ X.T + intercepts, codes)
            slopes *= share
            loss = share @ losses + penalty / 2 * np.square(coefficients).sum()
            gradient = slopes.astype(X.dtype) @ X + penalty * coefficients
            return loss, np.column_stack([gradient, slopes.sum(axis=1)]).ravel()

        solution = descend(objective, np.zeros(shape).ravel(), deadline).reshape(shape)
        self.coef_, self.intercept_ = solution[:, :-1], solution[:, -1]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(X @ self.coef_.T + self.intercept_, axis=1)


class LinearRegressor(RegressorMixin, _Linear):
    """Ridge regression in one solve; `l2` is scikit-learn's `alpha`."""

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        deadline: Deadline | None = None,
    ) -> Self:
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        centre, mean, root = weight @ X / weight.sum(), np.average(y, weights=weight), np.sqrt(weight)
        design, response = (X - centre) * root[:, None], (y - mean) * root
        wide = X.shape[1] > len(X)  # then the smaller system is the one over rows
        gram = design @ design.T if wide else design.T @ design
        gram[np.diag_indices_from(gram)] += self.l2
        solution = solve(gram, response if wide else design.T @ response, assume_a="pos")
        self.coef_ = design.T @ solution if wide else solution
        self.intercept_ = float(mean - centre @ self.coef_)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coef_ + self.intercept_
