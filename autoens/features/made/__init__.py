"""Features that read the target, and so are made inside each fold."""

from autoens.features.made.recipe import BASIC_FEATURES, FEATURES, Recipe

__all__ = ["BASIC_FEATURES", "FEATURES", "Recipe"]
