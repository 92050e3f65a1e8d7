"""The meta-learner that a stack of amounts ends in, unless it is given another."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from autoens.deadline import Deadline
from autoens.features import Examples, Table
from autoens.learners.estimator import Regressor


@dataclass(repr=False, eq=False)
class NonNegativeRegressor(Regressor):
    """Least squares with no coefficient below 0, which keeps near-copies from cancelling (Breiman, 1996)."""

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        X, y, shares = train.table.matrix.values, train.truth.y, train.truth.shares
        centre, mean, root = shares @ X, shares @ y, np.sqrt(shares)
        self.coef_ = nnls((X - centre) * root[:, None], (y - mean) * root)[0]
        self.intercept_ = float(mean - centre @ self.coef_)

    def _predict(self, table: Table) -> np.ndarray:
        return table.matrix.values @ self.coef_ + self.intercept_
