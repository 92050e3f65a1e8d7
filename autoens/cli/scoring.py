"""What the commands that use a saved model share: opening it, and running a file through it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from autoens.automl.rules import class_code, given_rule
from autoens.automl.tables import read
from autoens.automl.tally import Tally
from autoens.cli.display import Display
from autoens.config.data import DataSettings
from autoens.config.settings import Settings
from autoens.data import RawTable, Schema, read_chunks
from autoens.errors import ConfigError, ModelError
from autoens.extras import require_extra
from autoens.features import Table
from autoens.model import Model
from autoens.partitioned.pieces import ParquetTable, Piece, is_parquet
from autoens.tracking.fetching import open_address

Result = TypeVar("Result")
Digest = Callable[[Table, np.ndarray], Result]  # of a chunk and its predictions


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
    output, table = Path(settings.output).expanduser(), Path(str(settings.data.path)).expanduser().resolve()
    if output.resolve() == table:
        raise ConfigError(f"output={output} would overwrite the table that it scores.")
    if settings.data.path and table in output.resolve().parents:
        raise ConfigError(f"output={output} would become part of the folder that it scores.")
    return output


class Scoring:
    """One pass over `data.path`, a chunk at a time. Its notes and alarms are whole once the pass is."""

    def __init__(self, model: Model, settings: Settings) -> None:
        _refuse_other_training(model, settings)
        self._model, self._settings, self._tally = model, settings, _new_tally(model, settings.data)

    @property
    def rows(self) -> int:
        return self._tally.rows

    def tables(self) -> Iterator[Table]:
        return map(self._tally.encode, _chunks(self._settings, self._model.schema))

    def map(self, digest: Digest[Result]) -> Iterator[Result]:
        """What `digest` makes of each chunk, in order. On a cluster, only that reaches this process."""
        if self._settings.executor.kind == "dask" and is_parquet(self._settings.data.path):
            return self._map_on_cluster(digest)
        return (digest(table, self._model.predict_in_parallel(table)) for table in self.tables())

    def tell(self, display: Display) -> None:
        if self._settings.executor.kind == "dask" and not is_parquet(self._settings.data.path):
            display.say("Scored on this machine, as the cluster reads only Parquet (executor).")
        intervals = self._model.intervals
        shortfall = intervals.shortfall(intervals.coverage) if intervals else ""
        for note in filter(None, [*self._tally.notes, *self._tally.watch.counts(), shortfall]):
            display.say(note)
        for alarm in self.alarms():
            display.warn(alarm)

    def alarms(self) -> list[str]:
        return self._tally.watch.alarms()

    def _map_on_cluster(self, digest: Digest[Result]) -> Iterator[Result]:
        require_extra("dask", "executor=dask")
        from autoens.partitioned.cluster import open_cluster

        data = self._settings.data
        pieces = ParquetTable.open(str(data.path)).pieces
        with open_cluster(self._settings) as cluster:
            for results, tally in cluster.map(partial(_score_piece, self._model, data, digest), pieces):
                self._tally.merge(tally)
                yield from results


def _score_piece(
    model: Model, data: DataSettings, digest: Digest[Result], piece: Piece
) -> tuple[list[Result], Tally]:
    tally = _new_tally(model, data)
    tables = (tally.encode(RawTable(frame, ())) for frame in piece.frames())
    return [digest(table, model.predict_table(table)) for table in tables], tally


def _new_tally(model: Model, data: DataSettings) -> Tally:
    return Tally(model.schema, model.profile, data.types, data.missing)


def _chunks(settings: Settings, schema: Schema) -> Iterator[RawTable]:
    data, path = settings.data, str(settings.data.path)
    if path.startswith("sklearn:"):
        return iter([read(path, data)])
    return read_chunks(path, schema, data.header, labelled=settings.command == "evaluate")


def _refuse_other_training(model: Model, settings: Settings) -> None:
    """Were these ignored, a threshold or a score would silently mean something else than the user thinks."""
    target, positive = model.target, settings.data.positive
    if positive is not None and class_code("data.positive", positive, target) != target.positive:
        raise ConfigError(
            f"data.positive is {positive!r}, unlike the model's. Only command=refit changes it."
        )
    if model.calibration and not settings.decision.calibrate:
        raise ConfigError("The model is calibrated. Only command=refit can take decision.calibrate=false.")
