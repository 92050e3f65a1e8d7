"""The meaning of every column of a table: decided once, stored, and replayed on new rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.frames import NAMELESS, are_positions, as_frame, locate, select
from autoens.data.inference import infer_columns, infer_feature
from autoens.data.lazy import LargeFrame, map_columns
from autoens.data.levels import spell
from autoens.data.limits import check_shape
from autoens.data.matrix import Matrix
from autoens.data.records import dump, restore
from autoens.data.spilled import Spilled
from autoens.data.text import tidy
from autoens.data.wording import counted, listing, place
from autoens.errors import DataError, ModelError

Types = Mapping[Any, str] | None

_FEW_ROWS = 16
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

        found = infer_columns(columns, frame)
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

    def positions(self, frame: pd.DataFrame) -> list[int]:
        """Each feature's column in the frame."""
        names = [frame.columns.name, *frame.columns.tolist()]
        last_names, positions = self._last_match[0]
        if names != last_names:
            found = self.names_by_position(frame.shape[1]) if self._goes_by_position(frame) else frame.columns
            positions = locate([column.name for column in self.features], found)
            self._last_match[0] = names, positions
        return positions

    def _goes_by_position(self, frame: pd.DataFrame) -> bool:
        """Columns 0, 1, 2 are names all the same for a model that learned from columns 2, 0, 1."""
        names = list(map(str, frame.columns))
        if self.positional:
            return are_positions(names) or not any(map(str.isdigit, names))
        has_ours = frame.columns.name != NAMELESS and {column.name for column in self.features} <= set(names)
        return are_positions(names) and not has_ours

    @cached_property
    def _last_match(self) -> list[tuple[list[object] | None, list[int]]]:
        """A server sends the same columns every time."""
        return [(None, [])]

    @cached_property
    def _dates(self) -> tuple[int, ...]:
        return tuple(at for at, column in enumerate(self.features) if column.role == "date")

    def encode(
        self,
        table: Any,
        *,
        types: Types = None,
        missing: Sequence[object] = (),
        unseen: dict[str, Counter[str]] | None = None,
    ) -> Encoded:
        """The features as finite floats or NaN. `types` and `missing` describe this table's spelling.

        Levels that training did not have get a note, or else are counted by column in `unseen`.
        """
        frame, notes, texts = as_frame(table), list[str](), {}
        features = self.respelled(types, missing).features
        if isinstance(frame, LargeFrame):
            return self._encode_large(features, frame)
        # Whole-column calls cost some 50 microseconds each, which a few rows cannot repay.
        few = len(frame) <= _FEW_ROWS and features is self.features
        objects = frame.to_numpy(dtype=object).T.tolist() if few else None
        matrix = np.empty((len(frame), len(features)), order="F")
        for at, (column, position) in enumerate(zip(features, self.positions(frame), strict=True)):
            if column.role == "text":
                if objects and all(isinstance(cell, str) for cell in objects[position]):
                    texts[at] = np.array(
                        [column.text(tidy(cell)) for cell in objects[position]], dtype=object
                    )
                else:
                    texts[at] = column.texts(Cells(frame.iloc[:, position]))
                matrix[:, at] = _lengths(texts[at])
            elif objects and None not in (values := list(map(column.encode_cell, objects[position]))):
                matrix[:, at] = values
            else:
                matrix[:, at] = _encode_column(column, frame.iloc[:, position], notes, unseen)
        return Encoded(Matrix(matrix, self.categorical, self._dates, texts), tuple(notes))

    def _encode_large(self, features: Sequence[Column], frame: LargeFrame) -> Encoded:
        """Each column goes to disk as soon as it is encoded."""
        positions, texts, notes = self.positions(frame), {}, [list[str]() for _ in features]

        def encode(at: int) -> np.ndarray:
            column, cells = features[at], frame.iloc[:, positions[at]]
            if column.role != "text":
                return _encode_column(column, cells, notes[at], None)
            texts[at] = column.texts(Cells(cells))
            return np.array(_lengths(texts[at]), float)

        values = cast(np.ndarray, Spilled.of(map_columns(encode, range(len(features)))))
        matrix = Matrix(values, self.categorical, self._dates, dict(sorted(texts.items())))
        return Encoded(matrix, tuple(chain.from_iterable(notes)))

    def weights(self, table: Any, name: object, unused: np.ndarray | bool = False) -> np.ndarray:
        """One column as row weights. Rows that are `unused` need none."""
        if self[name].role != "number":
            raise DataError(f"The weights in column {name!r} (data.weight) must be numbers.")
        frame = select(table, [self[name].name])
        weights = self[name].encode(Cells(frame.iloc[:, 0]), [])
        weights = np.where(unused, 1.0, weights)
        if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
            where = place(frame.index, wrong)
            raise DataError(f"The weight in column {name!r} is negative, infinite or blank on {where}.")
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

    def respelled(self, types: Types, missing: Sequence[object]) -> "Schema":
        """For a table that is spelled unlike the one that was fitted."""
        if not (types or missing):
            return self
        columns = _amend(self.columns, types, missing)
        for fitted, column in zip(self.columns, columns, strict=True):
            if column.role != fitted.role and not fitted.left_out:
                raise DataError(
                    f"data.types cannot change column {column.name!r}: it was fitted as {fitted.role}."
                )
        return replace(self, columns=tuple(columns))

    def plain_cells(self, frame: pd.DataFrame, matrix: Matrix) -> pd.DataFrame:
        """The frame as a member that reads cells needs it, which is not told how this table is spelled."""
        plain = frame.copy(deep=False)
        for column, at, values in zip(self.features, self.positions(frame), matrix.values.T, strict=True):
            if column.role == "number":
                plain.isetitem(at, values)
            elif column.role == "date":
                plain.isetitem(at, column.moments(values))
            else:
                plain.isetitem(at, column.blanked(frame.iloc[:, at]))
        return plain


def _lengths(texts: np.ndarray) -> list[float]:
    return [len(text) or np.nan for text in texts]


def _encode_column(
    column: Column, series: pd.Series, notes: list[str], unseen: dict[str, Counter[str]] | None
) -> np.ndarray:
    new = Counter[str]()
    values = column.encode(Cells(series), notes, None if unseen is None else new)
    if new and unseen is not None:
        unseen.setdefault(column.name, Counter()).update(new)
    if (infinite := np.isinf(values)).any():
        notes.append(
            f"Column {column.name!r} is infinite on {place(series.index, infinite)}, which counts as blank."
        )
        return np.where(infinite, np.nan, values)
    return values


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
