"""From a model's recipe to the settings that train its members on new rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from autoens.automl.naming import with_names
from autoens.automl.recipe import kept_settings, require_trust, trained_group, trusted_metric
from autoens.config.learners import LearnerSettings
from autoens.config.settings import Settings
from autoens.data.text import normalised
from autoens.ensemble.member import Candidate, Member
from autoens.errors import ConfigError, ModelError
from autoens.metrics.scores import aims_of
from autoens.model import Model


def refit_settings(
    model: Model, columns: Sequence[str], given: Settings, defaults: Settings, typed: Collection[str]
) -> Settings:
    """The model's recipe for a table with these columns.

    Whatever the user changed from the defaults wins. So do the `typed` keys, even at their defaults.
    """
    if any(key.split(".")[0] == "learners" for key in typed):
        raise ConfigError("command=refit trains the model's own members. To set learners, start a new run.")
    stored, usual, merged = _completed(model, columns), kept_settings(defaults), kept_settings(given)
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
    merged["data"]["types"] = stored["data"]["types"] | given.data.types
    named = {*map(normalised, (given.data.target, given.data.weight, *given.data.id, *given.data.keep))}
    named |= {
        *map(normalised, (given.validation.named_group, given.validation.time, given.validation.column))
    }
    unused = [name for name in stored["data"]["drop"] if normalised(name) not in named]
    merged["data"]["drop"] = [*unused, *given.data.drop]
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


def _completed(model: Model, columns: Sequence[str]) -> dict[str, Any]:
    """The recipe with what its run inferred: new rows must not change the task, the roles or the columns."""
    recipe, target, features = model.recipe, model.target, model.schema.features
    data, ensemble, present = recipe["data"], recipe["ensemble"], set(map(normalised, columns))
    splitting = trained_group(model), recipe["validation"]["time"], recipe["validation"]["column"]
    used = {
        *map(
            normalised,
            (target.name, data["weight"], *model.ids, *splitting, *(each.name for each in features)),
        )
    }
    # Or 1.250 and 01/02/2024 might come to mean something else. A decimal point is assumed unless disproved.
    spelled = (column for column in model.schema.columns if column.style not in ("", "point"))
    spellings = {column.name: f"{column.role}_{column.style}" for column in spelled}
    data = data | {
        "target": target.name,
        "positive": None if target.positive is None else target.classes[target.positive],
        "classes": target.classes,
        "drop": [name for name in columns if normalised(name) not in used],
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


def _learners(model: Model, metric: str, trust: Collection[str]) -> dict[str, LearnerSettings]:
    """One for each member, with nothing left to search. `each` has it fitted whatever it scores."""
    candidates = [member.candidate for member in model.members]
    layers = [each for layer in model.recipe["ensemble"].get("layers") or () for each in layer.values()]
    for params in (*(each.params for each in candidates), *(each["params"] for each in layers)):
        require_trust([path for name, path in params.items() if name.split(".")[-1] == "estimator"], trust)
    outdated = set() if metric == model.metric else {*aims_of(model.metric), *aims_of(metric)}
    outdated |= {"target"} if outdated else set()

    def learner(candidate: Candidate) -> LearnerSettings:
        kept = {name: value for name, value in candidate.params.items() if name not in outdated}
        fixed = with_names(kept, model.schema, model.target)
        return LearnerSettings(candidate.kind, 1.0, ({},), {}, {}, fixed, each=("kind",))

    return {_learner_name(member): learner(member.candidate) for member in model.members}


def _learner_name(member: Member) -> str:
    """A learner's only candidate is numbered 1, so names do not grow from one refit to the next."""
    return member.candidate.name.removesuffix("_1")
