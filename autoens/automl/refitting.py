"""From a model's recipe to the settings that train its members on new rows."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from autoens.automl.naming import with_names
from autoens.automl.recipe import kept_settings, require_trust, trusted_metric
from autoens.automl.rules import class_code
from autoens.config.learners import LearnerSettings
from autoens.config.settings import Settings
from autoens.data import select
from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.inference import infer_column
from autoens.data.text import normalised
from autoens.ensemble.member import Candidate, Member
from autoens.errors import ConfigError, DataError, ModelError
from autoens.metrics.scores import aims_of
from autoens.model import Model


def refit_settings(
    model: Model, table: pd.DataFrame, given: Settings, defaults: Settings, typed: Collection[str]
) -> Settings:
    """The model's recipe for this table, of which the columns without their rows will do.

    Whatever the user changed from the defaults wins. So do the `typed` keys, even at their defaults.
    """
    if any(key.split(".")[0] == "learners" for key in typed):
        raise ConfigError("command=refit trains the model's own members. To set learners, start a new run.")
    stored, usual, merged = _completed(model, table), kept_settings(defaults), kept_settings(given)
    for key, value in merged.items():
        if isinstance(value, dict) and key != "ensemble":  # an ensemble's keys depend on its kind
            merged[key] = value | {
                name: each
                for name, each in stored[key].items()
                if value[name] == usual[key][name] and f"{key}.{name}" not in typed
            }
        elif value == usual[key] and key not in typed:
            merged[key] = stored[key]
    if given.decision.threshold is not None or given.decision.costs:  # either replaces the other
        merged["decision"] |= {"threshold": given.decision.threshold, "costs": given.decision.costs}
    elif merged["decision"]["threshold"] is not None and _names_other_positive(model, given):
        raise ConfigError("The model's threshold is for its own positive class. Set decision.threshold too.")
    if model.recipe.get("sample_weight") and "data.weight" not in typed:
        raise ConfigError("The model was fitted with sample_weight. Set data.weight to a column, or to null.")
    merged["data"]["types"] = stored["data"]["types"] | given.data.types
    for key in ("missing", "keep"):
        merged["data"][key] = list(dict.fromkeys([*stored["data"][key], *merged["data"][key]]))
    merged["data"]["drop"] = [*_unused(model, list(map(str, table.columns)), merged), *given.data.drop]
    merged |= {
        "metric": trusted_metric(model, given),
        "budget": replace(given.budget, trials=len(model.members)),
    }
    try:
        settings = TypeAdapter(Settings).validate_python(vars(given) | merged)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise ModelError(f"These settings do not suit the model's own: {key}: {problem['msg']}.") from error
    return replace(settings, learners=_learners(model, settings.metric, given.trust))


def _names_other_positive(model: Model, given: Settings) -> bool:
    named = given.data.positive
    return named is not None and class_code("data.positive", named, model.target) != model.target.positive


def _unused(model: Model, columns: Sequence[str], merged: dict[str, Any]) -> list[str]:
    """All that were no features and have no job now. The time is read even from a column that is dropped."""
    data, validation = merged["data"], merged["validation"]
    group = None if validation["group"] == "auto" else validation["group"]
    jobs = data["target"], data["weight"], *data["id"], *data["keep"], group, validation["column"]
    used = {normalised(name) for name in (*jobs, *(each.name for each in model.schema.features)) if name}
    return [name for name in columns if normalised(name) not in used]


def _completed(model: Model, table: pd.DataFrame) -> dict[str, Any]:
    """The recipe with what its run inferred: new rows must not change the task, the roles or the columns."""
    recipe, target, features = model.recipe, model.target, model.schema.features
    data, ensemble, present = recipe["data"], recipe["ensemble"], set(map(normalised, table.columns))
    # Or 1.250 and 01/02/2024 might come to mean something else. A decimal point is assumed unless disproved.
    spelled = (column for column in model.schema.columns if column.style not in ("", "point"))
    spellings = {
        column.name: f"{column.role}_{column.style}"
        for column in spelled
        if normalised(column.name) in present and not _proves_style(table, column)
    }
    data = data | {
        "target": target.name,
        "positive": None if target.positive is None else target.classes[target.positive],
        "classes": target.classes,
        "types": {column.name: column.role for column in features}
        | {name: kind for name, kind in (data["types"] | spellings).items() if normalised(name) in present},
    }
    if isinstance(ensemble.get("weights"), dict):  # they name the learners that the members came from
        weights = {
            _learner_name(member): weight
            for member, weight in zip(model.members, model.weights.values(), strict=True)
        }
        ensemble = ensemble | {"weights": weights}
    return recipe | {"task": target.task, "data": data, "ensemble": ensemble}


def _proves_style(table: pd.DataFrame, column: Column) -> bool:
    cells = Cells(select(table, [column.name]).iloc[:, 0])
    with suppress(DataError):
        return bool(len(table) and infer_column(replace(column, style="", marks=""), cells).proven)
    return False


def _learners(model: Model, metric: str, trust: Collection[str]) -> dict[str, LearnerSettings]:
    """One for each member, with nothing left to search. `each` has it fitted whatever it scores."""
    candidates = [member.candidate for member in model.members]
    layers = [each for layer in model.recipe["ensemble"].get("layers") or () for each in layer.values()]
    for params in (*(each.params for each in candidates), *(each["params"] for each in layers)):
        require_trust([path for name, path in params.items() if name.split(".")[-1] == "estimator"], trust)
    outdated = () if metric == model.metric else aims_of(model.metric)

    def learner(candidate: Candidate) -> LearnerSettings:
        kept = {name: value for name, value in candidate.params.items() if name not in outdated}
        fixed = with_names(kept, model.schema, model.target)
        return LearnerSettings(candidate.kind, 1.0, ({},), {}, {}, fixed, each=("kind",))

    return {_learner_name(member): learner(member.candidate) for member in model.members}


def _learner_name(member: Member) -> str:
    """A learner's only candidate is numbered 1, so names do not grow from one refit to the next."""
    return member.candidate.name.removesuffix("_1")
