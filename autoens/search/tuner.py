"""One learner's part in the search: its openings, its Optuna study, and what its candidates have cost."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import optuna
from optuna.trial import TrialState

from autoens.config.learners import LearnerSettings, Params
from autoens.config.settings import SearchSettings
from autoens.ensemble.crossfit import CrossFit
from autoens.search.portfolio import Opening
from autoens.search.space import distributions, from_optuna, to_optuna

_RANDOM_TRIALS = 6  # before TPE has enough to model
_TRIALS_BEFORE_PRUNING = 3
_MOST_REPEATS = 20  # proposals of points already tried, after which a space counts as used up
_MOST_MISHAPS = 3  # failures and timeouts in a row, after which a learner retires
FASTEST_RATE = 0.3
_UNCONVERGED = 1.6  # a fit that the clock stopped is taken to have needed this much longer


@dataclass(frozen=True)
class Proposal:
    trial: optuna.Trial
    number: int  # from 1, within its learner
    params: Params
    is_start: bool
    cost: float = 1.0


class Tuner:
    """`adapt` completes a setting for this table and metric."""

    def __init__(
        self,
        name: str,
        learner: LearnerSettings,
        openings: Sequence[Opening],
        adapt: Callable[[Params], Params],
        study: optuna.Study,
    ) -> None:
        self.name, self.learner, self.openings = name, learner, list(openings)
        self.costs: list[float] = []  # seconds of work, for each candidate that has ended
        self.fold_costs: list[float] = []
        self.follows_portfolio = bool(openings[0].kind)
        self.proposed = 0
        self._adapt, self._study, self._space = adapt, study, distributions(learner)
        self._base, self._base_error = openings[0].params, math.inf  # gives what is not searched
        self._tried: list[Params] = []
        self._paces: list[float] = []
        self._mishaps = 0
        self._used_up = False

    @property
    def has_more(self) -> bool:
        if self.openings and self.learner.each:
            return True
        return not self._used_up and self._mishaps < _MOST_MISHAPS and bool(self.openings or self._space)

    @property
    def searches(self) -> bool:
        return self.has_more and bool(self._space)

    def ask(self) -> Proposal | None:
        if self.openings:
            opening = self.openings.pop(0)
            return self._propose(self._adapt(opening.params), is_start=True, cost=opening.cost)
        for _ in range(_MOST_REPEATS):
            trial = self._study.ask(self._space)
            params = self._adapt(self._base | from_optuna(self.learner, trial.params))
            if params not in self._tried:
                return self._propose(params, is_start=False, trial=trial)
            self._study.tell(trial, state=TrialState.FAIL)
        self._used_up = True
        return None

    def promote(self, params: Params) -> None:
        """Propose this setting next, for more rows. The paces of fewer rows no longer hold."""
        self.openings.insert(0, Opening(params, rank=0))
        self._paces.clear()

    def recall(self, params: Params, is_start: bool, number: int) -> Proposal:
        """A trial of the run that this one resumes."""
        if is_start:
            alike = [each for each in self.openings if _unpaced(self._adapt(each.params)) == _unpaced(params)]
            self.openings = [each for each in self.openings if each not in alike[:1]]
        proposal = self._propose(params, is_start)
        self.proposed = max(self.proposed - 1, number)
        return proposal

    def _propose(
        self, params: Params, is_start: bool, cost: float = 1.0, trial: optuna.Trial | None = None
    ) -> Proposal:
        if trial is None:
            self._study.enqueue_trial(to_optuna(self.learner, params))
            trial = self._study.ask(self._space)
        self._tried.append(params)
        self.proposed += 1
        return Proposal(trial, self.proposed, params, is_start, cost)

    def expected_pace(self, proposal: Proposal | Opening) -> float | None:
        """What this setting's `pace` will be, if that is known and the learning rate is free."""
        if not self._paces or "learning_rate" in self.learner.fixed or "learning_rate" not in proposal.params:
            return None
        return statistics.median(self._paces[-3:]) * proposal.cost

    def lags(self, proposal: Proposal, first_loss: float) -> bool:
        """Starts never do: they are there to be unlike, not to be the best."""
        proposal.trial.report(first_loss, step=0)
        return not proposal.is_start and proposal.trial.should_prune()

    def tell(self, proposal: Proposal, params: Params, result: CrossFit, error: float | None) -> None:
        """`params` are those that were fitted, whose learning rate the clock may have raised."""
        self.costs.append(result.seconds)
        self.fold_costs += [result.fold_seconds] if result.fold_seconds else []
        self._mishaps = self._mishaps + 1 if result.status in ("failed", "timed out") else 0
        if result.status == "timed out" and len(self.costs) == 1:
            self._used_up = True  # too slow for this table
        if result.rounds and params.get("learning_rate") and params.get("early_stopping_rounds"):
            self._paces.append(
                pace(result.fold_seconds, result.rounds, params, result.cut_short) / proposal.cost
            )
        if error is None or math.isnan(error):
            state = TrialState.PRUNED if result.status == "pruned" else TrialState.FAIL
            self._study.tell(proposal.trial, state=state)
            return
        self._study.tell(proposal.trial, error)
        if proposal.is_start and error < self._base_error and self.follows_portfolio:
            self._base, self._base_error = proposal.params, error


def pace(seconds: float, rounds: int, params: Params, cut_short: bool) -> float:
    """A fit's seconds to its best round, times its learning rate.

    Rounds to converge go as 1 / rate, so this product carries over from one fit to the next.
    """
    seconds *= _UNCONVERGED if cut_short else 1
    return seconds * rounds / (rounds + params["early_stopping_rounds"]) * params["learning_rate"]


def _unpaced(params: Params) -> Params:
    return params | {"learning_rate": None}


def create_study(search: SearchSettings, seed: int) -> optuna.Study:
    samplers = {
        "tpe": optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed),
        "random": optuna.samplers.RandomSampler(seed=seed),
    }
    pruner = optuna.pruners.MedianPruner(n_startup_trials=_TRIALS_BEFORE_PRUNING)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it announces each new study
    try:
        return optuna.create_study(sampler=samplers[search.sampler], pruner=pruner)
    finally:
        optuna.logging.set_verbosity(verbosity)
