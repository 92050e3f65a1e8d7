"""What a finished run has to show."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from autoens.automl.estimating import Scores
from autoens.automl.problem import Problem
from autoens.automl.rules import judge_rule
from autoens.metrics.losses import LOG
from autoens.model import Model
from autoens.search import Plan, Record


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    record: Record
    model: Model
    predictions: np.ndarray  # the ensemble's, out of fold
    scores: Scores
    notes: tuple[str, ...] = ()  # what the run told the user
    plan: Plan | None = None
    rivals: Mapping[str, np.ndarray] = field(default_factory=dict)
    row_numbers: np.ndarray | None = None  # in a larger table, of which the problem's is a sample

    def leaderboard(self) -> pd.DataFrame:
        """Every trial, best first, with its weight. A stack and the plain blend head the list."""
        metric, weights = self.problem.metric, self.model.weights
        trials = sorted(
            self.record.trials, key=lambda trial: np.inf if trial.score is None else metric.error(trial.score)
        )
        board = pd.DataFrame(
            {
                "candidate": trial.name,
                "learner": trial.learner,
                "status": trial.status,
                "score": trial.score,
                "weight": weights.get(trial.name, 0.0),
                "seconds": round(trial.seconds, 3),
                "rounds": trial.rounds,
                "detail": trial.detail,
                "params": json.dumps(trial.params),
            }
            for trial in trials
        )
        if self.rivals:
            truth = self.problem.data.validated_truth
            scores = {name: metric.score(truth.y, each, truth.weight) for name, each in self.rivals.items()}
            scores["stack"] = self.scores.estimate.value - self.scores.correction
            ensembles = {"candidate": list(scores), "score": list(scores.values()), "learner": "ensemble"}
            fillers = {"status": "complete", "weight": 0.0, "seconds": 0.0, "detail": "", "params": "{}"}
            board = pd.concat([pd.DataFrame(ensembles | fillers), board], ignore_index=True)[board.columns]
        return board.astype({"rounds": "Int64"})

    def decisions(self) -> dict[str, float]:
        """What the `decision` settings change, out of fold. The metric may be blind to all of it."""
        model, truth = self.model, self.problem.data.validated_truth
        if model.intervals:
            return {"width": float(truth.shares @ np.diff(model.intervals(self.predictions))[:, 0])}
        log_loss = LOG(truth.y, self.predictions, truth.weight)
        return {"log_loss": log_loss, **judge_rule(model.rule, self.predictions, truth)}

    def out_of_fold(self) -> pd.DataFrame:
        """The ensemble's prediction for each validated row, in the table's order. `row` counts from 0."""
        problem, data = self.problem, self.problem.data
        positions = problem.rows.positions[data.validated]
        known = {
            "row": positions if self.row_numbers is None else self.row_numbers[positions],
            "fold": data.validated_fold,
            "target": problem.target.decode(data.validated_truth.y),
        }
        table = self.model.tabulate(problem.table.iloc[positions], self.predictions, known)
        return table.iloc[np.argsort(positions)].reset_index(drop=True)
