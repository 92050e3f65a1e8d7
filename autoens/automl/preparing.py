"""Make the learners and the ensemble ready for one problem. What does not suit it is refused here."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from autoens.automl.naming import refuse_names, with_codes
from autoens.automl.problem import Problem
from autoens.config.ensembles import NnlsSettings, StackSettings, VoteSettings
from autoens.config.learners import LearnerSettings, Params
from autoens.config.settings import Settings
from autoens.data.wording import listing
from autoens.ensemble.building import build
from autoens.ensemble.member import has_pretrained
from autoens.ensemble.methods.prefit import class_codes, refuse_seen_rows
from autoens.errors import AutoensError, ConfigError, DataError, did_you_mean
from autoens.events import Listener, Note
from autoens.learners import LEARNERS
from autoens.learners.pretrained import Adopted, Loaded
from autoens.model import Model
from autoens.search.space import check_learners
from autoens.tracking.fetching import opener

_SPECIALISTS = "specialists"
_TRIED_ROWS = 5
_AIMED_BY_THE_USER = ("sklearn", "pretrained", "quantile")  # two kinds, and an objective


def prepare_learners(problem: Problem, settings: Settings, listener: Listener) -> Settings:
    """Loads pretrained members. One that is loaded already, as in a refit, is matched to these rows anew."""
    check_learners(settings, problem.data.truth.classify)
    opened = cache(opener(settings))

    def adopt(key: str, address: Any) -> Loaded:
        try:
            model = address.adopted.model if isinstance(address, Loaded) else opened(address)
            return Loaded.of(address, _adopt(address, model, problem))
        except AutoensError as error:
            raise type(error)(f"{key}: {error}") from error

    def prepared(key: str, learner: LearnerSettings) -> LearnerSettings:
        learner = with_codes(
            key, _with_columns(learner, problem), problem.schema, problem.target, settings.data.classes
        )
        return _with_models(key, learner, adopt, n_classes)

    n_classes = len(problem.target.classes)
    learners = {name: prepared(f"learners.{name}", learner) for name, learner in settings.learners.items()}
    baseline = settings.baseline and prepared("baseline", settings.baseline)
    if baseline and _is_specialist(baseline.fixed.get("model"), n_classes):
        raise ConfigError("baseline.model must know every class of the target.")
    settings = replace(
        settings, learners=_group_specialists(learners, n_classes, listener), baseline=baseline
    )
    _check_ensemble(settings, problem.data.truth.classify)
    if problem.metric.params.get("objective") == "quantile":
        _check_quantile(settings, problem.metric.name)
    return settings


def _with_columns(learner: LearnerSettings, problem: Problem) -> LearnerSettings:
    """An estimator that reads raw cells gets the features alone: never the target, the ids or a leak."""
    paths = [
        name.removesuffix("input")
        for name, value in learner.given_values()
        if name.rpartition(".")[2] == "input" and value == "frame" and "params" not in name.split(".")[-2:]
    ]
    names = [column.name for column in problem.schema.features]
    return replace(learner, fixed=learner.fixed | {f"{path}columns": names for path in paths})


def _with_models(
    key: str, learner: LearnerSettings, adopt: Callable[[str, Any], Loaded], n_classes: int
) -> LearnerSettings:
    fixed = dict(learner.fixed)
    kinds = {"": learner.kind} | {
        name.removesuffix("kind"): kind for name, kind in fixed.items() if name.endswith(".kind")
    }
    for path in [path for path, kind in kinds.items() if kind == "pretrained"]:
        if (name := f"{path}model") not in fixed:
            raise ConfigError(f"{key}.{name} cannot be varied. Write one learner for each model.")
        fixed[name] = adopt(f"{key}.{name}", fixed[name])
        if path and _is_specialist(fixed[name], n_classes):
            above = path.removesuffix(".").rpartition(".")[0].removesuffix("of")
            fellows = [kind for at, kind in kinds.items() if at.startswith(f"{above}of.")]
            if kinds.get(above) != "stacking" or set(fellows) != {"pretrained"}:
                raise ConfigError(
                    f"{key}.{name} knows only some of the classes. "
                    "Put it in a learner of kind stacking whose members are all pretrained."
                )
            fixed[f"{above}cv"] = "prefit"
    return replace(learner, fixed=fixed)


def _adopt(address: str, model: Any, problem: Problem) -> Adopted:
    own, classes = getattr(model, "classes_", ()), problem.target.classes
    if bool(len(own)) != bool(classes):
        kind = "classes" if len(own) else "amounts"
        raise ConfigError(f"The model {address!r} predicts {kind}, but the task is {problem.target.task}.")
    if isinstance(model, Model):
        columns = [column.name for column in model.schema.features]
    elif not (columns := list(getattr(model, "feature_names_in_", ()))):
        raise ConfigError(f"The model {address!r} was fitted without column names, so none can be matched.")
    features = {column.name for column in problem.schema.features}
    if lacking := [name for name in columns if problem.schema[name].name not in features]:
        raise ConfigError(
            f"The model {address!r} reads {listing(lacking)}, which this run does not learn from. "
            "See data.keep, data.drop and data.id."
        )
    missing = {name: blanks for name in columns if (blanks := problem.schema[name].missing)}
    adopted = Adopted(model, columns, class_codes(address, own, classes).tolist() if classes else [], missing)
    refuse_seen_rows(address, model, adopted.read(problem.data.table.source))
    if problem.test and adopted.was_fitted_on(problem.test.table.source):
        raise DataError(f"The model {address!r} was trained on the rows of data.test_path.")
    adopted.predict(problem.data.table[:_TRIED_ROWS].source)
    return adopted


def _is_specialist(model: Any, n_classes: int) -> bool:
    return isinstance(model, Loaded) and not set(range(n_classes)) <= set(model.adopted.classes_)


def _group_specialists(
    learners: dict[str, LearnerSettings], n_classes: int, listener: Listener
) -> dict[str, LearnerSettings]:
    """A specialist says nothing of the classes that it lacks, so it can be no candidate on its own."""
    names = [name for name, each in learners.items() if _is_specialist(each.fixed.get("model"), n_classes)]
    if not names:
        return learners
    if _SPECIALISTS in learners.keys() - names:
        raise ConfigError(
            f"Rename learners.{_SPECIALISTS}: the run needs that name to join {listing(names)}."
        )
    fixed: Params = {"cv": "prefit", "passthrough": True}
    for number, name in enumerate(names, 1):
        fixed |= {f"of.{number}.kind": "pretrained", f"of.{number}.model": learners[name].fixed["model"]}
    listener(Note(f"Stacked as {_SPECIALISTS!r} the models that know only some classes: {listing(names)}."))
    stack = LearnerSettings("stacking", sum(learners[name].share for name in names), ({},), {}, {}, fixed)
    return dict((_SPECIALISTS, stack) if name in names else (name, each) for name, each in learners.items())


def _check_ensemble(settings: Settings, classify: bool) -> None:
    wanted = settings.ensemble
    if isinstance(wanted, StackSettings):
        for number, layer in enumerate(wanted.layers or ()):
            if any(has_pretrained(each.kind, each.params) for each in layer.values()):
                raise ConfigError(f"ensemble.layers.{number}: a pretrained model belongs in learners.")
            for name, each in layer.items():
                refuse_names(f"ensemble.layers.{number}.{name}", each.params)
            built = (build(each.kind, each.params, classify, seed=0) for each in layer.values())
            if not settings.search.hold_rows and any(each.holds_rows for each in built):
                raise ConfigError(f"ensemble.layers.{number} would hold training rows (search.hold_rows).")
    if isinstance(wanted, VoteSettings):
        if wanted.voting in (("median",) if classify else ("majority", "hard")):
            rules = "soft or majority for classes" if classify else "mean or median for amounts"
            raise ConfigError(f"ensemble.voting must be {rules}, got {wanted.voting!r}.")
        named = wanted.weights if isinstance(wanted.weights, dict) else {}
        for name in sorted(named.keys() - settings.learners.keys()):
            hint = did_you_mean(name, settings.learners)
            raise ConfigError(f"ensemble.weights names {name!r}, which is not among the learners.{hint}")
        if not any(named.get(name, 1) for name in settings.learners):
            raise ConfigError("ensemble.weights must be above 0 for some learner.")


def _check_quantile(settings: Settings, metric: str) -> None:
    """Whatever has the last word must aim at the quantile, or the model would predict the mean."""
    wanted = settings.ensemble
    if isinstance(wanted, NnlsSettings):
        raise ConfigError(f"ensemble=nnls aims at the mean, and not at metric={metric}. Use ensemble=blend.")
    if isinstance(wanted, StackSettings):
        last = wanted.layers[-1] if wanted.layers else {}
        blind = [name for name, each in last.items() if not _can_aim(each.kind, each.params.items())]
    else:
        learners = settings.learners
        blind = [name for name, each in learners.items() if not _can_aim(each.kind, each.given_values())]
        chooses = not isinstance(wanted, VoteSettings) or wanted.weights == "learned"
        blind = [] if chooses and len(blind) < len(learners) else blind
    if blind:
        raise ConfigError(
            f"The ensemble would average {listing(blind)}, which cannot aim at metric={metric}. "
            "Use boosters or nets, or end with the plain ensemble=stack."
        )


def _can_aim(kind: str, params: Iterable[tuple[str, Any]]) -> bool:
    """The run aims a learner that has an objective. A nested or a foreign one is for the user to aim."""
    nested = [value for name, value in params if name.endswith((".kind", ".objective"))]
    return LEARNERS[kind].takes_objective or any(each in _AIMED_BY_THE_USER for each in (kind, *nested))
