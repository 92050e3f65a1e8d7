"""Start candidates, and take in their results, until the budget is spent.

Under a clock, candidates start as others end, and learners share the seconds. With no clock,
they are proposed in batches and recorded in order, and learners share the trials: nothing then
depends on timing, so the result is the same for any number of workers.
"""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from autoens.config.settings import Settings
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFitter, Limits
from autoens.ensemble.member import Candidate
from autoens.errors import AutoensError
from autoens.events import Listener, Note
from autoens.metrics import Metric
from autoens.search.allowance import FIRST_MODEL_SECONDS, SHORTEST_SECONDS, USUAL_WEIGHT, Allowance, Purse
from autoens.search.cache import Cache
from autoens.search.journal import Entry, Journal
from autoens.search.judging import BASELINE, judge, prunes_by_blend
from autoens.search.ladder import Ladder
from autoens.search.lineup import baseline_tuner, line_up, seed_of
from autoens.search.memory import MemoryGuard
from autoens.search.record import Record
from autoens.search.space import confine
from autoens.search.standing import Standing
from autoens.search.tuner import Proposal, Tuner
from autoens.search.turns import Turns

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class _Running:
    tuner: Tuner
    proposal: Proposal
    candidate: Candidate
    allowance: Allowance
    future: Future[Entry]


@dataclass(frozen=True)
class Context:
    """`reserve` says how many seconds before the deadline to stop, given the finalists so far."""

    deadline: Deadline
    reserve: Callable[[Record], float]
    listener: Listener
    journal: Journal | None = None
    resumed: Sequence[Entry] = ()
    cache: Cache | None = None


