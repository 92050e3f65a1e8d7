"""Seeds, and the rows that a learner takes where it does not take them all as they are."""

import numpy as np

from autoens.features import Examples

RandomState = int | np.random.RandomState | None

_STOPPING_FOLDS = 8  # of which one is held out


def generator(random_state: RandomState) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):  # which NumPy takes only from 2.2
        random_state = draw_seed(random_state)
    return np.random.default_rng(random_state)


def draw_seed(random_state: RandomState) -> int:
    """One that any library takes."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**31))


def shuffled(examples: Examples, rng: np.random.Generator, most: int | None = None) -> Examples:
    """Rows that have weight, in random order: so the first few, however many, are a sample."""
    return examples[rng.permutation(np.flatnonzero(examples.truth.weight_or_ones))[:most]]


def hold_out(examples: Examples, folds: int = _STOPPING_FOLDS) -> tuple[Examples, Examples]:
    """Rows to fit on, and one of so many folds to judge the fit by. In time, it is the latest."""
    fold = examples.folds(folds, seed=0)[-1]
    return examples[fold.train], examples[fold.valid]


def in_proportion(sizes: np.ndarray, count: int, offset: float = 0.5) -> np.ndarray:
    """The rows at `count` evenly spaced marks, when all are laid end to end with these sizes."""
    ends = np.cumsum(sizes)
    return ends.searchsorted((np.arange(count) + offset) * (ends[-1] / count))
