"""A fitted ensemble: from raw columns to predictions."""

import math
import threading
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from autoens.data import Schema, Target, select
from autoens.data.frames import as_frame
from autoens.ensemble.combine import Combiner
from autoens.ensemble.layers import Layers
from autoens.ensemble.member import Member
from autoens.errors import AutoensError, ConfigError
from autoens.execution import count_workers
from autoens.execution.threads import open_threads
from autoens.features import Table
from autoens.learners.pretrained import Loaded
from autoens.metrics import Estimate, Metric
from autoens.model.background import Background
from autoens.model.calibration import Calibration
from autoens.model.drift import FEWEST_ROWS, Profile, Watch
from autoens.model.intervals import Intervals
from autoens.model.rule import Rule
from autoens.sketch import Sketch
from autoens.storing import Stored

Mapper = Callable[..., Iterable[np.ndarray]]

_CHUNK_ROWS = 4096  # bounds the memory of views and members' predictions
_THREAD_ROWS = 512  # that repay starting a thread


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored):
    schema: Schema
    target: Target
    ids: tuple[str, ...]  # columns that a scored table repeats
    members: tuple[Member, ...]
    combiner: Combiner
    metric: str
    profile: Profile  # of the training rows
    calibration: Calibration | None = None
    rule: Rule = field(default_factory=Rule)
    intervals: Intervals | None = None  # of a regression
    background: Background | None = None
    sketch: Sketch | None = None  # by which a stack knows the rows that this model has seen
    verbatim: tuple[str, ...] = ()  # columns whose text a reader that guesses at numbers would change
    recipe: dict[str, Any] = field(default_factory=dict)  # the settings that a refit repeats
    estimate: tuple[float, float, float] | None = None  # of the metric on new rows, and its interval
    n_jobs: int = -1  # threads for a large batch; not stored, as it is the machine's and not the model's

    @property
    def classes_(self) -> np.ndarray:
        return self._labels.copy()

    @property
    def weights(self) -> dict[str, float]:
        names = [member.candidate.name for member in self.members]
        return dict(zip(names, self.combiner.weights.tolist(), strict=True))

    @property
    def holds_rows(self) -> bool:
        return any(getattr(part, "holds_rows", False) for part in (*self.members, self.combiner))

    def was_fitted_on(self, table: Any) -> bool:
        """Or any pretrained model in it was."""
        rows = table if isinstance(table, Table) else Table(self.schema.encode(table).matrix, table)
        params = (value for member in self.members for value in member.candidate.params.values())
        return (self.sketch is not None and self.sketch.overlaps(rows.matrix.values)) or any(
            value.adopted.was_fitted_on(rows.source) for value in params if isinstance(value, Loaded)
        )

    def predict(self, table: Any) -> np.ndarray:
        """The class that the rule decides on, or the amount, of each row. Columns are matched by name."""
        return self._answer(self._predict_raw(table))

    def predict_proba(self, table: Any) -> np.ndarray:
        """One column for each of `classes_`."""
        if not self.target.classes:
            raise AutoensError(
                f"predict_proba needs classes, but the model predicts amounts of {self.target.name!r}."
            )
        return self._predict_raw(table)

    def predict_interval(self, table: Any, coverage: float | None = None) -> np.ndarray:
        """A lower and an upper bound for each row, between which this share of true amounts will lie."""
        if self.intervals is None:
            raise AutoensError(
                f"predict_interval needs amounts, but the model predicts classes of {self.target.name!r}."
            )
        coverage = self.intervals.coverage if coverage is None else coverage
        if not 0 < coverage < 1:
            raise ConfigError(f"coverage must be above 0 and below 1, such as 0.9; got {coverage!r}.")
        if shortfall := self.intervals.shortfall(coverage):
            warnings.warn(shortfall, stacklevel=2)
        return self.intervals(self._predict_raw(table), coverage)

    def predict_frame(self, table: Any) -> pd.DataFrame:
        """What `command=predict` would write for these rows."""
        frame = as_frame(table)
        return self.tabulate(frame, self._predict_raw(frame))

    def predict_table(self, table: Table, mapper: Mapper = map) -> np.ndarray:
        """Probabilities or amounts for rows that the schema has encoded. `mapper` may be a pool's `map`."""
        if len(table) == 0:
            return np.empty((0, len(self.target.classes)) if self.target.classes else 0)
        if len(table) <= _CHUNK_ROWS:
            return self._predict_chunk(table)
        return self._predict_parts(table, math.ceil(len(table) / _CHUNK_ROWS), mapper)

    def predict_in_parallel(self, table: Table) -> np.ndarray:
        """Likewise, on threads of its own. A caller in another thread has a pool already, and gets none."""
        if len(table) < 2 * _THREAD_ROWS or threading.current_thread() is not threading.main_thread():
            return self.predict_table(table)
        threads = min(count_workers(self.n_jobs), len(table) // _THREAD_ROWS)
        with open_threads(threads) as workers:
            waves = math.ceil(len(table) / threads / _CHUNK_ROWS)
            return self._predict_parts(table, threads * waves, workers.pool.map)

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """Class codes, by the rule; amounts stay as they are."""
        return self.rule(predictions) if self.target.classes else predictions

    def scorable(self, predictions: np.ndarray, metric: Metric) -> np.ndarray:
        """What the metric is to score: for one that judges decisions, certainty of the decided class."""
        return np.eye(predictions.shape[1])[self.decide(predictions)] if metric.decides else predictions

    def tabulate(
        self, table: Any, predictions: np.ndarray, extra: dict[str, np.ndarray] | None = None
    ) -> pd.DataFrame:
        """The ids of `table`, any `extra` columns, `prediction`, and each `proba_<label>` or the bounds."""
        columns = (extra or {}) | {"prediction": self._answer(predictions)}
        columns |= {f"proba_{label}": predictions[:, at] for at, label in enumerate(self.target.classes)}
        if self.intervals:
            columns["lower"], columns["upper"] = self.intervals(predictions).T
        if not self.ids:
            return pd.DataFrame(columns)
        ids = select(table, self.ids).reset_index(drop=True)
        ids = ids.rename(columns=lambda name: f"id_{name}" if name in columns else str(name))
        return pd.concat([ids, pd.DataFrame(columns)], axis=1)

    def with_estimate(self, estimate: Estimate) -> Self:
        return replace(self, estimate=(estimate.value, estimate.low, estimate.high))

    def summary(self) -> dict[str, Any]:
        """What heads `model.json`, for people and other programs. Loading does not read it."""
        layers = self.combiner.layers if isinstance(self.combiner, Layers) else ()
        return {
            "task": self.target.task,
            "target": self.target.name,
            "classes": self.target.classes,
            "metric": self.metric,
            "estimate": self.estimate and self.estimate[0],
            "threshold": self.rule.threshold,
            "rows": self.sketch.n_rows if self.sketch else self.profile.rows,  # the profile may be a sample's
            "holds_rows": self.holds_rows,
            "members": [
                _describe(each) | {"weight": self.weights[each.candidate.name]} for each in self.members
            ],
            "layers": [list(map(_describe, layer)) for layer in layers],
            "columns": list(dict.fromkeys([*self.ids, *(column.name for column in self.schema.features)])),
            "verbatim": self.verbatim,
        }

    def _predict_raw(self, table: Any) -> np.ndarray:
        frame, watch = as_frame(table), Watch(self.schema, self.profile)
        matrix, notes = self.schema.encode(frame, unseen=watch.unseen)
        if len(matrix) >= FEWEST_ROWS:
            watch.add(matrix.values)
        for note in (*notes, *watch.counts(), *watch.alarms()):
            warnings.warn(note, stacklevel=3)
        return self.predict_in_parallel(Table(matrix, frame))

    def _predict_parts(self, table: Table, count: int, mapper: Mapper) -> np.ndarray:
        size = math.ceil(len(table) / count)
        parts = (table[start : start + size] for start in range(0, len(table), size))
        return np.concatenate(list(mapper(self._predict_chunk, parts)))

    def _predict_chunk(self, table: Table) -> np.ndarray:
        combined = self.combiner([member.predict(table) for member in self.members], table)
        return self.calibration(combined) if self.calibration else combined

    def _answer(self, predictions: np.ndarray) -> np.ndarray:
        return self._labels[self.rule(predictions)] if self.target.classes else predictions

    @cached_property
    def _labels(self) -> np.ndarray:
        return self.target.decode(np.arange(len(self.target.classes)))

    def __repr__(self) -> str:
        return f"Model({self.target.task} {self.target.name!r}, members={list(self.weights)})"

    def to_state(self) -> dict[str, Any]:
        state = {name: value for name, value in super().to_state().items() if name != "n_jobs"}
        return state | {"target": self.target.to_json(), "schema": self.schema.to_json()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {name: tuple(each) for name, each in state.items() if isinstance(each, list)}
        parts |= {"target": Target.from_json(state["target"]), "schema": Schema.from_json(state["schema"])}
        return cls(**state | parts)


def _describe(member: Member) -> dict[str, Any]:
    return {"name": member.candidate.name, "kind": member.candidate.kind, "holds_rows": member.holds_rows}
