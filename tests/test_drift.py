"""Drift is named by column, once, and only where it is real."""

import numpy as np
import pandas as pd
import pytest

from autoens.data import Schema
from autoens.model.drift import Profile, Watch


def rows(count, seed):
    """Columns that invite false alarms: heavy tails, a sentinel, mostly zeros, a long tail of levels."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": rng.lognormal(10, 2, count),
            "change": rng.standard_cauchy(count),
            "days": np.where(rng.random(count) < 0.04, 9999, rng.integers(1, 9, count)),
            "refund": np.where(rng.random(count) < 0.97, 0, rng.exponential(50, count)),
            "age": np.where(rng.random(count) < 0.1, np.nan, rng.integers(18, 80, count)),
            "shop": [f"shop {number}" for number in rng.zipf(1.3, count)],
            "plan": rng.choice(["basic", "plus", "pro"], count),
        }
    )


@pytest.fixture(scope="module")
def watch():
    schema = Schema.infer(trained := rows(2000, 0), types={"shop": "category"})
    profile = Profile.fit(schema, schema.encode(trained).matrix.values)

    def over(*chunks):
        watching = Watch(schema, profile)
        for chunk in chunks:
            watching.add(schema.encode(chunk, unseen=watching.unseen).matrix.values)
        return watching

    return over


@pytest.mark.parametrize(("count", "batches"), [(1, 30), (10, 150), (30, 100), (300, 20), (20_000, 1)])
def test_ordinary_rows_raise_no_alarm(watch, count, batches):
    new = rows(count * batches, count)
    assert [alarm for at in range(batches) for alarm in watch(new[at::batches]).alarms()] == []


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("income", lambda values: values * 100, r"about (9\d|1[012]0) times larger"),
        ("change", lambda values: values / 100, r"about (9\d|1[012]0) times smaller"),
        (
            "age",
            lambda values: values.mask(values > 50),
            r"5\d% of rows are blank, against 1?\d% in training",
        ),
        ("plan", lambda values: values.replace("pro", "gold"), r"3\d% of rows have a new level, against 0%"),
    ],
)
def test_a_change_is_named_once_however_the_rows_are_cut(watch, column, change, message):
    new = rows(600, 1)
    new[column] = change(new[column])
    whole, cut = watch(new), watch(*(new[start : start + 50] for start in range(0, 600, 50)))
    (alarm,) = whole.alarms()
    assert pd.Series(alarm).str.match(f"Drift in column '{column}': .*{message}").all(), alarm
    assert (cut.alarms(), sorted(cut.counts())) == ([alarm], sorted(whole.counts()))
