"""The kernel learner's parameters, and how it spends its time."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions

from autoens.deadline import Deadline
from autoens.features import Examples, Table
from autoens.features.scaler import TamingScaler
from autoens.learners.constraints import COUNT, NOT_NEGATIVE, POSITIVE, SEED, WHOLE
from autoens.learners.estimator import Classifier, Regressor, TableEstimator, centre_and_spread
from autoens.learners.kernel.experts import FEWEST_ROWS, OVERLAP, Experts
from autoens.learners.kernel.metric import BATCH_ROWS, MetricSearch, Sample, project
from autoens.learners.kernel.similarity import SHAPES
from autoens.learners.link import Link

_METRIC_PART = 0.5  # of the time
_WEIGHTS = 1e-6, 30.0  # relative to the mean: a heavier row is already fitted exactly


@dataclass(kw_only=True, repr=False, eq=False)
class _Kernel(TableEstimator):
    kernel: str = "matern"
    relevance: float = 1.0
    mixing: float = 0.0
    steps: int = 40
    ridge: float = 1.0
    expert_rows: int = 2000
    max_rows: int | None = 50_000
    random_state: int | None = 0

    holds_rows = True
    _parameter_constraints: ClassVar = {
        "kernel": [StrOptions(set(SHAPES))],
        "relevance": [NOT_NEGATIVE],
        "mixing": [NOT_NEGATIVE],
        "steps": [WHOLE],
        "ridge": [POSITIVE],
        "expert_rows": [COUNT],
        "max_rows": [COUNT, None],
        "random_state": SEED,
    }

    def _fit_scores(
        self, train: Examples, targets: np.ndarray, deadline: Deadline
    ) -> tuple[np.ndarray, Sample]:
        """Returns the rows that were used, and those with their left-out scores as `X`."""
        rng = np.random.default_rng(self.random_state)
        rows = rng.permutation(np.flatnonzero(train.truth.weight_or_ones))[: self.max_rows]
        weights = train.truth.weight_or_ones[rows]
        self.scaler_ = train.table.encoder(TamingScaler)
        X = train.table[rows].view(self.scaler_)
        sample = Sample(X, targets[rows], (weights / weights.mean()).clip(*_WEIGHTS))
        search = MetricSearch(sample, self._groups(), SHAPES[self.kernel], self.relevance, self.mixing, rng)
        before = deadline.remaining()
        metric = search.run(self.steps, Deadline(_METRIC_PART * before, deadline))
        size = self._affordable_size(len(rows), metric.steps, before, deadline.remaining())
        self.projection_, self.ridge_ = metric.projection, metric.ridge * self.ridge
        sample = sample._replace(X=project(X, self.projection_).astype(np.float32))
        self.experts_, left_out, hurried = Experts.fit(sample, self.kernel, self.ridge_, size, deadline)
        self.stopped_by_deadline_ = hurried or metric.steps < self.steps or size < self.expert_rows
        return rows, sample._replace(X=left_out)

    def _groups(self) -> np.ndarray:
        """Each number has a relevance of its own, and the levels of a category share one."""
        own = len(self.scaler_.numbers) + len(self.scaler_.flagged)
        return np.append(np.arange(own), own + np.unique(self.scaler_.level_columns, return_inverse=True)[1])

    def _affordable_size(self, rows: int, steps: int, before: float, left: float) -> int:
        """The rows of an expert, judging the machine's speed by the steps that it has just taken."""
        if left == math.inf or not self.steps:
            return self.expert_rows
        step_seconds = (before - left) / steps if steps else math.inf
        size = self.expert_rows
        while size > 2 * FEWEST_ROWS and _cost_in_steps(rows, size) * step_seconds > left:
            size = size * 4 // 5
        return size

    def _scores(self, table: Table) -> np.ndarray:
        return self.experts_.predict(project(table.view(self.scaler_), self.projection_))


def _cost_in_steps(rows: int, size: int) -> float:
    experts, size = (1, rows) if rows <= 1.5 * size else (OVERLAP * rows / size, size)
    batches = size / BATCH_ROWS
    return experts * (0.25 * batches**2 + 0.1 * batches**3)


class KernelClassifier(Classifier, _Kernel):
    """Regresses on the classes' indicators, and calibrates on exact leave-one-out predictions."""

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        indicators = train.truth.y[:, None] == np.arange(len(self.classes_))
        targets = indicators[:, 1:] if len(self.classes_) == 2 else indicators
        rows, left_out = self._fit_scores(train, targets.astype(np.float32), deadline)
        self.link_ = Link.fit(self._per_class(left_out.X), train.truth.y[rows], left_out.weights)

    def _predict(self, table: Table) -> np.ndarray:
        return self.link_(self._per_class(self._scores(table)))

    def _per_class(self, scores: np.ndarray) -> np.ndarray:
        return np.concatenate([1 - scores, scores], axis=1) if len(self.classes_) == 2 else scores


class KernelRegressor(Regressor, _Kernel):
    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self.centre_, self.spread_ = centre_and_spread(train.truth)
        self._fit_scores(train, (train.truth.y[:, None] - self.centre_) / self.spread_, deadline)

    def _predict(self, table: Table) -> np.ndarray:
        return self._scores(table)[:, 0] * self.spread_ + self.centre_
