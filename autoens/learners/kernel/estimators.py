"""The kernel learner's parameters, and how it spends its time."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions

from autoens.data.matrix import Matrix
from autoens.deadline import Deadline
from autoens.features import Examples, Table
from autoens.features.scaler import TamingScaler
from autoens.learners.constraints import COUNT, NOT_NEGATIVE, POSITIVE, SEED
from autoens.learners.estimator import Classifier, Regressor, Standardising, TableEstimator
from autoens.learners.kernel.distance import BATCH_ROWS, Distance, DistanceSearch
from autoens.learners.kernel.experts import FEWEST_ROWS, Experts, plan_experts
from autoens.learners.kernel.left_out import per_class, squared_slopes, surprise_slopes
from autoens.learners.kernel.similarity import SHAPES, Sample
from autoens.learners.link import Link
from autoens.learners.sampling import generator, shuffled

_DISTANCE_PART = 0.5  # of the time
_STEPS = 25, 100  # by default the root of the rows, kept within these
_CALIBRATION_FOLDS = 4  # of which one is held out
# What an expert of `BATCH_ROWS` rows costs, in steps of learning the distance: by its square and its cube.
_SIMILARITY_COST, _SOLVING_COST = 0.15, 0.08
_WEIGHTS = 1e-6, 30.0  # relative to the mean: a heavier row is already fitted exactly
_ENOUGH_GROUPS = 50  # to learn the distance from one row of each


@dataclass(frozen=True, eq=False)
class _Origin:
    """An encoder whose view is each row's place in the whole table."""

    whole: Table

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        return cls(Table(matrix))

    def transform(self, matrix: Matrix) -> np.ndarray:
        return np.arange(len(matrix), dtype=np.int32)


@dataclass(kw_only=True, repr=False, eq=False)
class _Kernel(TableEstimator):
    kernel: str = "matern"
    relevance: float = 0.4
    mixing: float = 0.5
    steps: int | None = None  # of learning the distance; by default, more for more rows
    ridge: float = 1.0  # times the one that is learned
    expert_rows: int = 2000
    max_rows: int | None = 50_000
    random_state: int | None = 0

    holds_rows = True
    _parameter_constraints: ClassVar = {
        "kernel": [StrOptions(set(SHAPES))],
        "relevance": [NOT_NEGATIVE],
        "mixing": [NOT_NEGATIVE],
        "steps": [COUNT, None],
        "ridge": [POSITIVE],
        "expert_rows": [COUNT],
        "max_rows": [COUNT, None],
        "random_state": SEED,
    }

    def _targets(self, y: np.ndarray) -> np.ndarray:
        """Rows by outputs."""
        raise NotImplementedError

    def _calibrate(
        self, train: Examples, sample: Sample, distance: Distance, left_out: np.ndarray, deadline: Deadline
    ) -> None:
        """Amounts need nothing."""

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        rng = generator(self.random_state)
        train = shuffled(train, rng, self.max_rows)
        self.scaler_ = train.table.encoder(TamingScaler)
        weights = train.truth.relative_weights.clip(*_WEIGHTS)
        sample = Sample(train.table.view(self.scaler_), self._targets(train.truth.y), weights)

        search = self._distance_search(train, sample, rng)
        steps = self.steps or int(np.clip(math.sqrt(len(train)), *_STEPS))
        before = deadline.remaining()
        distance = search.run(steps, Deadline(_DISTANCE_PART * before, deadline))

        size = self._affordable_size(len(train), distance.steps, before, deadline.remaining())
        if size < self.expert_rows:
            train, sample = train[: _rows_for(size)], sample.take(slice(_rows_for(size)))
        distance = distance._replace(ridge=distance.ridge * self.ridge)
        self.experts_, left_out, hurried = Experts.fit(sample, self.kernel, distance, size, deadline)
        self.stopped_by_deadline_ = hurried or distance.steps < steps or size < self.expert_rows
        self._calibrate(train, sample, distance, left_out, deadline)
        self._share_rows(train.table)

    def _distance_search(self, train: Examples, sample: Sample, rng: np.random.Generator) -> DistanceSearch:
        apart = _one_of_each_group(sample, train.table.structure.groups)
        loss = surprise_slopes if train.truth.classify else squared_slopes
        shape = SHAPES[self.kernel]
        return DistanceSearch(apart, self._column_groups(), shape, loss, self.relevance, self.mixing, rng)

    def _share_rows(self, table: Table) -> None:
        """A fold keeps the rows of the whole table, which are then stored once for all folds."""
        origin = table.encoder(_Origin)
        if 2 * len(table) >= len(origin.whole):
            self.experts_ = self.experts_.sharing(origin.whole.view(self.scaler_), table.view(origin))

    def _column_groups(self) -> np.ndarray:
        """Each number has a relevance of its own, and the levels of a category share one."""
        own = len(self.scaler_.numbers) + len(self.scaler_.flagged)
        return np.append(np.arange(own), own + np.unique(self.scaler_.level_columns, return_inverse=True)[1])

    def _affordable_size(self, rows: int, steps: int, before: float, left: float) -> int:
        """The rows of an expert, judging the machine's speed by the steps that it has just taken."""
        size = self.expert_rows
        if left < math.inf and rows > BATCH_ROWS:
            step_seconds = (before - left) / steps if steps else math.inf
            while size > FEWEST_ROWS and _cost_in_steps(rows, size) * step_seconds > left:
                size = size * 4 // 5
        return size

    def _scores(self, table: Table) -> np.ndarray:
        return self.experts_.predict(table.view(self.scaler_))


