"""The column to predict: its task, its classes, and the way from labels to numbers and back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, cast, get_args

import numpy as np
import pandas as pd

from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.frames import as_series
from autoens.data.inference import Inferred, infer_column, is_whole
from autoens.data.levels import LevelIndex, spell
from autoens.data.limits import check_limit, check_shape
from autoens.data.records import dump, restore
from autoens.data.spellings import read_boolean
from autoens.data.text import tidy
from autoens.data.wording import counted, listing, place
from autoens.errors import DataError, ModelError, did_you_mean

Task = Literal["binary", "multiclass", "regression"]
Label = str | int | float | bool

FEW_CLASSES = 10
AMOUNT_NAME = re.compile(r"(^|[\W_])(n|num|counts?|qty|quantity|amount|price|total|days|years|age)($|[\W_])")


@dataclass(frozen=True)
class Target:
    column: Column
    task: Task
    classes: tuple[Label, ...] = ()  # sorted
    positive: int | None = None  # an index into `classes`, for a binary task
    notes: tuple[str, ...] = ()

    @classmethod
    def infer(
        cls,
        values: Any,
        task: str = "auto",
        positive: object = None,
        *,
        column: Column | None = None,
        missing: Sequence[object] = (),
    ) -> "Target":
        """`task` may also be "classification". A schema's `column` says how a file's cells are spelled.

        Without it the values come from Python, and class labels keep their type: "1" stays text.
        Those in `missing` then count as blank.
        """
        if task not in (tasks := ("auto", "classification", *get_args(Task))):
            raise DataError(f"task must be one of {', '.join(tasks)}, not {task!r}.")
        cells = Cells(as_series(values))
        check_shape("The target", len(cells.series), 1)
        found = _read(cells, task, column, tuple(map(spell, missing)))
        numbers, name = np.asarray(found.values), found.column.name
        if (infinite := np.isinf(numbers)).any():
            raise DataError(f"The target {name!r} is infinite on {place(cells.series.index, infinite)}.")
        blank = np.isnan(numbers)
        distinct, counts = np.unique(numbers[~blank], return_counts=True)
        if len(distinct) < 2 and (task != "regression" or not len(distinct)):
            only = f"only one class, {listing(cells.series[~blank][:1])}" if len(distinct) else "no values"
            raise DataError(f"The target {name!r} has {only}; there is nothing to learn.")

        notes = list(found.notes)
        if blank.any():
            where = place(cells.series.index, blank)
            notes.append(f"Left out {counted(blank.sum(), 'row')} with a blank target: {where}.")
        if found.column.role == "number":
            if task == "classification" and len(distinct) > 2 and not is_whole(distinct):
                raise DataError(f"Unknown label type: the target {name!r} is continuous. Use a regressor.")
            if task == "regression" or (task == "auto" and _are_amounts(name, distinct, counts)):
                notes += _sentinels(name, distinct, counts)
                return cls(found.column, "regression", (), _positive(name, (), counts, positive), (*notes,))
            if column is None and isinstance(cells.values[0], str):
                return cls.infer(values, "classification", positive, missing=missing)

        check_limit(f"The target {name!r}", len(distinct), "classes", " For amounts, set task=regression.")
        labels = _labels(found.column, cells, distinct, verbatim=column is None)
        if task == "binary" and len(labels) > 2:
            raise DataError(
                f"task=binary needs two classes, but the target {name!r} has {listing(labels, 5)}."
            )
        order = sorted(range(len(labels)), key=labels.__getitem__)
        classes = tuple(labels[at] for at in order)
        binary = len(classes) == 2 and task != "multiclass"
        index = _positive(name, classes if binary else (), counts[order], positive)
        return cls(found.column, "binary" if binary else "multiclass", classes, index, tuple(notes))

    @property
    def name(self) -> str:
        return self.column.name

    def spelled_as(self, expected: Sequence[Label]) -> "Target":
        """With each class as `expected` spells it, and a note on those that are absent or new."""
        if not (expected and self.classes):
            return self
        codes = LevelIndex([spell(label) for label in expected]).codes(self.classes)
        pairs = list(zip(self.classes, codes, strict=True))
        labels = [label if np.isnan(code) else expected[int(code)] for label, code in pairs]
        if len(set(labels)) < len(labels) or len(set(map(type, labels))) > 1:
            labels = list(self.classes)
        changes = {
            "lacks": [label for at, label in enumerate(expected) if at not in codes],
            "also has": [label for label, code in pairs if np.isnan(code)],
        }
        notes = [
            f"The target {verb} {listing(each)} (data.classes)." for verb, each in changes.items() if each
        ]
        classes = tuple(sorted(labels))
        positive = None if self.positive is None else classes.index(labels[self.positive])
        return replace(self, classes=classes, positive=positive, notes=(*self.notes, *notes))

    def encode(self, values: Any) -> np.ndarray:
        """Amounts, or indices into `classes`, as floats; NaN where the target is blank."""
        cells = Cells(as_series(values))
        if self.task == "regression":
            amounts = self.column.encode(cells, [])
            if (infinite := np.isinf(amounts)).any():
                raise DataError(
                    f"The target {self.name!r} is infinite on {place(cells.series.index, infinite)}."
                )
            return amounts
        indices = self._class_indices(cells.values)
        if (unknown := self.column.unread(cells, indices[np.newaxis])).any():
            raise DataError(
                f"The target {self.name!r} has {cells.cite(unknown)}, but its classes are "
                f"{listing(self.classes, 5)}. To leave such rows out, list the value in data.missing."
            )
        return cells.spread(indices)

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        """The labels of class indices, in the type that they came in; amounts stay as they are."""
        if self.task == "regression":
            return np.asarray(encoded, dtype=float)
        labels = np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)
        return labels[np.asarray(encoded, dtype=np.intp)]

    def require_at_least(self, values: Any, bound: float, setting: str) -> None:
        """Refuses amounts for which a setting, such as a log metric, is not defined."""
        series = as_series(values)
        if (low := self.encode(series) < bound).any():
            where = place(series.index, low)
            raise DataError(
                f"{setting} needs a target of at least {bound:g}, but {self.name!r} is less on {where}."
            )

    def to_json(self) -> dict[str, Any]:
        return dump(self)

    @classmethod
    def from_json(cls, stored: Any) -> "Target":
        target = restore(cls, stored)
        count = len(set(target.classes))
        fits = {"regression": count == 0, "binary": count == 2, "multiclass": count >= 2}[target.task]
        positives = (0, 1) if target.task == "binary" else (None,)
        if not fits or count < len(target.classes) or target.positive not in positives:
            raise ModelError(f"The stored target is damaged: its classes do not fit a {target.task} task.")
        return target

    def _class_indices(self, values: list[object]) -> np.ndarray:
        # Matching goes through the levels, so that a rare spelling joins the class that it joined at fit.
        names = [tidy(spell(label)) for label in self.classes]
        levels = self.column.levels or names
        codes = LevelIndex(levels).codes(values)
        codes[[self.column.is_missing(value) for value in values]] = np.nan
        return np.append(LevelIndex(names).codes(levels), np.nan)[np.fmax(codes, -1).astype(int)]


def _read(cells: Cells, task: str, given: Column | None, missing: tuple[str, ...]) -> Inferred:
    """The target as numbers if it holds them, else as a category."""
    series = cells.series
    column = given or Column("target" if series.name is None else str(series.name), "empty", missing=missing)
    if given is None and task in ("auto", "regression"):
        column = infer_column(column, cells).column
    numeric = pd.api.types.infer_dtype(series) in ("integer", "floating", "mixed-integer-float", "complex")
    if task != "regression" and _are_long_codes(cells):
        column = replace(column, role="category")
    if task == "regression" or (column.role != "category" and numeric) or column.role == "number":
        return infer_column(replace(column, role="number", levels=()), cells)
    if task == "auto" and column.role in ("date", "time", "id", "text"):
        raise DataError(
            f"The target {column.name!r} holds {column.role} values, such as {listing(cells.values[:1])}, "
            "not classes or amounts. Check data.target, or set task."
        )
    found = infer_column(replace(column, role="category"), cells)
    if found.values is None:
        raise DataError(f"The target {column.name!r} has no values; there is nothing to learn.")
    # The schema has told of the spellings that it merged.
    return found._replace(notes=()) if given and given.role == "category" else found


def _are_long_codes(cells: Cells) -> bool:
    """A few whole numbers that a float would round."""
    if cells.series.dtype.kind not in "iu" or len(cells.head) > FEW_CLASSES:
        return False
    return any(abs(cast(int, value)) > 2**53 for value in cells.head)


def _labels(column: Column, cells: Cells, distinct: np.ndarray, verbatim: bool) -> list[Any]:
    """The label of each distinct value in the type that it came in, and with its padding if `verbatim`."""
    if column.role == "number":
        as_float = cells.series.dtype.kind == "f" or not is_whole(distinct)
        return [float(value) if as_float else int(value) for value in distinct]
    if not verbatim and set(column.levels) == {"True", "False"}:  # as Python writes booleans to a file
        return [level == "True" for level in column.levels]
    rarest_first = cells.series.value_counts(ascending=True).index if verbatim else cells.values
    originals = {tidy(spell(value)): np.asarray(value).item() for value in rarest_first}
    labels = [originals[level] for level in column.levels]
    kinds = set(map(type, labels))
    return labels if len(kinds) == 1 and kinds <= set(get_args(Label)) else list(column.levels)


def _are_amounts(name: str, distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Two values are classes. So are a few whole numbers that repeat and are numbered as labels are."""
    if len(distinct) == 2:
        return False
    if not is_whole(distinct) or counts.mean() < 3 or AMOUNT_NAME.search(name.lower()):
        return True
    numbered = distinct[0] in (0, 1) and distinct[-1] <= len(distinct) + 1
    balanced = len(distinct) <= 3 * FEW_CLASSES and 2 * counts.min() >= counts.max()
    return not (len(distinct) <= 4 or (numbered and (len(distinct) <= FEW_CLASSES or balanced)))


