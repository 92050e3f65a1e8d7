"""From a composed config to `Settings`, or to one line that says what is wrong with it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from pydantic import TypeAdapter, ValidationError

from autoens.config.grammar import (
    complete_learner,
    flatten_learner,
    kind_defaults,
    layer_recipes,
)
from autoens.config.loader import PRIMARY, Loader, plain_errors
from autoens.config.overrides import quote_text
from autoens.config.settings import Settings
from autoens.config.shorthand import Tree, learner_entry, named_entries
from autoens.errors import ConfigError, did_you_mean


def compose(overrides: Iterable[str] = (), user_folder: Path | None = None) -> Settings:
    """The settings that the command line would make of these overrides."""
    with plain_errors():
        quoted = [quote_text(override) for override in overrides]
        return parse(resolve(Loader(user_folder).load_configuration(PRIMARY, quoted, RunMode.RUN)))


def resolve(config: DictConfig) -> Tree:
    """The whole config as plain values, with each learner and the ensemble completed from its kind's file."""
    with plain_errors():
        tree: Tree = {
            str(key): OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
            if OmegaConf.is_config(value)
            else value
            for key, value in config.items()
            if key != "hydra"
        }
    learners = named_entries("learners", tree.get("learners") or {})
    tree["learners"] = {name: complete_learner(f"learners.{name}", entry) for name, entry in learners.items()}
    if tree.get("baseline") is not None:
        tree["baseline"] = complete_learner("baseline", learner_entry("baseline", tree["baseline"]))
    ensemble = learner_entry("ensemble", tree.get("ensemble"))
    tree["ensemble"] = kind_defaults("ensemble", ensemble, "ensemble") | ensemble
    return tree


def parse(tree: Tree) -> Settings:
    """Check a resolved config."""
    learners, baseline = tree["learners"], tree.get("baseline")
    flat = {
        "learners": {name: flatten_learner(f"learners.{name}", entry) for name, entry in learners.items()},
        "baseline": baseline and flatten_learner("baseline", baseline),
    }
    if (layers := tree["ensemble"].get("layers")) is not None:
        flat["ensemble"] = tree["ensemble"] | {"layers": layer_recipes("ensemble.layers", layers)}
    try:
        return TypeAdapter(Settings).validate_python(tree | flat)
    except ValidationError as error:
        # A mistyped key often leaves another missing, and it is the typo that needs mending.
        first = min(error.errors(), key=lambda problem: problem["type"] != "unexpected_keyword_argument")
        raise ConfigError(_describe(first, tree)) from error


def _describe(problem: Mapping[str, Any], tree: Tree) -> str:
    key, value = _key_as_written(problem["loc"]), problem["input"]
    if problem["type"] == "unexpected_keyword_argument":
        return f"Unknown setting {key!r}.{_nearest_key(key, value, tree)}"
    if problem["type"] == "missing":
        return f"{key} is missing."
    if problem["type"] == "value_error":
        return f"{key} {problem['ctx']['error']}.".lstrip().replace("?.", "?")
    options = re.findall(r"'(\w+)'", problem["msg"])
    rule = problem["msg"].removeprefix("Input ").replace("a valid tuple", "a list")
    return f"{key} {rule[0].lower()}{rule[1:]}, got {value!r}.{did_you_mean(value, options)}"


def _key_as_written(location: tuple[str | int, ...]) -> str:
    return re.sub(r"^ensemble\.\w+\b", "ensemble", ".".join(map(str, location)))  # less the union's member


def _nearest_key(key: str, value: Any, tree: Tree) -> str:
    parent, _, name = key.rpartition(".")
    if parent:
        return did_you_mean(name, [sibling for sibling in tree.get(parent, ()) if sibling != name])
    known = {field.name: tree.get(field.name) for field in fields(Settings)}
    homes = (f"{group}.{name}" for group, keys in known.items() if isinstance(keys, dict) and name in keys)
    home = None if isinstance(value, dict) else next(homes, None)
    return f" Did you mean {home!r}?" if home else did_you_mean(name, known)
