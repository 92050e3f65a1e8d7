"""Quick runs, and models whose formula is known."""

from dataclasses import replace

import numpy as np
import pytest

from autoens.automl.problem import problem_from_arrays
from autoens.automl.training import train
from autoens.config.parse import compose
from autoens.deadline import Deadline
from autoens.ensemble.blend import Blend
from autoens.ensemble.member import Candidate, Member


@pytest.fixture(scope="session")
def run():
    def run(X, y, *overrides, weights=None):
        settings = compose(["budget.seconds=null", "budget.trials=2", "n_jobs=1", *overrides])
        problem = problem_from_arrays(X, y, weights, settings.task, settings, lambda event: None)
        return train(problem, settings, Deadline(), lambda event: None)

    return run


@pytest.fixture(scope="session")
def outcomes(run, make_table):
    return {task: run(*make_table(task, rows=500)) for task in ("binary", "multiclass", "regression")}


@pytest.fixture(scope="session")
def with_member():
    """The model of a regression, with one member of these fold models in place of its ensemble."""

    def swap(model, *estimators):
        member = Member(Candidate("known", "linear", {}, 0), estimators)
        return replace(model, members=(member,), combiner=Blend(np.ones(1)))

    return swap