def _positive(name: str, classes: tuple[Label, ...], counts: np.ndarray, named: object) -> int | None:
    """Of two classes: the one that was named; else 1, true or yes; else the rarer one."""
    if not classes:
        if named is not None:
            raise DataError(f"data.positive is {named!r}, but the target {name!r} is not binary.")
        return None
    if named is not None:
        (index,) = LevelIndex([spell(label) for label in classes]).codes([named])
        if np.isnan(index):
            hint = did_you_mean(named, classes)
            raise DataError(f"data.positive is {named!r}, but the classes are {listing(classes)}.{hint}")
        return int(index)
    truth = [read_boolean(label) == 1 for label in classes]
    return truth.index(True) if any(truth) else int(counts[1] <= counts[0])


def _sentinels(name: str, distinct: np.ndarray, counts: np.ndarray) -> list[str]:
    """Notes on an extreme value that repeats and lies far from all others, as -200 or 9999 do."""
    notes = []
    for end, rest in ((0, distinct[1:]), (-1, distinct[:-1])) if len(distinct) > FEW_CLASSES else ():
        value, gap = distinct[end], np.abs(rest - distinct[end]).min()
        apart = gap > np.ptp(np.quantile(rest, [0.05, 0.95])) or (value <= -1 and rest[0] >= 0 and gap > 1)
        if apart and value != 0 and counts[end] >= 3:
            notes.append(
                f"The target {name!r} is {spell(value)} in {counted(counts[end], 'row')}, far from its other "
                f"values. If that stands for a blank, set data.missing=[{spell(value)}]."
            )
    return notes
