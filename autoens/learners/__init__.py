"""The base learners. Each module registers its own, and defers any costly import until it fits or loads."""

from importlib import import_module
from pkgutil import iter_modules

from autoens.learners.registry import LEARNERS, Learner

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["LEARNERS", "Learner"]
