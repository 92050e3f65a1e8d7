"""A fitted ensemble: from raw columns to predictions."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from autoens.data import Schema, Target, select
from autoens.ensemble.combine import Combiner
from autoens.ensemble.member import Member
from autoens.errors import AutoensError
from autoens.features import Table
from autoens.storing import Stored

_CHUNK_ROWS = 4096  # bounds the memory of views and members' predictions


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored):
    schema: Schema
    target: Target
    ids: tuple[str, ...]  # columns that a scored table repeats
    members: tuple[Member, ...]
    combiner: Combiner

    @property
    def classes_(self) -> np.ndarray:
        return self.target.decode(np.arange(len(self.target.classes)))

    @property
    def weights(self) -> dict[str, float]:
        names = [member.candidate.name for member in self.members]
        return dict(zip(names, self.combiner.weights.tolist(), strict=True))

    def predict(self, table: Any) -> np.ndarray:
        """The likeliest class, or the amount, of each row. Columns are matched by name."""
        return self._decide(self._predict_raw(table))

    def predict_proba(self, table: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        if not self.target.classes:
            raise AutoensError(
                f"predict_proba needs classes, but the model predicts amounts of {self.target.name!r}."
            )
        return self._predict_raw(table)

    def predict_table(self, table: Table, mapper: Callable[..., Iterable[np.ndarray]] = map) -> np.ndarray:
        """Probabilities or amounts for rows that the schema has encoded. `mapper` may be a pool's `map`."""
        if len(table) == 0:
            return np.empty((0, len(self.target.classes)) if self.target.classes else 0)
        if len(table) <= _CHUNK_ROWS:
            return self._predict_chunk(table)
        chunks = (table[start : start + _CHUNK_ROWS] for start in range(0, len(table), _CHUNK_ROWS))
        return np.concatenate(list(mapper(self._predict_chunk, chunks)))

    def tabulate(
        self, table: pd.DataFrame, predictions: np.ndarray, extra: dict[str, np.ndarray] | None = None
    ) -> pd.DataFrame:
        """The id columns of `table`, any `extra` columns, `prediction`, and each `proba_<label>`."""
        columns = (extra or {}) | {"prediction": self._decide(predictions)}
        columns |= {f"proba_{label}": predictions[:, at] for at, label in enumerate(self.target.classes)}
        ids = select(table, self.ids).reset_index(drop=True)
        ids = ids.rename(columns=lambda name: f"id_{name}" if name in columns else str(name))
        return pd.concat([ids, pd.DataFrame(columns)], axis=1)

    def _predict_raw(self, table: Any) -> np.ndarray:
        matrix, notes = self.schema.encode(table)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return self.predict_table(Table(matrix, table))

    def _predict_chunk(self, table: Table) -> np.ndarray:
        return self.combiner([member.predict(table) for member in self.members], table)

    def _decide(self, predictions: np.ndarray) -> np.ndarray:
        return self.target.decode(predictions.argmax(axis=1) if self.target.classes else predictions)

    def __repr__(self) -> str:
        return f"Model({self.target.task} {self.target.name!r}, members={list(self.weights)})"

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"target": self.target.to_json(), "schema": self.schema.to_json()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            **state
            | {"target": Target.from_json(state["target"]), "schema": Schema.from_json(state["schema"])}
        )
