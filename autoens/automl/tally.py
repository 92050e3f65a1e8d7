"""Encode a table a part at a time, and keep what there is to say of all its parts."""

import re
from collections.abc import Sequence

from autoens.data import RawTable, Schema
from autoens.data.schema import Types
from autoens.features import Table
from autoens.model.drift import Profile, Watch


class Tally:
    """`types` and `missing` describe this table's spelling, where it is unlike the schema's."""

    def __init__(
        self, schema: Schema, trained: Profile, types: Types = None, missing: Sequence[object] = ()
    ) -> None:
        self._schema, self._types, self._missing = schema, types, missing
        self._notes: dict[str, str] = {}
        self.watch, self.rows = Watch(schema, trained), 0

    def encode(self, raw: RawTable) -> Table:
        matrix, notes = self._schema.encode(
            raw.frame, types=self._types, missing=self._missing, unseen=self.watch.unseen
        )
        for note in (*raw.notes, *notes):  # later parts would repeat it with other lines
            self._notes.setdefault(re.split(" on (?:line|row)", note)[0], note)
        self.watch.add(matrix.values)
        self.rows += len(matrix)
        respelled = self._schema.respelled(self._types, self._missing)
        return Table(
            matrix, raw.frame if respelled is self._schema else respelled.plain_cells(raw.frame, matrix)
        )

    def merge(self, later: "Tally") -> None:
        self._notes |= {topic: note for topic, note in later._notes.items() if topic not in self._notes}
        self.watch.merge(later.watch)
        self.rows += later.rows

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())
