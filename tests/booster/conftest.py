import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("engine", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("engine")


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def mixed():
    """Makes rows with blanks, a spike and categories (columns 0 and 1), and a noisy score for each."""

    def make(n_rows, seed=0):
        effects, random = np.random.default_rng(99).normal(size=(2, 60)), np.random.default_rng(seed)
        X = random.normal(size=(n_rows, 7))
        X[:, 0], X[:, 1] = random.integers(8, size=n_rows), random.integers(60, size=n_rows)
        X[:, 2] *= random.random(n_rows) < 0.3
        score = effects[0, X[:, 0].astype(int)] + effects[1, X[:, 1].astype(int)] / 2
        score += X[:, 2] + X[:, 3] * X[:, 4] + np.sin(2 * X[:, 5]) + random.normal(size=n_rows) / 2
        X[random.random(X.shape) < 0.05] = np.nan
        return X, score

    return make
