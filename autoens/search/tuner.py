"""One learner's part in the search: its Optuna study, and what its candidates have cost."""

import statistics
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.trial import TrialState

from autoens.config.learners import LearnerSettings
from autoens.config.settings import SearchSettings
from autoens.ensemble.crossfit import CrossFit
from autoens.search.space import distributions, starting_points

_RANDOM_TRIALS = 6  # before TPE has enough to model
_TRIALS_BEFORE_PRUNING = 3
_MOST_REPEATS = 20  # proposals of points already tried, after which a space counts as used up
_MOST_MISHAPS = 3  # failures and timeouts in a row, after which a learner retires
_FASTEST_RATE = 0.3
_UNCONVERGED = 2.5  # a fit that the clock stopped is taken to have needed this much longer


@dataclass(frozen=True)
class Proposal:
    trial: optuna.Trial
    number: int  # from 1, within its learner
    params: dict[str, Any]
    is_start: bool


class Tuner:
    def __init__(self, name: str, learner: LearnerSettings, search: SearchSettings, seed: int) -> None:
        self.name, self.learner = name, learner
        self.costs: list[float] = []  # seconds of work, for each candidate that has ended
        self.proposed = 0
        self.starved = False  # whether the clock stopped its latest candidate
        self._prune = search.prune
        self._space = distributions(learner)
        self._starts = starting_points(learner)
        self._study = _create_study(search, seed)
        self._tried: list[dict[str, Any]] = []
        self._paces: list[float] = []
        self._mishaps = 0
        self._used_up = False

    @property
    def has_starts_left(self) -> bool:
        return self.proposed < len(self._starts)

    @property
    def has_more(self) -> bool:
        alive = not self._used_up and self._mishaps < _MOST_MISHAPS
        return alive and (self.has_starts_left or bool(self._space))

    def ask(self) -> Proposal | None:
        is_start = self.has_starts_left
        base = self._starts[self.proposed if is_start else 0]
        if is_start:
            self._study.enqueue_trial({name: base[name] for name in self._space if name in base})
        for _ in range(_MOST_REPEATS):
            trial = self._study.ask(self._space)
            params = base | trial.params
            if params not in self._tried:
                self._tried.append(params)
                self.proposed += 1
                return Proposal(trial, self.proposed, params, is_start)
            self._study.tell(trial, state=TrialState.FAIL)
        self._used_up = True
        return None

    def fit_to_time(self, params: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Raise a learning rate that would not converge in `seconds` of work, unless the user fixed it.

        Rounds to converge go as 1 / rate, so a fit's cost times its rate, its pace, carries over.
        """
        if not self._paces or "learning_rate" in self.learner.fixed or "learning_rate" not in params:
            return params
        needed = round(min(statistics.median(self._paces) / seconds, _FASTEST_RATE), 3)
        return params | {"learning_rate": max(params["learning_rate"], needed)}

    def should_prune(self, proposal: Proposal, first_loss: float) -> bool:
        """Starts always finish: they are there to be unlike, not to be the best."""
        proposal.trial.report(first_loss, step=0)
        return self._prune and not proposal.is_start and proposal.trial.should_prune()

    def tell(self, proposal: Proposal, result: CrossFit, error: float | None) -> None:
        self.costs.append(result.seconds)
        self._mishaps = self._mishaps + 1 if result.status in ("failed", "timed out") else 0
        self.starved = result.cut_short
        if result.status == "timed out" and len(self.costs) == 1 and not self.has_starts_left:
            self._used_up = True  # too slow for this table
        if result.member is None:
            state = TrialState.PRUNED if result.status == "pruned" else TrialState.FAIL
            self._study.tell(proposal.trial, state=state)
            return
        self._study.tell(proposal.trial, error)
        rate = result.member.candidate.params.get("learning_rate")
        if rate and result.rounds:
            self._paces.append(result.seconds * rate * (_UNCONVERGED if result.cut_short else 1))


def _create_study(search: SearchSettings, seed: int) -> optuna.Study:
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