class Search:
    def __init__(self, settings: Settings, fitter: CrossFitter, metric: Metric, context: Context) -> None:
        data, workers = fitter.data, fitter.workers.count
        self._settings, self._fitter, self._metric, self._context = settings, fitter, metric, context
        self._deadline, self._listener = Deadline(within=context.deadline), context.listener
        self._record, self._standing = Record(settings.search.keep), Standing(data, metric.loss)
        self._tuners = line_up(settings, data, metric, context.listener)
        self._baseline = baseline_tuner(settings, data, metric)
        self._memory = MemoryGuard(settings.budget.memory, fitter, context.listener)
        self._timed = settings.budget.seconds is not None
        # A candidate's first fold runs alone, so several must be under way to keep every worker busy.
        busy = max(workers // 2 + 1, workers - len(data.folds) + 1)
        self._width = busy if self._timed else settings.search.batch
        work = max(self._seconds_left(), FIRST_MODEL_SECONDS) * workers
        self._purse = Purse(self._deadline, self._seconds_left, work, workers, len(data.folds))
        self._ladder: Ladder | None = None
        if data.table.is_large:
            self._ladder = Ladder(data, self._purse, self._record, self._memory, not fitter.workers.cluster)
            self._purse = self._ladder.purse
        purse = self._purse if self._timed else None
        self._shape = len(data.folds[-1].train), data.table[:1].matrix.values.shape[1]
        self._turns = Turns(self._tuners, self._record, purse, self._shape[0])
        self._resumed = {entry.candidate.name: entry for entry in context.resumed}
        self._started = time.monotonic() - max((entry.finished for entry in context.resumed), default=0.0)
        self._running: list[_Running] = []
        self._since_gain = 0

    def run(self) -> Record:
        if self._timed:  # with no clock the same candidates come up again, and are looked up then
            self._recall()
        # These threads only hand folds to the workers and wait for them.
        with ThreadPoolExecutor(self._width, thread_name_prefix="autoens-candidate") as drivers:
            try:
                while self._launch(drivers):
                    self._collect()
            finally:
                self._deadline.cancel()
        self._conclude()
        return self._record

    def _recall(self) -> None:
        tuners = {tuner.name: tuner for tuner in self._everyone}
        for entry in self._resumed.values():
            candidate, tuner = entry.candidate, tuners.get(entry.learner)
            if tuner is None or tuner.learner.kind != candidate.kind:
                continue
            if confine(tuner.learner, candidate.params) == candidate.params:
                number = 1 if tuner is self._baseline else int(candidate.name.rpartition("_")[2])
                self._enter(tuner, tuner.recall(candidate.params, entry.is_start, number), entry)

    def _launch(self, drivers: ThreadPoolExecutor) -> bool:
        """Fill the free places. Gives whether anything is running."""
        while len(self._running) < self._width and (tuner := self._next_tuner()):
            if proposal := tuner.ask():
                allowance = self._sized(tuner, self._allowance(tuner, proposal))
                name = tuner.name if tuner is self._baseline else f"{tuner.name}_{proposal.number}"
                kind, seed = tuner.learner.kind, seed_of(name, self._settings)
                candidate = Candidate(
                    name, kind, allowance.params, seed, allowance.most_rows, allowance.threads
                )
                future = drivers.submit(self._fit, tuner, proposal, candidate, allowance.limits)
                self._running.append(_Running(tuner, proposal, candidate, allowance, future))
        return bool(self._running)

    def _fit(self, tuner: Tuner, proposal: Proposal, candidate: Candidate, limits: Limits) -> Entry:
        prune, entry = partial(self._prunes, tuner, proposal), self._resumed.get(candidate.name)
        if entry and entry.candidate == candidate:
            if entry.result.first_loss is not None:
                prune(entry.result.first_loss, np.empty(0))  # so that the pruner knows what it knew then
            return entry
        cache = None if self._timed else self._context.cache
        result = (partial(cache.fit, self._fitter) if cache else self._fitter)(candidate, limits, prune)
        entry = Entry(tuner.name, candidate, proposal.is_start, result, time.monotonic() - self._started)
        if not self._timed:  # now, or a kill would cost its whole batch
            self._journal(entry, limits)
        return entry

    def _journal(self, entry: Entry, limits: Limits) -> None:
        """A fit that Ctrl-C or a lack of memory cut short is better made again."""
        spoilt = limits.deadline.cancelled and (entry.result.cut_short or entry.result.status == "failed")
        if self._context.journal and entry.result.status != "timed out" and not spoilt:
            self._context.journal.write(entry)

    def _next_tuner(self) -> Tuner | None:
        if self._needs_a_model and self._trials_left > 0 and (untried := self._turns.first_untried()):
            return untried
        if not self._memory.admits_another(len(self._running)) or self._seconds_left() < SHORTEST_SECONDS:
            return None
        if self._baseline and self._baseline.proposed == 0:
            return self._baseline
        usual = None if self._trials_left <= 0 or self._stalled else self._turns.next()
        return self._ladder.next(usual, self._tuners, len(self._running)) if self._ladder else usual

    def _sized(self, tuner: Tuner, allowance: Allowance) -> Allowance:
        if self._ladder:
            return self._ladder.size(tuner, allowance)
        most_rows = self._purse.most_rows(tuner.learner.kind, allowance, *self._shape)
        return replace(allowance, most_rows=most_rows)

    def _allowance(self, tuner: Tuner, proposal: Proposal) -> Allowance:
        purse, first = self._purse, self._needs_a_model and tuner.proposed == 1
        if not self._timed:
            return Allowance(Limits(Deadline(within=self._deadline), required=first), proposal.params, 0.0)
        if tuner is self._baseline:
            share = tuner.learner.share / sum(each.learner.share for each in self._everyone)
            return purse.grant_baseline(proposal, share)
        if first and self._seconds_left() < FIRST_MODEL_SECONDS:
            return Allowance(Limits(Deadline(FIRST_MODEL_SECONDS), required=True), proposal.params, 0.0)
        waiting = min(self._turns.waiting(), self._trials_left - 1)
        if first and waiting and tuner.follows_portfolio:
            granted = purse.grant_first(proposal)
        else:
            compared = tuner.costs and len({each.trial.learner for each in self._record.finalists}) > 1
            weight = self._record.weight_of(tuner.name) if compared else USUAL_WEIGHT
            promised = [each.allowance.expected_seconds for each in self._running]
            granted = purse.grant(tuner, proposal, weight, waiting, promised)
        return replace(granted, limits=replace(granted.limits, required=first))

    def _prunes(self, tuner: Tuner, proposal: Proposal, loss: float, predictions: np.ndarray) -> bool:
        lags = tuner.lags(proposal, loss)
        asked_for = proposal.is_start and not tuner.follows_portfolio
        if asked_for or not self._settings.search.prune or len(self._fitter.data.folds) == 1:
            return False
        blends = prunes_by_blend(self._settings) and len(predictions)
        helps = self._standing.would_help(predictions) if blends else None
        return lags if helps is None else not helps

    def _collect(self) -> None:
        futures = [each.future for each in self._running]
        enough, until = (1, "FIRST_COMPLETED") if self._timed else (len(futures), "ALL_COMPLETED")
        while len(done := wait(futures, _POLL_SECONDS, until).done) < enough:
            self._memory.restrain([each.allowance.limits.deadline for each in self._running])
        for each in [each for each in self._running if each.future in done]:
            self._running.remove(each)
            entry, limits = each.future.result(), each.allowance.limits
            if not self._enter(each.tuner, each.proposal, entry) and entry.result.member:
                self._journal(replace(entry, result=replace(entry.result, member=None)), limits)
            elif self._timed:
                self._journal(entry, limits)

    def _enter(self, tuner: Tuner, proposal: Proposal, entry: Entry) -> bool:
        record = self._record
        trial = judge(entry, record, self._fitter.data, self._metric)
        error = None if trial.score is None else self._metric.error(trial.score)
        tuner.tell(proposal, entry.candidate.params, entry.result, error)
        is_finalist = any(each.trial.name == trial.name for each in record.finalists)
        gained = is_finalist and self._standing.update(record)
        if is_finalist and self._memory.shed(record):
            self._standing.update(record)
        if not self._stalled:
            self._since_gain = 0 if gained or proposal.is_start else self._since_gain + 1
        self._listener(trial)
        return is_finalist or tuner is self._baseline

    def _conclude(self) -> None:
        finalists, trials = self._record.finalists, self._record.trials
        if not finalists:
            first = next(trial for trial in trials if trial.name != BASELINE)
            raise AutoensError(
                f"No candidate could be fitted. The first, {first.name}: {first.detail or first.status}"
            )
        if self._stalled:
            patience = self._settings.search.patience
            self._listener(
                Note(f"Stopped early, as {patience} trials did not improve the ensemble (search.patience).")
            )
        wanted_more = self._trials_left > 0 and any(tuner.has_more for tuner in self._tuners)
        starved = len(finalists) == 1 and (wanted_more or finalists[0].trial.detail)
        if starved and self._timed and not self._context.deadline.cancelled:
            self._listener(Note("The budget was too short for a real search. Raise budget.seconds."))

    @property
    def _needs_a_model(self) -> bool:
        return not (self._record.finalists or self._running)

    @property
    def _everyone(self) -> list[Tuner]:
        return [*self._tuners, *filter(None, [self._baseline])]

    @property
    def _trials_left(self) -> float:
        ended = sum(trial.learner != BASELINE for trial in self._record.trials)
        tried = ended + sum(each.tuner is not self._baseline for each in self._running)
        return (self._settings.budget.trials or math.inf) - tried

    @property
    def _stalled(self) -> bool:
        return self._settings.budget.trials is None and self._since_gain >= self._settings.search.patience

    def _seconds_left(self) -> float:
        return self._deadline.remaining() - self._context.reserve(self._record)
