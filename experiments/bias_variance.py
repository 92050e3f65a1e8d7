"""Bagging cuts variance and boosting cuts bias, on a problem whose truth is known.

    python -m experiments.bias_variance

Every model is fitted on many fresh samples of Friedman's first function, and compared with the
function itself. So bias is measured apart from the noise, which `command=diagnose` cannot do.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

from autoens import BoosterRegressor
from autoens.booster import DecisionTreeRegressor
from autoens.ensemble import AdaBoostRegressor, BaggingRegressor

DEEP, SHALLOW = DecisionTreeRegressor(), DecisionTreeRegressor(max_depth=2)
MODELS = {
    "deep tree": DEEP,
    "deep trees, 10 bagged": BaggingRegressor(DEEP, 10),
    "deep trees, 100 bagged": BaggingRegressor(DEEP, 100),
    "shallow tree": SHALLOW,
    "shallow trees, 100 bagged": BaggingRegressor(SHALLOW, 100),
    "shallow trees, 100 by AdaBoost": AdaBoostRegressor(SHALLOW, n_estimators=100),
    "shallow trees, 300 by gradient boosting": BoosterRegressor(n_estimators=300, max_depth=2, n_jobs=1),
}


def decompose(models: Mapping[str, Any], samples: int = 50, rows: int = 500) -> pd.DataFrame:
    X, truth = make_friedman1(2000, noise=0.0, random_state=samples)
    trainings = [make_friedman1(rows, noise=1.0, random_state=seed) for seed in range(samples)]
    parts = {}
    for name, model in models.items():
        predicted = np.array(
            [model.set_params(random_state=seed).fit(*each).predict(X) for seed, each in enumerate(trainings)]
        )
        error, variance = np.square(predicted - truth).mean(), predicted.var(axis=0, ddof=1).mean()
        parts[name] = {"bias": error - variance, "variance": variance, "error": error}
    return pd.DataFrame(parts).T


if __name__ == "__main__":
    print(decompose(MODELS).rename(columns={"bias": "bias²"}).round(2).to_string())
