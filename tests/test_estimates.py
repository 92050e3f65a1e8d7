"""Intervals cover what they claim to."""

import numpy as np
import pytest

from autoens import AutoEnsembleClassifier
from autoens.automl.uncertainty import Scorer
from autoens.data.folds import Structure
from autoens.data.truth import Truth
from autoens.ensemble.dataset import Dataset
from autoens.features import Table
from autoens.metrics import choose_metric
from autoens.metrics.interval import batch_means, jackknife

AUC = choose_metric("roc_auc", "binary")


def dataset(X, y, groups=None, times=None, count=5, share=None):
    structure = Structure(groups, times)
    return Dataset(Table(None, X, structure), Truth(y), structure.split(y, count, 0, share))


def cross_validated_chance(seed, copies):
    """The interval for a nearest-centroid rule on coin flips."""
    rng = np.random.default_rng(seed)
    groups = np.tile(np.arange(300 // copies), copies)
    X, y = rng.normal(size=(300, 8))[groups], rng.integers(0, 2, 300)[groups]
    data, parts = dataset(X, y, groups), []
    for fold in data.folds:
        scores = X[fold.valid] @ (X[fold.train].T @ (y[fold.train] - y[fold.train].mean()))
        parts.append(np.column_stack([-scores, scores]))
    return Scorer(data, AUC, seed).estimate(data.out_of_fold(parts))


@pytest.mark.parametrize("copies", [1, 5])
def test_on_coin_flips_the_interval_covers_chance(copies):
    estimates = [cross_validated_chance(seed, copies) for seed in range(200)]
    assert 0.92 <= np.mean([each.low <= 0.5 <= each.high for each in estimates]) < 0.995


def test_batch_means_agree_with_the_jackknife_on_large_parts():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 20_000)
    predicted = np.column_stack([y, y + rng.normal(size=len(y))])
    slow, quick = (
        method(lambda rows: AUC.score(y[rows], predicted[rows], None), np.arange(len(y)) % 20).estimate()
        for method in (jackknife, batch_means)
    )
    assert quick.high - quick.low == pytest.approx(slow.high - slow.low, rel=0.05)


def test_the_gain_is_paired():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 1000)
    data = dataset(y, y)
    truth, noise = data.validated_truth.y, rng.normal(size=1000)
    better, worse = (np.column_stack([truth, lift * truth + noise]) for lift in (1.05, 1.0))
    scorer = Scorer(data, AUC, 0)
    assert scorer.estimate(better).low < scorer.estimate(worse).value
    assert scorer.gain(better, worse[:600]).low > 0


@pytest.mark.parametrize("split", [{}, {"count": 1, "share": 0.5}, {"times": np.arange(300.0)}])
def test_only_a_choice_among_equals_flatters(split):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 300)
    scorer = Scorer(dataset(y, y, **split), AUC, 0)
    guesses = rng.uniform(0.3, 0.7, (30, len(scorer.data.validated)))
    equals = [np.column_stack([1 - guess, guess]) for guess in guesses]
    winner = 0.9 * np.eye(2)[scorer.data.validated_truth.y] + 0.05
    assert scorer.flattery(equals) > 0.01
    assert scorer.flattery([*equals, winner]) == scorer.flattery(equals[:1]) == 0


def test_copied_rows_with_coin_flip_labels_score_as_chance(kernels):
    def estimate(seed):
        rng = np.random.default_rng(seed)
        X, y = np.tile(rng.normal(size=(100, 5)), (3, 1)), np.tile(rng.integers(0, 2, 100), 3)
        overrides = ["learners=booster", "ensemble=stack", "baseline=null"]
        return AutoEnsembleClassifier(None, trials=2, overrides=overrides).fit(X, y).scores_.estimate.value

    assert np.mean([estimate(seed) for seed in range(6)]) == pytest.approx(0.5, abs=0.08)
