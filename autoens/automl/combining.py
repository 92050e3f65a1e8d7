"""Join the finalists into one ensemble."""

from dataclasses import asdict
from functools import partial

from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.deadline import Deadline
from autoens.ensemble.combine import COMBINERS, Combined, combine
from autoens.events import Listener
from autoens.execution import Workers
from autoens.search import Record


def combine_finalists(
    problem: Problem,
    record: Record,
    settings: Settings,
    deadline: Deadline,
    workers: Workers,
    listener: Listener,
) -> Combined:
    options = asdict(settings.ensemble)
    fit = partial(COMBINERS[options.pop("kind")].fit, loss=problem.metric.loss, deadline=deadline, **options)
    return combine(fit, [finalist.predictions for finalist in record.finalists], problem.data, workers)
