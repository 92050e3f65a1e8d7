"""What the score would be on unseen entities or later rows, where the run's folds do not ask that."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.automl.problem import Problem
from autoens.automl.uncertainty import Scorer
from autoens.automl.validation import FORWARD_SHARE
from autoens.booster import BoosterClassifier, BoosterRegressor
from autoens.config.settings import Settings
from autoens.data.folds import Structure
from autoens.deadline import Deadline
from autoens.ensemble.dataset import Dataset
from autoens.features import Table
from autoens.learners.members import fit_member, predict_member
from autoens.metrics import Estimate
from autoens.search.costs import cells

_FOLDS, _ROUNDS, _LEARNING_RATE = 3, 50, 0.15
# The sample is sized by this model of the cost and never by the clock, so that the result repeats.
_BUDGET_SHARE, _USUAL_SECONDS = 0.04, 60.0
_SECONDS_A_CELL = 1e-9  # for one tree
_FEWEST_ROWS, _MOST_ROWS = 1_000, 40_000
_FEWEST_GROUPS = 100  # in a sample of whole groups


@dataclass(frozen=True)
class Alternative:
    question: str  # completes "expected on ..."
    setting: str  # that makes it the run's own
    estimate: Estimate  # of one quick booster
    reference: float  # what that booster scores on folds like the run's

    def to_json(self) -> dict[str, Any]:
        return {
            "question": self.question,
            "setting": self.setting,
            "estimate": self.estimate.value,
            "interval": [self.estimate.low, self.estimate.high],
            "reference": self.reference,
        }


def estimate_others(problem: Problem, settings: Settings) -> tuple[Alternative, ...]:
    """An answer to each question that the audit raised, if the budget allows one. The model is untouched."""
    questions, own = problem.validation.others, problem.validation.question.structure
    size = _affordable_rows(problem, settings)
    if not questions or size < min(_FEWEST_ROWS, len(problem.data.truth)):
        return ()
    grouped = (each.structure.groups for each in questions if each.structure.groups is not None)
    groups = next(grouped, own.groups)
    rows = _sample(len(problem.data.truth), groups, size, settings.seed)
    table = Table(problem.data.table.matrix[rows])
    reference, *estimates = (
        _quick_estimate(problem, table, rows, structure, settings.seed)
        for structure in (own, *(question.structure for question in questions))
    )
    return tuple(
        Alternative(question.text, question.setting, estimate, reference.value)
        for question, estimate in zip(questions, estimates, strict=True)
        if estimate and reference
    )


def _affordable_rows(problem: Problem, settings: Settings) -> int:
    classes, fits = len(problem.target.classes), _FOLDS * (1 + len(problem.validation.others))
    trees = fits * _ROUNDS * (classes if classes > 2 else 1)
    seconds_a_row = trees * cells(1, len(problem.schema.features)) * _SECONDS_A_CELL
    return min(int(_BUDGET_SHARE * (settings.budget.seconds or _USUAL_SECONDS) / seconds_a_row), _MOST_ROWS)


def _sample(rows: int, groups: np.ndarray | None, size: int, seed: int) -> np.ndarray:
    """Whole groups, so that each keeps as many rows as it has in the table."""
    random = np.random.default_rng(seed)
    if groups is None or np.count_nonzero(np.bincount(groups)) * size <= _FEWEST_GROUPS * rows:
        return np.flatnonzero(random.permutation(rows) < size)  # of a few large groups, some rows of each
    turn = random.permutation(groups.max() + 1)[groups]
    return np.sort(np.argsort(turn, kind="stable")[:size])


def _quick_estimate(
    problem: Problem, table: Table, rows: np.ndarray, structure: Structure, seed: int
) -> Estimate | None:
    truth, table.structure = problem.data.truth[rows], structure[rows]
    folds = table.structure.split(
        truth.strata, _FOLDS, seed, None if structure.times is None else FORWARD_SHARE
    )
    if not folds or truth.y.min() == truth.y.max():
        return None
    data, parts = Dataset(table, truth, folds), []
    for index in range(len(folds)):
        train, valid = data.split(index)
        booster = (BoosterClassifier if truth.classify else BoosterRegressor)(
            n_estimators=_ROUNDS, learning_rate=_LEARNING_RATE, num_leaves=16, reg_lambda=1.0, n_jobs=1
        )
        booster.set_params(
            **{name: value for name, value in problem.metric.params.items() if name != "target"}
        )
        predicted = predict_member(fit_member(booster, train, Deadline()), valid.table)
        if truth.classify:  # the sample may lack a rare class
            predicted = predicted @ np.eye(len(problem.target.classes))[booster.classes_]
        parts.append(predicted)
    estimate = Scorer(data, problem.metric, seed).estimate(data.out_of_fold(parts))
    return estimate if np.isfinite(estimate.value) else None
