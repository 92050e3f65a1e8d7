import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoens.data.folds import group_copies, make_folds
from autoens.errors import DataError


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(2, 7), st.integers(0, 99))
def test_folds_are_disjoint_even_and_train_on_every_class(sizes, count, seed):
    y = np.repeat(np.arange(len(sizes) + 1), [10, *sizes])
    folds = make_folds(y, np.arange(len(y)), count, seed)
    validated = np.concatenate([fold.valid for fold in folds])
    assert sorted(validated) == list(np.flatnonzero(np.bincount(y)[y] > 1))
    for fold in folds:
        assert sorted([*fold.train, *fold.valid]) == list(range(len(y)))
        assert set(y[fold.train]) == set(y)
    per_class = np.array([np.bincount(y[fold.valid], minlength=y.max() + 1) for fold in folds])
    assert np.ptp(per_class, axis=0).max() <= 1


def test_the_seed_decides_the_folds():
    def first_fold(seed):
        return list(make_folds(np.zeros(50), np.arange(50), 5, seed)[0].valid)

    assert first_fold(0) == first_fold(0) != first_fold(1)


def test_copies_share_a_fold():
    X = np.tile(np.random.default_rng(0).normal(size=(100, 4)), (3, 1))
    for fold in make_folds(np.zeros(300), group_copies(X, 0), 5, 0):
        assert not set(X[fold.train, 0]) & set(X[fold.valid, 0])


def test_natural_repeats_are_not_copies():
    X = np.random.default_rng(0).integers(0, [2, 2, 3], (300, 3)).astype(float)
    assert len(set(group_copies(X, 0))) == 300


def test_one_row_cannot_be_split():
    with pytest.raises(DataError, match="too few"):
        make_folds(np.zeros(1), np.arange(1), 5, 0)
