"""Features that read the target, and so are made inside each fold."""

from autoens.features.made.recipe import FEATURES, Recipe

__all__ = ["FEATURES", "Recipe"]
