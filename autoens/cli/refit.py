"""`command=refit`: train a saved model's recipe on new rows, with no search."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from autoens.automl.recipe import recipe_of
from autoens.automl.refitting import refit_settings
from autoens.automl.tables import read
from autoens.cli.fit import fit
from autoens.cli.invocation import key_of
from autoens.cli.job import Job
from autoens.cli.scoring import open_model
from autoens.config.parse import compose
from autoens.config.settings import Settings
from autoens.extras import require_extra
from autoens.model import Model
from autoens.partitioned.pieces import ParquetTable, is_parquet
from autoens.tracking import Tracker


def refit(job: Job, tracker: Tracker | None) -> None:
    model = open_model(job.settings)
    typed = set(map(key_of, job.invocation.overrides))
    settings = refit_settings(model, _table(job.settings, model), job.settings, compose([]), typed)
    config = _as_written(settings, job.config)
    if tracker:
        tracker.config = config
    fit(replace(job, settings=replace(settings, command="fit", model=None), config=config), tracker)


def _table(settings: Settings, model: Model) -> pd.DataFrame:
    """As the fit will find it. A first chunk may have other columns, such as a nameless and empty one."""
    path = str(settings.data.path)
    if settings.executor.kind == "dask" and is_parquet(path):  # it may not fit on this machine
        require_extra("dask", "executor=dask")
        frame = pd.DataFrame(columns=ParquetTable.open(path).names)
    else:
        frame = read(path, settings.data).frame
    model.schema.positions(frame)  # names a column that the model needs and the table lacks
    return frame


def _as_written(settings: Settings, config: dict[str, Any]) -> dict[str, Any]:
    """For the run's `config.yaml` and MLflow's parameters, which would show the defaults."""
    recipe: dict[str, Any] = recipe_of(settings) | {"metric": settings.metric}
    recipe["data"] = config["data"] | recipe["data"]
    recipe["learners"] = {
        name: {"kind": each.kind, **each.fixed, "search": {}} for name, each in settings.learners.items()
    }
    for layer in recipe["ensemble"].get("layers") or ():
        layer.update({name: {"kind": each["kind"], **each["params"]} for name, each in layer.items()})
    return config | json.loads(json.dumps(recipe))  # YAML writes only plain lists and texts
