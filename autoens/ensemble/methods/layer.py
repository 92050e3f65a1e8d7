"""One layer of a stack: what its members say becomes the next layer's columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.booster.threads import in_parallel
from autoens.data.matrix import Matrix
from autoens.ensemble.methods.prefit import Prefit
from autoens.ensemble.methods.voters import ask
from autoens.ensemble.methods.votes import mean
from autoens.features import Table
from autoens.learners.classes import widened
from autoens.learners.members import is_ours
from autoens.storing import Stored


@dataclass(frozen=True, eq=False)
class Layer(Stored):
    members: Sequence[Any]
    n_classes: int

    def evidence(self, table: Table, n_threads: int) -> list[np.ndarray]:
        return in_parallel(lambda member: evidence(member, table, self.n_classes), self.members, n_threads)

    def mean(self, table: Table) -> np.ndarray:
        return mean(
            (ask(member, table, self.n_classes) for member in self.members), np.ones(len(self.members))
        )


def evidence(member: Any, table: Table, n_classes: int) -> np.ndarray:
    """[row, column]: an amount, or probabilities, or failing those scores. Two classes need one column.

    A member that came fitted gives columns for its own classes only. Of the others it says nothing.
    """
    model = member.model if isinstance(member, Prefit) else member
    has_only_scores = not hasattr(model, "predict_proba") and hasattr(model, "decision_function")
    if n_classes and has_only_scores and not is_ours(model):
        rows = member.read(table.source) if isinstance(member, Prefit) else table.source
        columns = np.reshape(model.decision_function(rows), (len(table), -1))
        if model is member and len(model.classes_) < n_classes:  # a fold that lacks a class
            columns = np.hstack([-columns, columns]) if columns.shape[1] == 1 else columns
            columns = widened(columns, model.classes_, n_classes, columns.min(axis=1, keepdims=True))
    elif isinstance(member, Prefit):
        columns = member.predict(table.source).reshape(len(table), -1)
    else:
        columns = ask(member, table, n_classes).reshape(len(table), -1)
    return columns[:, 1:] if columns.shape[1] == n_classes == 2 else columns


def next_table(evidence: Sequence[np.ndarray], original: Table, passthrough: bool) -> Table:
    """The evidence, and after it the original columns if they pass through."""
    values = np.hstack(evidence)
    matrix = Matrix(values, np.zeros(values.shape[1], bool))
    if passthrough:
        extended = original.matrix.extend(values)
        matrix = extended.select(np.roll(np.arange(extended.values.shape[1]), values.shape[1]))
    return Table(matrix, structure=original.structure)
