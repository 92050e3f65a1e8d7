import numpy as np
import pytest
from sklearn import metrics as oracle

from autoens.errors import ConfigError
from autoens.metrics import METRICS, choose_metric, jackknife

ORACLES = {
    "roc_auc": lambda y, p, **weight: oracle.roc_auc_score(y, p[:, 1], **weight),
    "log_loss": oracle.log_loss,
    "accuracy": lambda y, p, **weight: oracle.accuracy_score(y, p.argmax(axis=1), **weight),
    "rmse": oracle.root_mean_squared_error,
    "mae": oracle.mean_absolute_error,
    "r2": oracle.r2_score,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", METRICS)
def test_scores_match_scikit_learn(name, weighted):
    rng = np.random.default_rng(0)
    if "regression" in METRICS[name].tasks:
        y, predicted = rng.normal(size=(2, 200))
    else:
        tied = rng.integers(1, 10, 200) / 10
        y, predicted = rng.integers(0, 2, 200), np.column_stack([1 - tied, tied])
    weight = rng.exponential(size=200) if weighted else None
    assert METRICS[name].score(y, predicted, weight) == pytest.approx(
        ORACLES[name](y, predicted, sample_weight=weight)
    )


def test_each_task_has_its_default_and_refuses_the_others():
    defaults = [choose_metric("auto", task).name for task in ("binary", "multiclass", "regression")]
    assert defaults == ["roc_auc", "log_loss", "rmse"]
    with pytest.raises(ConfigError, match="for a regression task"):
        choose_metric("roc_auc", "regression")
    with pytest.raises(ConfigError, match="Did you mean 'log_loss'"):
        choose_metric("logloss", "binary")


def test_the_interval_covers_the_truth_19_times_in_20():
    def covers(values):
        estimate = jackknife(lambda rows: values[rows].mean(), np.arange(200) % 20, (-np.inf, np.inf))
        return estimate.low < 0 < estimate.high

    samples = np.random.default_rng(0).normal(size=(600, 200))
    assert 0.92 < np.mean([covers(values) for values in samples]) < 0.98
