import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoens.data.folds import Structure
from autoens.errors import DataError


def zeros(rows):
    return np.zeros(rows, dtype=np.intp)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(2, 7), st.integers(0, 99))
def test_folds_are_disjoint_even_and_train_on_every_class(sizes, count, seed):
    y = np.repeat(np.arange(len(sizes) + 1), [10, *sizes])
    folds = Structure().folds(y, count, seed)
    validated = np.concatenate([fold.valid for fold in folds])
    assert sorted(validated) == list(np.flatnonzero(np.bincount(y)[y] > 1))
    for fold in folds:
        assert sorted([*fold.train, *fold.valid]) == list(range(len(y)))
        assert set(y[fold.train]) == set(y)
    per_class = np.array([np.bincount(y[fold.valid], minlength=y.max() + 1) for fold in folds])
    assert np.ptp(per_class, axis=0).max() <= 1


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(4, 60), st.integers(0, 9), st.integers(0, 9), st.integers(0, 4), st.integers(0, 99))
def test_any_structure_gives_usable_folds(rows, groups, periods, gap, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, rows)
    times = np.where(rng.random(rows) < 0.1, -np.inf, rng.integers(0, periods, rows)) if periods else None
    folds = Structure(rng.integers(0, groups, rows) if groups else None, times, gap).folds(y, 5, seed)
    validated = np.concatenate([fold.valid for fold in folds])
    assert len(set(validated)) == len(validated)
    for fold in folds:
        assert len(fold.valid) and not set(fold.train) & set(fold.valid)
        assert set(y[fold.train]) == set(y)


def test_the_seed_decides_the_folds():
    def first_fold(seed):
        return list(Structure().folds(zeros(50), 5, seed)[0].valid)

    assert first_fold(0) == first_fold(0) != first_fold(1)


def test_groups_stay_whole_and_share_out_a_rare_class():
    groups = np.repeat(np.arange(100), 6)
    y = ((groups % 10 == 0) & (np.arange(600) % 6 == 5)).astype(np.intp)  # in a group's last row
    for fold in Structure(groups).folds(y, 5, 0):
        assert not set(groups[fold.train]) & set(groups[fold.valid])
        assert (y[fold.valid].sum(), len(fold.valid)) == (2, 120)


def test_forward_folds_score_the_latest_periods_after_a_gap():
    times = np.random.default_rng(0).permutation(np.repeat(np.arange(10.0), 20))
    folds = Structure(times=times, gap=2).split(zeros(200), 5, 0, share=0.5)
    assert [set(times[fold.valid]) for fold in folds] == [{5}, {6}, {7}, {8}, {9}]
    assert [len(fold.train) for fold in folds] == [60, 80, 100, 120, 140]
    assert [times[fold.train].max() for fold in folds] == [2, 3, 4, 5, 6]


def test_groups_and_time_hold_together():
    groups, times = np.repeat(np.arange(50), 12), np.tile(np.arange(12.0), 50)
    folds = Structure(groups, times).split(zeros(600), 4, 0)
    assert len(folds) == 4
    for fold in folds:
        assert times[fold.train].max() < times[fold.valid].min()
        assert not set(groups[fold.train]) & set(groups[fold.valid])


def test_a_late_class_lends_only_its_first_row():
    y = (np.arange(100) >= 90).astype(np.intp)
    folds = Structure(times=np.arange(100.0)).split(y, 4, 0)
    assert [list(fold.train[fold.train >= fold.valid.min()]) for fold in folds] == [[90]] * 4


@pytest.mark.parametrize("share", [0.1, 0.3, 0.75])
def test_a_holdout_takes_its_share_of_each_class(share):
    y = np.repeat([0, 1], [900, 100])
    (fold,) = Structure().split(y, 1, 0, share)
    assert np.bincount(y[fold.valid]) == pytest.approx([900 * share, 100 * share], abs=1)


def test_one_group_cannot_be_split_but_a_fit_may_split_its_rows():
    assert Structure(zeros(20)).split(zeros(20), 5, 0) == []
    assert len(Structure(zeros(20)).folds(zeros(20), 5, 0)) == 5


def test_one_row_cannot_be_split():
    with pytest.raises(DataError, match="too few"):
        Structure().folds(zeros(1), 5, 0)
