"""A table with further columns, of the kinds that a learner names in `features`."""

import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from autoens.features.calendar import Calendar
from autoens.features.made.codes import CodeMeans
from autoens.features.made.linear import LinearScores
from autoens.features.made.pilot import Lesson
from autoens.features.made.ratios import Ratios
from autoens.features.made.words import WordScores
from autoens.features.table import Examples, Table
from autoens.storing import Stored

# Each gives a maker and its columns for the training rows, or None where the table has no use for it.
_MAKERS: dict[str, Callable[[Lesson], Any]] = {
    "words": WordScores.fit,
    "target": partial(CodeMeans.fit, longest=1),
    "pairs": partial(CodeMeans.fit, longest=3),
    "crosses": partial(CodeMeans.fit, longest=3, strict=False),
    "ratios": Ratios.fit,
    "linear": LinearScores.fit,
}
FEATURES = ("dates", *_MAKERS)
BASIC_FEATURES = ("dates", "words")  # cheap, and without them such a column means little


@dataclass(frozen=True, eq=False)
class Recipe(Stored):
    """Candidates that share a fold share its makers and their columns, in memory and on disk."""

    calendar: Calendar | None
    makers: Sequence[Any]

    @classmethod
    def fit(cls, train: Examples, names: Collection[str]) -> tuple[Self, Table]:
        """The recipe, and the training rows' table, in which no row's own target shows."""
        calendar = train.table.encoder(Calendar) if "dates" in names else None
        calendar = calendar if calendar and calendar.adds_columns else None
        lesson = _lesson(train, calendar)
        if "pairs" in names or "crosses" in names:  # which encode single columns too
            names = set(names) - {"target"}
        fitted = [made for name in _MAKERS if name in names and (made := lesson.once(name, _MAKERS[name]))]
        makers = tuple(maker for maker, _ in fitted)
        columns = [each for _, each in fitted]
        table = lesson.examples.table
        return table.once((calendar, *makers), lambda: (cls(calendar, makers), _join(table, makers, columns)))

    def apply(self, table: Table) -> Table:
        dated = _dated(table, self.calendar)
        if not self.makers:
            return dated

        def join() -> Table:
            columns = [dated.once(maker, partial(maker.transform, dated)) for maker in self.makers]
            return _join(dated, self.makers, columns)

        return dated.once(self, join)


def _lesson(train: Examples, calendar: Calendar | None) -> Lesson:
    """The same one for the same rows and answers: a table may come with a transformed target too."""
    truth = train.truth
    key = calendar, zlib.crc32(truth.y.tobytes()), zlib.crc32(truth.weight_or_ones.tobytes())
    return train.table.once(key, lambda: Lesson(Examples(_dated(train.table, calendar), truth)))


def _dated(table: Table, calendar: Calendar | None) -> Table:
    if calendar is None:
        return table

    def view() -> Table:
        dated = table.view(calendar)
        dated.structure = table.structure
        return dated

    return table.once((calendar, "table"), view)


def _join(table: Table, makers: Sequence[Any], columns: Sequence[np.ndarray]) -> Table:
    if not makers:
        return table
    matrix = table.matrix
    if replaced := [column for maker in makers for column in getattr(maker, "replaces", ())]:
        matrix = matrix.select(np.delete(np.arange(matrix.values.shape[1]), replaced))
    return Table(matrix.extend(np.hstack(columns)), structure=table.structure)
