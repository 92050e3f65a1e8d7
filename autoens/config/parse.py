"""From a composed config to `Settings`, or to one line that says what is wrong with it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from pydantic import TypeAdapter, ValidationError

from autoens.config.learners import Range
from autoens.config.loader import CONF, PRIMARY, Loader, plain_errors
from autoens.config.overrides import quote_text
from autoens.config.settings import Settings
from autoens.errors import ConfigError, did_you_mean

Tree = dict[str, Any]

_LEARNER_KEYS = {"kind", "share", "start", "search"}  # any other key of a learner is a parameter


def compose(overrides: Iterable[str] = (), user_folder: Path | None = None) -> Settings:
    """The settings that the command line would make of these overrides."""
    with plain_errors():
        quoted = [quote_text(override) for override in overrides]
        return parse(resolve(Loader(user_folder).load_configuration(PRIMARY, quoted, RunMode.RUN)))


def resolve(config: DictConfig) -> Tree:
    """The whole config as plain values, with each learner and the ensemble completed from its kind's file."""
    with plain_errors():
        tree = {
            str(key): OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
            if OmegaConf.is_config(value)
            else value
            for key, value in config.items()
            if key != "hydra"
        }
    learners = _mapping("learners", tree.get("learners"))
    tree["learners"] = {
        str(name): _complete_learner(f"learners.{name}", {"kind": name} | _mapping(f"learners.{name}", entry))
        for name, entry in learners.items()
        if entry is not None
    }
    if tree.get("baseline") is not None:
        tree["baseline"] = _complete_learner("baseline", _mapping("baseline", tree["baseline"]))
    ensemble = _mapping("ensemble", tree.get("ensemble"))
    tree["ensemble"] = _kind_defaults("ensemble", ensemble, CONF / "ensemble") | ensemble
    return tree


def parse(tree: Tree) -> Settings:
    """Check a resolved config."""
    learners = {name: _split_learner(f"learners.{name}", entry) for name, entry in tree["learners"].items()}
    baseline = tree.get("baseline") and _split_learner("baseline", tree["baseline"])
    try:
        return TypeAdapter(Settings).validate_python(tree | {"learners": learners, "baseline": baseline})
    except ValidationError as error:
        # A mistyped key often leaves another missing, and it is the typo that needs mending.
        first = min(error.errors(), key=lambda problem: problem["type"] != "unexpected_keyword_argument")
        raise ConfigError(_describe(first, tree)) from error


def _mapping(key: str, value: Any) -> Tree:
    if not isinstance(value, dict):
        raise ConfigError(f"{key} must be a mapping, got {value!r}.")
    return value


def _kind_defaults(key: str, entry: Tree, folder: Path) -> Any:
    kinds, kind = sorted(file.stem for file in folder.glob("*.yaml")), entry.get("kind")
    if kind not in kinds:
        raise ConfigError(
            f"{key}.kind must be one of {', '.join(kinds)}, got {kind!r}.{did_you_mean(kind, kinds)}"
        )
    return OmegaConf.to_container(OmegaConf.load(folder / f"{kind}.yaml"))


def _complete_learner(key: str, entry: Tree) -> Tree:
    defaults = _kind_defaults(key, entry, CONF / "learners" / "kind")
    if "search" in entry:
        # The kind's later starts would vary parameters that this entry chose not to search.
        defaults["start"] = defaults["start"][:1]
    # The kind's fixed values are only defaults: they give way to the entry's own search and starts.
    starts = entry.get("start") if isinstance(entry.get("start"), list) else []
    varied = {
        name for part in [entry.get("search"), *(starts or [])] if isinstance(part, dict) for name in part
    }
    completed = defaults | entry
    inherited = {
        name for name in varied - _LEARNER_KEYS if name in defaults and completed[name] == defaults[name]
    }
    return {name: value for name, value in completed.items() if name not in inherited}


def _split_learner(key: str, entry: Tree) -> Tree:
    fixed = {name: value for name, value in entry.items() if name not in _LEARNER_KEYS}
    settings = {name: entry[name] for name in ("kind", "share", "start")}
    space = _mapping(f"{key}.search", entry["search"] or {})
    space = {name: values for name, values in space.items() if name not in fixed}
    ranges = {name: values for name, values in space.items() if isinstance(values, dict)}
    choices = {name: values for name, values in space.items() if name not in ranges}
    return settings | {"ranges": ranges, "choices": choices, "fixed": fixed}


def _describe(problem: Mapping[str, Any], tree: Tree) -> str:
    key, value = _key_as_written(problem["loc"]), problem["input"]
    if problem["type"] == "unexpected_keyword_argument":
        return f"Unknown setting {key!r}.{_nearest_key(key, value, tree)}"
    if problem["type"] == "missing":
        return f"{key} is missing."
    if problem["type"] == "value_error":
        return f"{key} {problem['ctx']['error']}.".lstrip()
    options = re.findall(r"'(\w+)'", problem["msg"])
    rule = problem["msg"].removeprefix("Input ").replace("a valid tuple", "a list")
    return f"{key} {rule[0].lower()}{rule[1:]}, got {value!r}.{did_you_mean(value, options)}"


def _key_as_written(location: tuple[str | int, ...]) -> str:
    key = ".".join(map(str, location))
    key = re.sub(r"^ensemble\.\w+\.", "ensemble.", key)  # pydantic names the member of a union
    key = re.sub(r"^(learners\.[^.]+|baseline)\.(ranges|choices)\.", r"\1.search.", key)
    return re.sub(r"^(learners\.[^.]+|baseline)\.fixed\.", r"\1.", key)


def _nearest_key(key: str, value: Any, tree: Tree) -> str:
    parent, _, name = key.rpartition(".")
    if ".search." in key:
        return did_you_mean(name, [field.name for field in fields(Range)])
    if parent:
        return did_you_mean(name, [sibling for sibling in tree.get(parent, ()) if sibling != name])
    known = {field.name: tree.get(field.name) for field in fields(Settings)}
    homes = (f"{group}.{name}" for group, keys in known.items() if isinstance(keys, dict) and name in keys)
    home = None if isinstance(value, dict) else next(homes, None)
    return f" Did you mean {home!r}?" if home else did_you_mean(name, known)
