"""The settings that a model stores, so that `refit` and `evaluate` treat new rows as its run did."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

from autoens.config.settings import Settings
from autoens.errors import ModelError
from autoens.model import Model
from autoens.storing import is_trusted

_KEPT = ("task", "seed", "collapse", "data", "validation", "ensemble", "decision")
_OF_ONE_FILE = ("path", "test_path", "header")


def recipe_of(settings: Settings) -> dict[str, Any]:
    """It holds no path and no address."""
    recipe = kept_settings(settings)
    recipe["data"] = {key: value for key, value in recipe["data"].items() if key not in _OF_ONE_FILE}
    return recipe


def trained_group(model: Model) -> str | None:
    group = model.recipe["validation"]["group"]
    return None if group == "auto" else group


def trusted_metric(model: Model, settings: Settings) -> str:
    """The metric that the settings name, or else the model's."""
    if settings.metric != "auto":
        return settings.metric
    if "." in model.metric and ":" not in model.metric:
        require_trust([model.metric], settings.trust)
    return model.metric


def kept_settings(settings: Settings) -> dict[str, Any]:
    parts = {key: getattr(settings, key) for key in _KEPT}
    return {key: asdict(part) if is_dataclass(part) else part for key, part in parts.items()}  # type: ignore[arg-type]


def require_trust(paths: Sequence[object], trust: Collection[str]) -> None:
    for path in paths:
        if not is_trusted(str(path), trust):
            raise ModelError(
                f"The model names {path}, which would be imported and run. "
                f"If you trust that code, add it to trust: trust=[{','.join([*trust, str(path)])}]."
            )
