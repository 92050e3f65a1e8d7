"""Compiling every kernel ahead of its use, so that no time budget pays for it."""

from collections.abc import Callable

import numpy as np

from autoens.booster.estimators.boosters import BoosterRegressor
from autoens.booster.estimators.forests import DecisionTreeRegressor
from autoens.booster.native.jit import CACHE_FOLDER


def compile_kernels(on_compile: Callable[[], object] = lambda: None) -> None:
    """Load the kernels that fit and predict, calling `on_compile` first if they have yet to be compiled."""
    if not any(CACHE_FOLDER.glob("*/*grow_tree*.nbc")):  # the last of the slow ones
        on_compile()
    X = np.arange(8.0).reshape(4, 2)
    for model in BoosterRegressor(n_estimators=1, n_jobs=1), DecisionTreeRegressor():
        model.fit(X, X[:, 0]).predict(X)
        model.predict(model.binner_.transform(X))
