"""Logistic and ridge regression on scaled columns."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.linalg import solve
from scipy.special import softmax
from sklearn.utils._param_validation import Interval

from autoens.deadline import Deadline
from autoens.features import Examples, Scaler, Table
from autoens.learners.descent import descend, softmax_loss
from autoens.learners.estimator import Classifier, Regressor, TableEstimator
from autoens.learners.registry import register


@dataclass(kw_only=True, repr=False, eq=False)
class _Linear(TableEstimator):
    l2: float = 1.0

    _parameter_constraints: ClassVar = {"l2": [Interval(Real, 0, None, closed="neither")]}


class LinearClassifier(Classifier, _Linear):
    """Softmax regression; `l2` is scikit-learn's `1 / C`."""

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self.scaler_ = train.table.encoder(Scaler)
        X, share = train.table.view(self.scaler_), train.truth.shares
        penalty, shape = self.l2 / train.truth.weight_or_ones.sum(), (len(self.classes_), X.shape[1] + 1)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients, intercepts = np.hsplit(flat.reshape(shape), [-1])
            losses, slopes = softmax_loss(coefficients.astype(X.dtype) @ X.T + intercepts, train.truth.y)
            slopes *= share
            loss = share @ losses + penalty / 2 * np.square(coefficients).sum()
            gradient = slopes.astype(X.dtype) @ X + penalty * coefficients
            return loss, np.column_stack([gradient, slopes.sum(axis=1)]).ravel()

        solution = descend(objective, np.zeros(shape).ravel(), deadline).reshape(shape)
        self.coef_, self.intercept_ = solution[:, :-1], solution[:, -1]
        self.stopped_by_deadline_ = deadline.expired()

    def _predict(self, table: Table) -> np.ndarray:
        return softmax(table.view(self.scaler_) @ self.coef_.T + self.intercept_, axis=1)


class LinearRegressor(Regressor, _Linear):
    """Ridge regression in one solve; `l2` is scikit-learn's `alpha`."""

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self.scaler_ = train.table.encoder(Scaler)
        X, y, shares = train.table.view(self.scaler_), train.truth.y, train.truth.shares
        centre, mean, root = shares @ X, shares @ y, np.sqrt(train.truth.weight_or_ones)
        design, response = (X - centre) * root[:, None], (y - mean) * root
        wide = X.shape[1] > len(X)  # then the smaller system is the one over rows
        gram = design @ design.T if wide else design.T @ design
        gram[np.diag_indices_from(gram)] += self.l2
        solution = solve(gram, response if wide else design.T @ response, assume_a="pos")
        self.coef_ = design.T @ solution if wide else solution
        self.intercept_ = float(mean - centre @ self.coef_)

    def _predict(self, table: Table) -> np.ndarray:
        return table.view(self.scaler_) @ self.coef_ + self.intercept_


register("linear", LinearClassifier, LinearRegressor)
