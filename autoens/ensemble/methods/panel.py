"""Fitted members of any kind that vote, and the fitting of many from one template."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from autoens.booster.threads import in_parallel
from autoens.deadline import Deadline
from autoens.ensemble.methods.base import reads_numbers
from autoens.ensemble.methods.voters import ask, fit_voter, for_columns, reweighted, seeded
from autoens.ensemble.methods.votes import RULES, majority, mean, median
from autoens.features import Examples, Table
from autoens.learners.members import takes_weights
from autoens.storing import Stored


class Seat(NamedTuple):
    """A fitted member, and the columns that it reads; None is all."""

    member: Any
    columns: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Panel(Stored):
    members: Sequence[Any]
    columns: Sequence[np.ndarray | None]
    n_classes: int
    rule: str
    weights: np.ndarray

    @classmethod
    def of(cls, seats: Sequence[Seat], n_classes: int, rule: str, weights: np.ndarray) -> "Panel":
        return cls(
            [seat.member for seat in seats], [seat.columns for seat in seats], n_classes, rule, weights
        )

    def each(self, table: Table, n_threads: int = 1) -> Iterator[np.ndarray]:
        """Each member's prediction in turn."""

        def predict(seat: Seat) -> np.ndarray:
            return _ask_seat(seat, table, self.n_classes, self.rule)

        seats = map(Seat, self.members, self.columns)
        return map(predict, seats) if n_threads == 1 else iter(in_parallel(predict, seats, n_threads))

    def vote(self, table: Table, n_threads: int = 1) -> np.ndarray:
        join = median if self.rule == "median" else mean  # hard voters have already given ballots
        return join(self.each(table, n_threads), self.weights)


@dataclass(frozen=True, eq=False)
class PanelTrainer:
    """Fits copies of any estimator on one set of rows. `GroveTrainer` does the same for our CART."""

    template: Any
    train: Examples
    n_classes: int
    rule: str

    def fit(self, emphasis: np.ndarray, columns: np.ndarray | None, seed: int, deadline: Deadline) -> Seat:
        """`emphasis` multiplies each row's weight. Whole numbers say how often the row was drawn."""
        rows, weight = np.flatnonzero(emphasis), self.train.truth.weight
        if emphasis.dtype.kind == "f" or (self._takes_weights and emphasis.max() > 1):
            weight = emphasis * self.train.truth.weight_or_ones
        else:
            rows = np.repeat(rows, emphasis[rows])
        sample = reweighted(self.train, weight)
        if not np.array_equal(rows, np.arange(len(sample))):
            sample = sample[rows]
        sample = Examples(_narrowed(sample.table, columns, self.template), sample.truth)
        member = for_columns(seeded(clone(self.template), seed), columns)
        return Seat(fit_voter(member, sample, deadline), columns)

    def predict(self, seat: Seat, rows: np.ndarray) -> np.ndarray:
        return _ask_seat(seat, self.train.table[rows], self.n_classes, self.rule)

    def answers(self, seat: Seat) -> np.ndarray:
        """Its class or amount for every row."""
        predicted = _ask_seat(seat, self.train.table, self.n_classes, self.rule)
        return predicted.argmax(axis=1) if self.n_classes else predicted

    def gather(self, seats: Sequence[Seat], weights: np.ndarray) -> Panel:
        return Panel.of(seats, self.n_classes, self.rule, weights)

    @cached_property
    def _takes_weights(self) -> bool:
        return takes_weights(self.template)


def _ask_seat(seat: Seat, table: Table, n_classes: int, rule: str) -> np.ndarray:
    return ask(seat.member, _narrowed(table, seat.columns, seat.member), n_classes, RULES[rule] is majority)


def _narrowed(table: Table, columns: np.ndarray | None, reader: Any) -> Table:
    if columns is None:
        return table
    matrix, source = table.matrix if reads_numbers(reader) else None, table.source
    # A run's source is the file as it was read, whose columns are not those of the matrix.
    if matrix is None or source.shape[1] == matrix.values.shape[1]:
        source = _safe_indexing(source, columns, axis=1)
    return Table(matrix and matrix.select(columns), source, table.structure)
