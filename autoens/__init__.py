"""Declarative AutoML ensembles for tables.

Names load on first use, so that predicting never imports what only training needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autoens.automl.estimators import AutoEnsembleClassifier, AutoEnsembleRegressor
    from autoens.booster import BoosterClassifier, BoosterRegressor
    from autoens.data import read_table
    from autoens.model import load, save

__version__ = "0.1.0"
__all__ = [
    "AutoEnsembleClassifier",
    "AutoEnsembleRegressor",
    "BoosterClassifier",
    "BoosterRegressor",
    "load",
    "read_table",
    "save",
]

_HOMES = {
    "AutoEnsembleClassifier": "automl.estimators",
    "AutoEnsembleRegressor": "automl.estimators",
    "BoosterClassifier": "booster",
    "BoosterRegressor": "booster",
    "load": "model",
    "read_table": "data",
    "save": "model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'autoens' has no attribute {name!r}")
    return getattr(import_module(f"autoens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
