"""What the commands that use a saved model share: opening it, and running a file through it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from autoens.automl.rules import class_code, given_rule
from autoens.automl.tables import read
from autoens.cli.display import Display
from autoens.config.data import DataSettings
from autoens.config.settings import Settings
from autoens.data import RawTable, Schema, read_chunks
from autoens.errors import ConfigError, ModelError
from autoens.features import Table
from autoens.model import Model
from autoens.model.drift import Watch
from autoens.tracking.fetching import open_address


def open_model(settings: Settings) -> Model:
    """The model that `model=` names, with any ids, threshold, costs or coverage that the settings give."""
    if settings.model is None or settings.data.path is None:
        raise ConfigError(f"command={settings.command} needs model=RUN/model and data.path=new.csv.")
    model = open_address(settings.model, settings.tracking.uri, settings.trust)
    if not isinstance(model, Model):
        raise ModelError(f"{settings.model} holds a {type(model).__name__}; use it from Python, with load.")
    rule, coverage = given_rule(settings.decision, model.target), settings.decision.coverage
    if model.intervals and coverage:
        model = replace(model, intervals=replace(model.intervals, coverage=coverage))
    return replace(model, ids=settings.data.id or model.ids, rule=rule or model.rule, n_jobs=settings.n_jobs)


def checked_output(settings: Settings) -> Path:
    if settings.output is None:
        raise ConfigError(f"command={settings.command} needs output=scored.csv.")
    output = Path(settings.output).expanduser()
    if output.resolve() == Path(str(settings.data.path)).expanduser().resolve():
        raise ConfigError(f"output={output} would overwrite the table that it scores.")
    return output


def _chunks(data: DataSettings, schema: Schema) -> Iterator[RawTable]:
    path = str(data.path)
    return iter([read(path, data)]) if path.startswith("sklearn:") else read_chunks(path, schema, data.header)


def _refuse_other_training(model: Model, settings: Settings) -> None:
    """Were these ignored, a threshold or a score would silently mean something else than the user thinks."""
    target, positive = model.target, settings.data.positive
    if positive is not None and class_code("data.positive", positive, target) != target.positive:
        raise ConfigError(
            f"data.positive is {positive!r}, unlike the model's. Only command=refit changes it."
        )
    if model.calibration and not settings.decision.calibrate:
        raise ConfigError("The model is calibrated. Only command=refit can take decision.calibrate=false.")


class Scoring:
    """One pass over `data.path`, a chunk at a time. Its notes and alarms are whole once the pass is."""

    def __init__(self, model: Model, settings: Settings) -> None:
        _refuse_other_training(model, settings)
        self._model, self._settings = model, settings
        self._watch = Watch(model.schema, model.profile)
        self._notes: dict[str, str] = {}
        self.rows = 0

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Each chunk's cells, and its predictions."""
        return ((table.source, self._model.predict_in_parallel(table)) for table in self.tables())

    def tables(self) -> Iterator[Table]:
        data, schema, watch = self._settings.data, self._model.schema, self._watch
        for raw in _chunks(data, schema):
            matrix, notes = schema.encode(
                raw.frame, types=data.types, missing=data.missing, unseen=watch.unseen
            )
            for note in (*raw.notes, *notes):  # later chunks would repeat it with other lines
                self._notes.setdefault(re.split(" on (?:line|row)", note)[0], note)
            watch.add(matrix.values)
            self.rows += len(matrix)
            yield Table(matrix, raw.frame)

    def tell(self, display: Display) -> None:
        intervals = self._model.intervals
        shortfall = intervals.shortfall(intervals.coverage) if intervals else ""
        for note in filter(None, [*self._notes.values(), *self._watch.counts(), shortfall]):
            display.say(note)
        for alarm in self.alarms():
            display.warn(alarm)

    def alarms(self) -> list[str]:
        return self._watch.alarms()
