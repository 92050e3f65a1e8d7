"""Hydra's composition, with the rules that it does not give for free.

The rules live in a config loader, so that a run, each job of a sweep, `--cfg` and the Python
estimators all see the same config. Hydra 1.3 has no public hook there, hence the pinned version.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra.conf
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import IConfigRepository
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.default_element import ResultDefault
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigSource
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from autoens.config.files import CONF, BuiltInSource, UsersSource
from autoens.config.shorthand import spell_out
from autoens.errors import ConfigError, did_you_mean

GROUPS = frozenset(folder.name for folder in CONF.iterdir() if folder.is_dir())
PRIMARY = "config"
_BUILT_IN = {"hydra": Path(hydra.conf.__file__).parent, "main": CONF}  # by their providers
_USERS = "command-line"
_FURTHER_CHOICES = {
    "experiment": " Your own goes in DIR/experiment/NAME.yaml, and runs with -cd DIR experiment=NAME.",
    "learners": " Or list kinds: learners=[linear,forest], or in a file learners: [linear, forest].",
}


class Loader(ConfigLoaderImpl):
    def __init__(self, user_folder: Path | None = None) -> None:
        search_path = create_config_search_path(f"file://{CONF}")
        if user_folder is not None:
            if not user_folder.is_dir():
                raise ConfigError(f"The config folder {str(user_folder)!r} does not exist.")
            user_folder = user_folder.resolve()
            # Hydra wants its schema source last.
            search_path.prepend(_USERS, f"file://{user_folder}", anchor=SearchPathQuery(provider="schema"))
        super().__init__(search_path)
        ours: dict[str, ConfigSource] = {
            provider: BuiltInSource(provider, str(path)) for provider, path in _BUILT_IN.items()
        }
        ours |= {_USERS: UsersSource(_USERS, str(user_folder))} if user_folder else {}
        self.repository.sources = [ours.get(each.provider, each) for each in self.repository.sources]
        self._user_folder = user_folder if user_folder != CONF else None
        self._chosen_groups: frozenset[str] = frozenset()
        self._learners_are_typed = False  # in full on the command line: learners={mine:{kind:tree}}

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        overrides = list(map(self._with_kinds_spelled_out, overrides))
        self._chosen_groups = GROUPS.intersection(override.partition("=")[0] for override in overrides)
        self._learners_are_typed = any(override.startswith("learners={") for override in overrides)
        forced = [step for override in overrides for step in _forced(override)]
        return super().load_configuration(config_name, forced, run_mode, from_shell, validate_sweep_overrides)

    def _with_kinds_spelled_out(self, override: str) -> str:
        """`learners=linear` and `learners=[linear,forest]` mean what they do in a file."""
        if not (named := re.fullmatch(r"learners=(?:\[([\w, ]+)\]|(\w+))", re.sub("['\"]", "", override))):
            return override
        names = re.findall(r"\w+", named[1] or named[2])
        is_group = named[2] and self.repository.config_exists(f"learners/{named[2]}")
        if is_group or not all(self.repository.config_exists(f"learners/kind/{name}") for name in names):
            return override
        return "learners={" + ",".join(f"{name}:{{kind:{name}}}" for name in names) + "}"

    def _compose_config_from_defaults_list(
        self, defaults: list[ResultDefault], repo: IConfigRepository
    ) -> DictConfig:
        for default in defaults:
            self._refuse_shadowing(f"{default.config_path}.yaml")
        experiments = [default for default in defaults if str(default.config_path).startswith("experiment/")]
        if "preset" in self._chosen_groups:  # like any group on the command line, it beats the experiment
            experiments += [default for default in defaults if str(default.config_path).startswith("preset/")]
        groups = [default for default in defaults if default not in experiments]
        config = super()._compose_config_from_defaults_list(groups, repo)
        for experiment in experiments:
            if experiment.package:
                raise ConfigError(f"{experiment.config_path}.yaml must begin with '# @package _global_'.")
            self._overlay(config, super()._compose_config_from_defaults_list([experiment], repo))
        if self._learners_are_typed:
            config.learners = {}
            OmegaConf.set_struct(config.learners, False)
        return config

    def _overlay(self, config: DictConfig, experiment: DictConfig) -> None:
        for group in self._chosen_groups:
            experiment.pop(group, None)
        if "learners" in experiment:
            config.pop("learners", None)
            written: Any = OmegaConf.to_container(experiment)
            experiment.learners = spell_out("learners", written["learners"])
        for key in ("ensemble", "baseline"):
            if isinstance(experiment.get(key), DictConfig) and "kind" in experiment[key]:
                config.pop(key, None)
        config.merge_with(experiment)

    def _refuse_shadowing(self, file: str) -> None:
        if self._user_folder and (self._user_folder / file).exists() and (CONF / file).exists():
            raise ConfigError(f"{self._user_folder / file} has the name of a built-in file. Rename it.")


def _forced(override: str) -> list[str]:
    """With `++`, so that a new key needs no `+`. The settings' types catch a mistyped one."""
    key, equals, value = override.partition("=")
    if not equals and key in ("fit", "predict", "evaluate", "explain", "refit", "diagnose"):
        raise ConfigError(f"Write command={key}.")
    if key == "ensemble.kind":  # it would keep the options of the kind that it replaces
        raise ConfigError(f"Choose the ensemble by its group: ensemble={value}.")
    if key in GROUPS or key.startswith(("+", "~", "hydra.")) or "/" in key or "@" in key:
        return [override]
    # Hydra would merge a search space, or one of its ranges, into the one that it is meant to replace.
    return [f"++{key}=null", f"++{override}"] if "search" in key.split(".")[1:][-2:] else [f"++{override}"]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the errors of Hydra, OmegaConf and YAML into a `ConfigError` of one line."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        options = error.options or []
        raise ConfigError(
            f"There is no {group or 'config'} named {name!r}.{did_you_mean(name, options)}"
            + (f" Choose from: {', '.join(options)}." if options else "")
            + _FURTHER_CHOICES.get(group.partition("/")[0], "")
        ) from error
    except RecursionError as error:
        raise ConfigError("The YAML is nested too deeply.") from error
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise ConfigError(_one_line(error)) from error


def _one_line(error: Any) -> str:
    if isinstance(error, YAMLError):
        return f"Invalid YAML: {' '.join(str(error).split())}"
    if override := getattr(error, "override", None):
        return f"Cannot read {override.lstrip('+')!r}. Write key=value, and quote a value with special signs."
    lines = (str(part or "").partition("\n")[0] for part in (error, error.__cause__))
    hint = " Add -m to sweep, or write a list as [a,b]." if "--multirun" in str(error) else ""
    return ": ".join(filter(None, lines)).replace("++", "").rstrip(".") + f".{hint}"
