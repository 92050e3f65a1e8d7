"""From an ensemble to a model that someone can act on."""

from collections.abc import Sequence

import numpy as np

from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.ensemble.combine import Combined
from autoens.ensemble.member import Member
from autoens.events import Listener
from autoens.model import Model


def finish_model(
    problem: Problem, members: Sequence[Member], combined: Combined, settings: Settings, listener: Listener
) -> tuple[Model, np.ndarray]:
    """The model, and the out-of-fold predictions by which it is to be judged."""
    ids = tuple(problem.schema[name].name for name in settings.data.id)
    return Model(problem.schema, problem.target, ids, tuple(members), combined.combiner), combined.predictions
