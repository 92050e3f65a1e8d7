"""The rules on plain arrays, and the recognition of training rows."""

import numpy as np
import pytest

from autoens.data.truth import Truth
from autoens.ensemble.methods import votes
from autoens.sketch import Sketch


@pytest.mark.parametrize("count", [1, 4, 7])
def test_a_weighted_median_is_the_median_of_repeats(count):
    rng = np.random.default_rng(count)
    amounts, weights = rng.normal(size=(count, 50)), rng.integers(1, 4, count)
    expected = np.median(np.repeat(amounts, weights, axis=0), axis=0)
    np.testing.assert_allclose(votes.median(amounts, weights / 10), expected)


def test_merit_is_the_log_odds_of_being_right_and_none_for_guessing():
    truth = Truth(np.zeros(1000, np.intp))
    right_in = {share: votes.one_hot((np.arange(1000) >= 1000 * share) * 1, 2) for share in (0.4, 0.8, 1)}
    assert votes.merit(right_in[0.8], truth) == pytest.approx(np.log(4), abs=0.01)
    assert votes.merit(right_in[0.4], truth) == 0
    assert np.log(4) < votes.merit(right_in[1], truth) < np.inf


@pytest.mark.parametrize("n_rows", [60, 3000, 100_000])
def test_training_rows_are_known_in_any_order_in_part_and_among_others(n_rows):
    rng = np.random.default_rng(0)
    seen, fresh = rng.normal(size=(2, n_rows, 4))
    seen[::3, 0] = np.nan
    sketch, shuffled = Sketch.of(seen), rng.permutation(seen)
    assert sketch.overlaps(shuffled.astype(np.float32))
    assert sketch.overlaps(shuffled[: max(15, n_rows // 30)])
    assert sketch.overlaps(np.vstack([fresh, shuffled[: n_rows // 3]]))
    assert not sketch.overlaps(fresh)
    assert not sketch.overlaps(np.vstack([fresh, seen[: n_rows // 100 + 1]]))


@pytest.mark.parametrize("n_columns", [1, 4, 8, 11, 14])
def test_natural_repeats_are_no_overlap(n_columns):
    rng = np.random.default_rng(n_columns)
    for n_seen, n_fresh in rng.choice([30, 300, 3000], (25, 2)):
        seen, fresh = ((rng.random((count, n_columns)) < 0.3) * 1.0 for count in (n_seen, n_fresh))
        assert not Sketch.of(seen).overlaps(fresh)
