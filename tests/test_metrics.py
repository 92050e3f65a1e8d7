from functools import partial

import numpy as np
import pytest
from sklearn import metrics as oracle

from autoens.errors import ConfigError
from autoens.metrics import choose_metric, jackknife


def of_labels(score, **options):
    return lambda y, p, **weight: score(y, p.argmax(axis=1), **options, **weight)


FOR_CLASSES = {
    "log_loss": oracle.log_loss,
    "brier": oracle.brier_score_loss,
    "accuracy": of_labels(oracle.accuracy_score),
    "balanced_accuracy": of_labels(oracle.balanced_accuracy_score),
    "mcc": of_labels(oracle.matthews_corrcoef),
    "sklearn.metrics.cohen_kappa_score": of_labels(oracle.cohen_kappa_score),
}
ORACLES = {  # the positive class is the first
    "binary": FOR_CLASSES
    | {
        "roc_auc": lambda y, p, **weight: oracle.roc_auc_score(y, p[:, 1], **weight),
        "average_precision": lambda y, p, **weight: oracle.average_precision_score(y == 0, p[:, 0], **weight),
        "f1": of_labels(oracle.f1_score, pos_label=0),
        "sklearn.metrics.recall_score": of_labels(oracle.recall_score, pos_label=0),
        "sklearn.metrics.roc_auc_score": lambda y, p, **weight: oracle.roc_auc_score(y, p[:, 1], **weight),
    },
    "multiclass": FOR_CLASSES | {"f1": of_labels(oracle.f1_score, average="macro")},
    "regression": {
        "rmse": oracle.root_mean_squared_error,
        "mae": oracle.mean_absolute_error,
        "rmsle": oracle.root_mean_squared_log_error,
        "r2": oracle.r2_score,
        "pinball": oracle.mean_pinball_loss,
        "pinball:0.9": partial(oracle.mean_pinball_loss, alpha=0.9),
    },
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("task", "name"), [(task, name) for task in ORACLES for name in ORACLES[task]])
def test_scores_match_scikit_learn(task, name, weighted):
    rng, classes = np.random.default_rng(0), {"binary": "ab", "multiclass": "abcd", "regression": ""}[task]
    if classes:
        tied = rng.integers(1, 10, (200, len(classes)))
        y, predicted = rng.integers(0, len(classes), 200), tied / tied.sum(axis=1, keepdims=True)
        predicted = predicted if len(classes) > 2 else np.column_stack([tied[:, 0], 16 - tied[:, 0]]) / 16
    else:
        y, predicted = rng.exponential(size=(2, 200))
    weight = rng.exponential(size=200) if weighted else None
    metric = choose_metric(name, task, 0 if task == "binary" else None, list(classes))
    expected = ORACLES[task][name](y, predicted, sample_weight=weight)
    assert metric.score(y, predicted, weight) == pytest.approx(expected)


def test_a_weightless_row_on_top_does_not_spoil_average_precision():
    y, scores, weight = np.array([0, 1, 0, 1]), np.array([0.9, 0.8, 0.5, 0.2]), np.array([0.0, 1, 2, 1])
    score = choose_metric("average_precision", "binary").score(
        y, np.column_stack([1 - scores, scores]), weight
    )
    assert score == pytest.approx(oracle.average_precision_score(y[1:], scores[1:], sample_weight=weight[1:]))


def test_narrow_class_codes_are_counted_right():
    y = np.arange(100, dtype=np.int8)
    assert choose_metric("accuracy", "multiclass").score(y, np.eye(100), None) == 1


def test_a_constant_target_has_no_r2():
    assert np.isnan(choose_metric("r2", "regression").score(np.full(3, 0.1), np.zeros(3), None))


def test_the_direction_of_a_users_metric_is_found():
    assert choose_metric("sklearn.metrics.explained_variance_score", "regression").higher_is_better
    assert not choose_metric("sklearn.metrics.max_error", "regression").higher_is_better
    with pytest.raises(ConfigError, match="cannot be used: ModuleNotFoundError"):
        choose_metric("nowhere.score", "regression")


def test_each_task_has_its_default_and_refuses_the_others():
    defaults = [choose_metric("auto", task).name for task in ("binary", "multiclass", "regression")]
    assert defaults == ["roc_auc", "log_loss", "rmse"]
    with pytest.raises(ConfigError, match="for a regression task"):
        choose_metric("roc_auc", "regression")
    with pytest.raises(ConfigError, match="Did you mean 'log_loss'"):
        choose_metric("logloss", "binary")


def test_the_interval_covers_the_truth_19_times_in_20():
    def covers(values):
        estimate = jackknife(lambda rows: values[rows].mean(), np.arange(200) % 20).estimate()
        return estimate.low < 0 < estimate.high

    samples = np.random.default_rng(0).normal(size=(600, 200))
    assert 0.92 < np.mean([covers(values) for values in samples]) < 0.98


def test_equal_weights_need_no_parameter_of_a_users_metric():
    y = np.arange(4.0)
    assert choose_metric("sklearn.metrics.max_error", "regression").score(y, 2 * y, np.ones(4)) == 3
