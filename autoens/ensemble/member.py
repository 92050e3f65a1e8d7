"""A member of an ensemble: one learner with one setting, fitted once per fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.features import Table
from autoens.learners.members import predict_member
from autoens.storing import Stored


def has_pretrained(kind: str, params: Mapping[str, Any]) -> bool:
    """Whether this learner, or any that is nested in it, is a pretrained model."""
    return "pretrained" in (kind, *(value for name, value in params.items() if name.endswith(".kind")))


@dataclass(frozen=True)
class Candidate(Stored):
    name: str
    kind: str
    params: dict[str, Any]  # JSON values; those of a nested learner have dotted names
    seed: int
    most_rows: int | None = None  # that a fold trains on, where the table is too large for the time
    threads: int = 1  # for each fold's fit, where workers would otherwise be idle


@dataclass(frozen=True, eq=False)
class Member(Stored):
    candidate: Candidate
    estimators: Sequence[Any]  # one for each fold, or one that was refitted on all rows
    rounds: int | None = None  # at which a boosted learner's folds stopped together

    @property
    def holds_rows(self) -> bool:
        return any(estimator.holds_rows for estimator in self.estimators)

    def predict(self, table: Table) -> np.ndarray:
        """The mean over folds, which errs less than any one of them and needs no refit."""
        total = sum(predict_member(each, table).astype(np.float64, copy=False) for each in self.estimators)
        return np.asarray(total) / len(self.estimators)
