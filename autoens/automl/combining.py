"""Join the finalists into one ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from autoens.automl.deciding import scorable_out_of_fold
from autoens.automl.problem import Problem
from autoens.config.ensembles import BlendSettings, NnlsSettings, StackSettings, VoteSettings
from autoens.config.learners import FixedLearner
from autoens.config.settings import Settings
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.blend import Blend
from autoens.ensemble.combine import Combined, Fit, Readings, combine
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.layering import Layering
from autoens.ensemble.member import Candidate
from autoens.ensemble.nnls import least_squares_blend
from autoens.ensemble.stack import Stack
from autoens.ensemble.vote import Vote
from autoens.events import Listener, Note
from autoens.execution import Workers, count_workers
from autoens.metrics import Metric
from autoens.search import Finalist, Record
from autoens.search.lineup import aimed, seed_of

_FEWEST_TO_STACK = 2000  # validated rows
# Of work, for each row and finalist (and class, but for the blend).
_BLEND_SECONDS = 5e-9  # a round
_STACK_SECONDS = 1.2e-7
_SOLVE_SECONDS = 1.5e-8


class Entrant(NamedTuple):
    name: str
    learner: str
    is_start: bool
    predictions: np.ndarray


def combine_finalists(
    problem: Problem,
    record: Record,
    settings: Settings,
    deadline: Deadline,
    workers: Workers,
    listener: Listener,
    replay: Readings | None = None,
) -> Combined:
    """`replay` takes the `readings` of an earlier result, and makes every fit stop where it did then."""
    entrants = [
        Entrant(each.trial.name, each.trial.learner, each.is_start, each.predictions)
        for each in record.finalists
    ]
    combining = Combining(problem.data, problem.metric, settings, deadline, workers, listener, replay)
    combined = combining(entrants)
    if combined.rivals:
        listener(Note(_compare(problem, combined, settings)))
    return combined


def combining_seconds(problem: Problem, settings: Settings, finalists: Sequence[Finalist]) -> float:
    """What the search must leave for `combine_finalists`."""
    wanted, data = settings.ensemble, problem.data
    fits = max(len(data.folds), 5) / count_workers(settings.n_jobs)
    cells, outputs = len(data.validated) * len(finalists), max(1, len(problem.target.classes))
    if isinstance(wanted, NnlsSettings | VoteSettings):
        return fits * cells * outputs * _SOLVE_SECONDS
    seconds = fits * cells * wanted.rounds * _BLEND_SECONDS
    if isinstance(wanted, BlendSettings):
        return seconds
    share = wanted.share * (settings.budget.seconds or 0)
    return seconds + (share if wanted.layers else min(share, fits * cells * outputs * _STACK_SECONDS))


@dataclass(frozen=True)
class Combining:
    """The combiner that `settings.ensemble` asks for, on predictions for the validated rows of `data`."""

    data: Dataset
    metric: Metric
    settings: Settings
    deadline: Deadline
    workers: Workers
    listener: Listener
    replay: Readings | None = None

    def __call__(self, entrants: Sequence[Entrant]) -> Combined:
        predictions = [entrant.predictions for entrant in entrants]
        match wanted := self.settings.ensemble:
            case BlendSettings():
                return self._blend(predictions, wanted.rounds)
            case NnlsSettings():
                return self._combine("nnls", lambda *given: least_squares_blend(*given[:2]), predictions)
            case VoteSettings():
                return self._combine("vote", self._vote(wanted, entrants), predictions)
        blend = self._blend(predictions, wanted.rounds)
        if (stack := self._stack(wanted, predictions, blend)) is None:
            self.listener(Note("A layer of the stack has no member, so the model is the plain blend."))
            return blend
        return replace(
            stack, rivals={"blend": blend.predictions}, readings={**blend.readings, **stack.readings}
        )

    def _combine(self, name: str, fit: Fit, predictions: Sequence[np.ndarray]) -> Combined:
        return combine(fit, predictions, self.data, self.workers, self.deadline, name, self.replay)

    def _blend(self, predictions: Sequence[np.ndarray], rounds: int) -> Combined:
        def fit(given: Sequence[np.ndarray], truth: Truth, deadline: Deadline) -> Blend:
            return Blend.fit(given, truth, self.metric.loss, deadline, rounds=rounds)

        return self._combine("blend", fit, predictions)

    def _vote(self, wanted: VoteSettings, entrants: Sequence[Entrant]) -> Fit:
        def votes_alone(entrant: Entrant) -> bool:
            is_variant = entrant.is_start and bool(self.settings.learners[entrant.learner].each)
            return is_variant or wanted.voters == "all"

        seats = [(each.learner, each.name if votes_alone(each) else "") for each in entrants]
        named = wanted.weights if isinstance(wanted.weights, dict) else {}
        given = None if wanted.weights == "learned" else [named.get(each.learner, 1.0) for each in entrants]
        fit = partial(Vote.fit, loss=self.metric.loss, rule=wanted.voting, seats=seats, given=given)
        return lambda predictions, truth, deadline: fit(predictions, truth)

    def _stack(
        self, wanted: StackSettings, predictions: Sequence[np.ndarray], blend: Combined
    ) -> Combined | None:
        def fit_linear(given: Sequence[np.ndarray], truth: Truth, deadline: Deadline) -> Stack:
            return Stack.fit(given, truth, self.metric.loss, deadline, l2=wanted.l2)

        if wanted.layers is None:
            return self._combine("stack", fit_linear, predictions)
        layers = [
            [self._candidate(f"ensemble.layers.{number}.{name}", recipe) for name, recipe in layer.items()]
            for number, layer in enumerate(wanted.layers)
        ]
        layering = Layering(
            layers,
            wanted.passthrough,
            self.metric.loss,
            self.workers,
            self.deadline,
            self.listener,
            self.replay,
        )
        return layering(predictions, self.data, blend)

    def _candidate(self, name: str, recipe: FixedLearner) -> Candidate:
        params = aimed(recipe.kind, recipe.params, self.metric)
        return Candidate(name, recipe.kind, params, seed_of(name, self.settings))


def _compare(problem: Problem, combined: Combined, settings: Settings) -> str:
    truth, metric = problem.data.validated_truth, problem.metric
    stack, blend = (
        metric.score(truth.y, scorable_out_of_fold(problem, each, settings), truth.weight)
        for each in (combined.predictions, combined.rivals["blend"])
    )
    text = f"The stack has {metric.name} {stack:.5g} out of fold, and the plain blend {blend:.5g}."
    if len(truth) < _FEWEST_TO_STACK:
        text += f" On {len(truth):,} validated rows, stacking is likely to overfit: prefer ensemble=blend."
    return text
