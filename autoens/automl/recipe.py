"""The settings that a model stores, so that `refit` and `evaluate` treat new rows as its run did."""

from dataclasses import asdict
from typing import Any

from autoens.config.settings import Settings

_KEPT = ("task", "metric", "seed", "collapse", "data", "validation", "ensemble", "decision")
_OF_ONE_FILE = ("path", "test_path", "header")


def recipe_of(settings: Settings) -> dict[str, Any]:
    """It holds no path and no address."""
    recipe = {key: value for key, value in asdict(settings).items() if key in _KEPT}
    recipe["data"] = {key: value for key, value in recipe["data"].items() if key not in _OF_ONE_FILE}
    return recipe
