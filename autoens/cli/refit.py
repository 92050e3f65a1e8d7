"""`command=refit`: train a saved model's recipe on new rows, with no search."""

import json
from dataclasses import replace
from typing import Any

from autoens.automl.recipe import recipe_of, refit_settings
from autoens.cli.fit import fit
from autoens.cli.job import Job
from autoens.cli.scoring import chunks, open_model
from autoens.config.parse import compose
from autoens.config.settings import Settings
from autoens.tracking import Tracker


def refit(job: Job, tracker: Tracker | None) -> None:
    model = open_model(job.settings)
    first = next(chunks(job.settings.data, model.schema)).frame
    model.schema.positions(first)  # names a column that the model needs and the table lacks
    typed = {override.lstrip("+~").partition("=")[0] for override in job.command["overrides"]}
    settings = refit_settings(model, list(map(str, first.columns)), job.settings, compose([]), typed)
    config = _as_written(settings, job.config)
    if tracker:
        tracker.config = config
    fit(replace(job, settings=replace(settings, command="fit", model=None), config=config), tracker)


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
