"""`command=diagnose`, and the study of bias and variance."""

import numpy as np
import pandas as pd
import pytest

from autoens.automl.diagnosis import ENSEMBLE, Diagnosis, Resample
from autoens.cli.main import main
from autoens.data.truth import Truth
from experiments.bias_variance import MODELS, decompose


def test_known_bias_and_variance_are_recovered():
    rng = np.random.default_rng(0)
    signal, noise = rng.normal(size=(2, 50_000))
    halves = []
    for _ in range(2):
        members = {"biased": signal + 2, "shaky": signal + rng.normal(0, 3, len(signal))}
        halves.append(members | {ENSEMBLE: np.mean(list(members.values()), axis=0)})
    diagnosis = Diagnosis([Resample.of(halves, ["biased", "shaky"], Truth(signal + noise))], {}, False)
    parts = diagnosis.bias_and_variance()
    np.testing.assert_allclose(parts.bias_and_noise, [5, 1, 2], atol=0.15)
    np.testing.assert_allclose(parts.variance, [0, 9, 2.25], atol=0.15)
    assert diagnosis.error_correlation().biased.shaky == pytest.approx(1 / np.sqrt(5 * 10), abs=0.02)
    sizes = diagnosis.ensemble_size()
    np.testing.assert_allclose(sizes.best_first, parts.error[[0, 2]])
    np.testing.assert_allclose(sizes.at_random, [parts.error[:2].mean(), parts.error[2]])


def test_the_command_shows_what_bagging_and_depth_do(tmp_path, capsys):
    arguments = ["command=diagnose", "experiment=bagging", "tracking=none"]
    arguments += ["budget.seconds=null", "budget.trials=5", f"hydra.run.dir={tmp_path}"]
    assert main(arguments) == 0
    assert ENSEMBLE in capsys.readouterr().out
    parts = pd.read_csv(tmp_path / "bias_variance.csv", index_col="model")
    assert parts.variance["bagged_1"] < parts.variance["tree"] / 2
    depth = pd.read_csv(tmp_path / "complexity.csv").query("curve == 'one tree: max_depth'")
    assert depth.bias_and_noise.iloc[-1] < depth.bias_and_noise.iloc[0]
    assert depth.variance.iloc[-1] > depth.variance.iloc[0]
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert main(arguments) == 1
    assert "already exists" in capsys.readouterr().err


def test_bagging_cuts_variance_and_boosting_cuts_bias():
    parts = decompose({name: model for name, model in MODELS.items() if "100 bagged" not in name}, 5, 300)
    assert parts.variance["deep trees, 10 bagged"] < parts.variance["deep tree"] / 3
    assert parts.bias["shallow trees, 300 by gradient boosting"] < parts.bias["shallow tree"] / 3
    assert parts.bias["shallow trees, 100 by AdaBoost"] < parts.bias["shallow tree"]
