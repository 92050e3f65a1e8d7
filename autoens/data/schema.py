"""The meaning of every column of a table: decided once, stored, and replayed on new rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.frames import are_positions, as_frame, counted, listing, locate, place
from autoens.data.inference import infer_columns, infer_feature
from autoens.data.levels import spell
from autoens.data.limits import check_shape
from autoens.data.matrix import Matrix
from autoens.data.stored import dump, restore
from autoens.errors import DataError, ModelError

Types = Mapping[Any, str] | None

SET_ASIDE = "target or validation"
SPLITS = "splits the rows"
REASONS = {"dropped": "listed in data.drop", "empty": "no values", "id": "id"}


class Encoded(NamedTuple):
    matrix: Matrix
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def infer(
        cls,
        table: Any,
        *,
        aside: Sequence[object] = (),
        ids: Sequence[object] = (),
        drop: Sequence[object] = (),
        keep: Sequence[object] = (),
        splits: Sequence[object] = (),
        types: Types = None,
        missing: Sequence[object] = (),
    ) -> "Schema":
        """Columns in `aside` (the target, weights) get a type but are not features.

        Those in `splits` (groups, folds) get neither. One in `keep` is a feature even if it is an id.
        """
        frame = as_frame(table)
        columns = declare_columns(frame, types, missing)
        set_aside = set(locate(aside, frame.columns))
        kept = set(locate(keep, frame.columns, "data.keep"))
        splitting = set(locate(splits, frame.columns)) - set_aside - kept
        for at in set(locate(ids, frame.columns, "data.id")) - set_aside - kept | splitting:
            columns[at] = replace(columns[at], role="id")
        for at in set(locate(drop, frame.columns, "data.drop")) - set_aside:
            columns[at] = replace(columns[at], role="dropped")

        found = infer_columns([(column, frame.iloc[:, at]) for at, column in enumerate(columns)])
        for at in kept:
            if found[at].column.role == "id":
                found[at] = infer_feature(found[at].column, Cells(frame.iloc[:, at]))
        notes = [note for inferred in found for note in inferred.notes]
        for at, (column, *_) in enumerate(found):
            reason = SET_ASIDE if at in set_aside else REASONS.get(column.role, "")
            columns[at] = replace(column, left_out=SPLITS if at in splitting else reason)
        for reason in (*REASONS.values(), SPLITS):
            if names := [column.name for column in columns if column.left_out == reason]:
                notes.append(left_out_note(names, reason))
        if all(column.left_out for column in columns):
            raise DataError(" ".join(["No column is left to learn from.", *notes, "See data.types."]))
        return cls(tuple(columns), tuple(notes))

    def without(self, reasons: Mapping[str, str]) -> "Schema":
        """This schema with further columns left out, each for its reason."""
        columns = (replace(each, left_out=reasons.get(each.name, each.left_out)) for each in self.columns)
        return replace(self, columns=tuple(columns))

    def __getitem__(self, name: object) -> Column:
        return self.columns[locate([name], self.names)[0]]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def features(self) -> tuple[Column, ...]:
        """The columns of the encoded matrix, in order."""
        return tuple(column for column in self.columns if not column.left_out)

    @cached_property
    def categorical(self) -> np.ndarray:
        """Marks the features that hold codes, from 0 to `len(levels) - 1`."""
        return np.array([column.role == "category" for column in self.features])

    @cached_property
    def positional(self) -> bool:
        """Whether the columns had no names: they came from an array or from a file with no header."""
        return are_positions(self.names)

    def names_by_position(self, width: int) -> list[str]:
        """The names for unnamed columns: all that were fitted, or all but those set aside."""
        inputs = [column.name for column in self.columns if column.left_out != SET_ASIDE]
        if width not in (len(self.columns), len(inputs)):
            raise DataError(
                f"The table has {counted(width, 'column')} to match by position; "
                f"the model expects {len(inputs)}: {listing(inputs)}."
            )
        return inputs if width == len(inputs) else list(self.names)

    def encode(self, table: Any, *, types: Types = None, missing: Sequence[object] = ()) -> Encoded:
        """The features as finite floats or NaN. `types` and `missing` describe this table's spelling."""
        frame, notes = as_frame(table), list[str]()
        features = self._respelled(types, missing) if types or missing else self.features
        names = frame.columns.tolist()
        if are_positions(names) or (self.positional and not any(str(name).isdigit() for name in names)):
            names = self.names_by_position(len(names))
        positions = locate([column.name for column in features], names)

        matrix = np.empty((len(frame), len(features)), order="F")
        series = [values for _, values in frame.items()]
        texts = {}
        for at, (column, position) in enumerate(zip(features, positions, strict=True)):
            cells = Cells(series[position])
            if column.role == "text":
                texts[at] = column.texts(cells)
                matrix[:, at] = [len(text) or np.nan for text in texts[at]]
            else:
                matrix[:, at] = column.encode(cells, notes)
        infinite = np.isinf(matrix)
        for at in np.flatnonzero(infinite.any(axis=0)).tolist():
            where = place(frame.index, infinite[:, at])
            notes.append(f"Column {features[at].name!r} is infinite on {where}, which counts as blank.")
        matrix[infinite] = np.nan
        dates = tuple(at for at, column in enumerate(features) if column.role == "date")
        return Encoded(Matrix(matrix, self.categorical, dates, texts), tuple(notes))

    def values(self, table: Any, name: object) -> np.ndarray:
        """One column as floats, be it a feature or not. Ids and text become codes of equal cells."""
        frame, column = as_frame(table), self[name]
        cells = Cells(frame.iloc[:, locate([column.name], frame.columns)[0]])
        if column.role in (*REASONS, "text"):
            return cells.spread(pd.factorize(np.array(cells.values, dtype=object))[0])
        return column.encode(cells, [])

    def weights(self, table: Any, name: object) -> np.ndarray:
        """One column as row weights."""
        frame, weights = as_frame(table), self.values(table, name)
        if self[name].role != "number":
            raise DataError(f"The weights in column {name!r} (data.weight) must be numbers.")
        if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
            where = place(frame.index, wrong)
            raise DataError(f"The weight in column {name!r} is negative, infinite or blank on {where}.")
        if not weights.any():
            raise DataError(f"The weights in column {name!r} (data.weight) are all zero.")
        return weights

    def to_json(self) -> dict[str, Any]:
        return dump(self)

    @classmethod
    def from_json(cls, stored: Any) -> "Schema":
        schema = restore(cls, stored)
        if len(set(schema.names)) < len(schema.names) or not schema.features:
            raise ModelError("The stored schema is damaged: it has a column twice, or no feature.")
        for column in schema.features:
            if column.role in REASONS or (column.role == "category") != bool(column.levels):
                raise ModelError(f"The stored schema is damaged at column {column.name!r}.")
        return schema

    def _respelled(self, types: Types, missing: Sequence[object]) -> tuple[Column, ...]:
        columns = _amend(self.columns, types, missing)
        for fitted, column in zip(self.columns, columns, strict=True):
            if column.role != fitted.role and not fitted.left_out:
                raise DataError(
                    f"data.types cannot change column {column.name!r}: it was fitted as {fitted.role}."
                )
        return tuple(column for column in columns if not column.left_out)


def left_out_note(names: Sequence[str], reason: str) -> str:
    return f"Left out {counted(len(names), 'column')} ({reason}): {listing(names, 10)}."


def declare_columns(frame: pd.DataFrame, types: Types, missing: Sequence[object]) -> list[Column]:
    """The frame's columns with only what the user has said of them."""
    check_shape("The table", *frame.shape)
    locate(frame.columns, frame.columns)  # refuses a name that is used twice
    return _amend([Column(str(name), "empty") for name in frame.columns], types, missing)


def _amend(columns: Iterable[Column], types: Types, missing: Sequence[object]) -> list[Column]:
    blanks = tuple(map(spell, [missing] if np.isscalar(missing) else missing))
    amended = [replace(column, missing=column.missing + blanks) for column in columns]
    for name, type_name in (types or {}).items():
        (at,) = locate([name], [column.name for column in amended], "data.types")
        amended[at] = amended[at].declared(type_name)
    return amended
