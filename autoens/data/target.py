"""The column to predict: its task, its classes, and the way from labels to numbers and back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.frames import as_series, counted, listing, place
from autoens.data.inference import Inferred, infer_column
from autoens.data.levels import LevelIndex, spell
from autoens.data.limits import check_limit, check_shape
from autoens.data.spellings import read_boolean
from autoens.data.stored import dump, restore
from autoens.errors import DataError, ModelError, did_you_mean

Task = Literal["binary", "multiclass", "regression"]
Label = str | int | float | bool

FEW_CLASSES = 10


@dataclass(frozen=True)
class Target:
    column: Column
    task: Task
    classes: tuple[Label, ...] = ()  # sorted
    positive: int | None = None  # an index into `classes`, for a binary task
    notes: tuple[str, ...] = ()

    @classmethod
    def infer(
        cls, values: Any, task: str = "auto", positive: object = None, *, column: Column | None = None
    ) -> "Target":
        """`task` may also be "classification". A schema's `column` says how a file's cells are spelled.

        Without it the values come from Python, and class labels keep their type: "1" stays text.
        """
        if task not in (tasks := ("auto", "classification", *get_args(Task))):
            raise DataError(f"task must be one of {', '.join(tasks)}, not {task!r}.")
        cells = Cells(as_series(values))
        check_shape("The target", len(cells.series), 1)
        found = _read(cells, task, column)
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
        if task == "auto" and found.column.role == "number" and _are_amounts(distinct, counts):
            task = "regression"
        if task == "regression":
            if positive is not None:
                raise DataError(f"data.positive needs a binary target, but {name!r} holds amounts.")
            return cls(found.column, "regression", notes=(*notes, *_sentinels(name, distinct, counts)))

        check_limit(f"The target {name!r}", len(distinct), "classes", " For amounts, set task=regression.")
        if task == "binary" and len(distinct) > 2:
            shown = listing(_labels(found, cells, distinct), 5)
            raise DataError(f"task=binary needs two classes, but the target {name!r} has {shown}.")
        labels = _labels(found, cells, distinct)
        order = sorted(range(len(labels)), key=lambda at: labels[at])
        classes = tuple(labels[at] for at in order)
        if len(classes) == 2 and task != "multiclass":
            return cls(
                found.column, "binary", classes, _positive(classes, counts[order], positive), (*notes,)
            )
        if positive is not None:
            raise DataError(f"data.positive needs a binary target, but {name!r} has {len(classes)} classes.")
        return cls(found.column, "multiclass", classes, notes=tuple(notes))

    @property
    def name(self) -> str:
        return self.column.name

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
        if self.column.role == "number" and set(self.classes) != {0, 1}:
            cells = Cells(pd.Series(self.column.encode(cells, []), index=cells.series.index))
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

    def require_above(self, values: Any, bound: float, setting: str) -> None:
        """Refuses amounts for which a setting, such as a log metric, is not defined."""
        series = as_series(values)
        if (low := self.encode(series) <= bound).any():
            where = place(series.index, low)
            raise DataError(f"{setting} needs a target above {bound:g}, but {self.name!r} is not on {where}.")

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

    @cached_property
    def _class_index(self) -> LevelIndex:
        # Where Yes and YES are both classes, `yes` is the commoner of the two, as it was at fit.
        return LevelIndex(self.column.levels or [spell(label) for label in self.classes])

    def _class_indices(self, values: list[object]) -> np.ndarray:
        codes = self._class_index.codes(values)
        codes[[self.column.is_missing(value) for value in values]] = np.nan
        if not self.column.levels:
            return codes
        by_level = LevelIndex([spell(label) for label in self.classes]).codes(self.column.levels)
        return np.append(by_level, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]


def _read(cells: Cells, task: str, given: Column | None) -> Inferred:
    """The target as numbers if it holds them, else as a category."""
    series = cells.series
    column = given or Column("target" if series.name is None else str(series.name), "empty")
    if given is None and task in ("auto", "regression"):
        column = infer_column(column, cells).column
    numeric = pd.api.types.infer_dtype(series) in ("integer", "floating", "mixed-integer-float", "complex")
    if task == "regression" or (column.role != "category" and numeric) or column.role == "number":
        return infer_column(replace(column, role="number", levels=()), cells)
    if task == "auto" and column.role in ("date", "time", "id", "text"):
        raise DataError(
            f"The target {column.name!r} holds {column.role} values, such as {listing(cells.values[:1])}, "
            "not classes or amounts. Check data.target, or set task."
        )
    found = infer_column(replace(column, role="category", missing=column.missing), cells)
    if found.values is None:
        raise DataError(f"The target {column.name!r} has no values; there is nothing to learn.")
    # The schema has told of the spellings that it merged.
    return found._replace(notes=()) if given and given.role == "category" else found


def _labels(found: Inferred, cells: Cells, distinct: np.ndarray) -> list[Any]:
    """The label of each distinct value, in the type that it came in."""
    if found.column.role == "number":
        as_float = cells.series.dtype.kind == "f" or (distinct != np.rint(distinct)).any()
        return [float(value) if as_float else int(value) for value in distinct]
    originals = {spell(value): np.asarray(value).item() for value in cells.values}
    labels = [originals[level] for level in found.column.levels]
    kinds = set(map(type, labels))
    return labels if len(kinds) == 1 and kinds <= set(get_args(Label)) else list(found.column.levels)


def _are_amounts(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Two values are classes. So are a few whole numbers that repeat and run on, as labels do."""
    if len(distinct) == 2:
        return False
    whole = (distinct == np.rint(distinct)).all()
    runs_on = distinct[-1] - distinct[0] < len(distinct) + 2
    return not (whole and runs_on and len(distinct) <= FEW_CLASSES and counts.mean() >= 3)


def _positive(classes: tuple[Label, ...], counts: np.ndarray, named: object) -> int:
    """The class that was named; else 1, true or yes; else the rarer one."""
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