def _rows_for(size: int) -> int:
    """The rows that hurried experts take: very many small ones cost more than they give."""
    return max(size, size**2 // 25)


def _cost_in_steps(rows: int, size: int) -> float:
    count, size = plan_experts(min(rows, _rows_for(size)), size)
    batches = size / BATCH_ROWS
    return count * (_SIMILARITY_COST * batches**2 + _SOLVING_COST * batches**3)


def _one_of_each_group(sample: Sample, groups: np.ndarray | None) -> Sample:
    """A row that is left out must not be told its answer by the others of its group."""
    if groups is None:
        return sample
    firsts = np.unique(groups, return_index=True)[1]
    return sample.take(np.sort(firsts)) if len(firsts) >= _ENOUGH_GROUPS else sample


class KernelClassifier(Classifier, _Kernel):
    """Regresses on the classes' indicators, and calibrates on exact leave-one-out predictions."""

    def _targets(self, y: np.ndarray) -> np.ndarray:
        indicators = np.equal.outer(y, np.arange(len(self.classes_))).astype(np.float32)
        return indicators[:, 1:] if len(self.classes_) == 2 else indicators

    def _calibrate(
        self, train: Examples, sample: Sample, distance: Distance, left_out: np.ndarray, deadline: Deadline
    ) -> None:
        """Where rows depend on each other, leaving out one is not enough, and a fold is held out."""
        structure = train.table.structure
        if (structure.groups is not None or structure.times is not None) and len(train) > FEWEST_ROWS:
            fold = train.folds(_CALIBRATION_FOLDS, seed=0)[-1]
            size = len(self.experts_.rows[0]) // 2 + 1  # half the size, as these only serve the link
            experts, _, hurried = Experts.fit(sample.take(fold.train), self.kernel, distance, size, deadline)
            self.stopped_by_deadline_ |= hurried
            left_out = np.full_like(left_out, np.nan)
            left_out[fold.valid] = experts.predict(sample.X[fold.valid])
        # Not the sample's weights, which are capped: that would undo the weighting of a rare class.
        self.link_ = Link.fit(self._per_class(left_out), train.truth.y, train.truth.relative_weights)

    def _predict(self, table: Table) -> np.ndarray:
        return self.link_(self._per_class(self._scores(table)))

    def _per_class(self, scores: np.ndarray) -> np.ndarray:
        return per_class(scores) if len(self.classes_) == 2 else scores


class KernelRegressor(Standardising, Regressor, _Kernel):
    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self._learn_scale(train.truth)
        super()._fit(train, held, deadline)

    def _targets(self, y: np.ndarray) -> np.ndarray:
        return self._standardised(y[:, None])

    def _predict(self, table: Table) -> np.ndarray:
        return self._amounts(self._scores(table)[:, 0])
