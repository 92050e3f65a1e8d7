"""Fit the sample's best candidates on every partition. Each becomes one member: the mean of those fits."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from distributed import Future

from autoens.config.settings import Settings
from autoens.data.wording import counted
from autoens.deadline import Deadline
from autoens.ensemble.building import build
from autoens.ensemble.crossfit import CrossFit
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.folding import FoldFit, predict_rows
from autoens.ensemble.member import Candidate, Member
from autoens.errors import one_line
from autoens.events import Note
from autoens.execution import ClusterLost
from autoens.execution.memory import release_memory
from autoens.learners.members import fit_member, is_boosted, was_hurried
from autoens.metrics import Metric
from autoens.partitioned.cluster import Cluster, result_of
from autoens.partitioned.dealing import Partition
from autoens.partitioned.scaling import Scaled
from autoens.search import Context, Entry, Finalist, Record
from autoens.search.judging import judge
from autoens.search.lineup import seed_of
from autoens.search.standing import Standing

SUFFIX = "_partitioned"  # of such a member's name

_FITTING_PART = 0.92  # of a partition's time; the rest is for predicting, and for sending the fit back
_SENDING_SECONDS = 0.3
_TOKEN_WEIGHT = 0.01


@dataclass(frozen=True)
class PartitionFitter:
    cluster: Cluster
    partitions: Sequence[Future]
    held: Future
    rows: float  # in each partition
    data: Dataset  # the sample
    metric: Metric
    settings: Settings
    context: Context

    def extend(self, record: Record, started: float) -> None:
        """The heaviest in the blend go first, with time by their weight. The sample's fits stay on offer."""
        weights, waves = _worth_fitting(record), math.ceil(len(self.partitions) / self.cluster.threads)
        waiting = sorted(weights, key=weights.__getitem__)
        searched = len(record.trials)
        while waiting:
            finalist = waiting.pop()
            found, learner = finalist.member.candidate, finalist.trial.learner
            scaled = Scaled(finalist, self.settings.learners[learner], self._growth(found))
            left = (self.context.deadline.remaining() - self.context.reserve(record)) / waves
            if not scaled.is_worth(left, first=len(record.trials) == searched):
                continue
            share = weights[finalist] / sum(weights[each] for each in (finalist, *waiting))
            seconds = min(max(share * left, scaled.ample_seconds), left)
            candidate = Candidate(found.name + SUFFIX, found.kind, scaled.params(seconds), found.seed)
            result = self._fit(candidate, seconds, Deadline(left * waves, self.context.deadline))
            entry = Entry(learner, candidate, False, result, time.monotonic() - started)
            self.context.listener(judge(entry, record, self.data, self.metric))
            Standing(self.data, self.metric.loss).update(record)  # the reserve goes by the weights

    def _growth(self, candidate: Candidate) -> float:
        return self.rows / (candidate.most_rows or len(self.data.folds[0].train))

    def _fit(self, candidate: Candidate, seconds: float, give_up: Deadline) -> CrossFit:
        fitting, submit = _FITTING_PART * seconds - _SENDING_SECONDS, self.cluster.client.submit
        futures = [
            submit(
                _fit_partition,
                replace(candidate, seed=seed_of(f"{candidate.name} {at}", self.settings)),
                each,
                self.held,
                fitting,
                pure=False,
            )
            for at, each in enumerate(self.partitions)
        ]
        self.cluster.wait(futures, give_up)
        fits, failure = list[FoldFit](), ""
        for future in futures:
            try:
                fits += [result_of(future)] if _has_ended(future) else []
            except ClusterLost:
                raise
            except Exception as error:  # whatever a learner raises costs only its own partition
                failure = one_line(error)
        if not fits:
            return CrossFit("failed" if failure else "timed out", failure)
        if len(fits) < len(futures):
            done = f"{len(fits)} of {counted(len(futures), 'partition')}"
            self.context.listener(
                Note(f"{candidate.name} learned from only {done}: {failure or 'time ran out'}.")
            )
        return _gather(candidate, fits)


def _worth_fitting(record: Record) -> dict[Finalist, float]:
    """By weight. The best booster is always one, as it gains most from rows and can fit in any time."""
    weights = {each: weight for each, weight in record.weights.items() if not each.member.holds_rows}
    if boosters := [each for each in record.finalists if each.member.candidate.kind == "booster"]:
        weights.setdefault(min(boosters, key=lambda each: each.error), _TOKEN_WEIGHT)
    return weights


def _fit_partition(candidate: Candidate, partition: Partition, held: Partition, seconds: float) -> FoldFit:
    started, deadline, valid = time.perf_counter(), Deadline(seconds), held.examples()
    estimator = build(candidate.kind, candidate.params, partition.truth.classify, candidate.seed >> 1)
    fit_member(estimator, partition.examples(), deadline, valid)
    pa.default_memory_pool().release_unused()
    release_memory()  # Dask pauses a worker whose memory looks full
    fitted, predictions = time.perf_counter(), predict_rows(estimator, valid.table, Deadline())
    return FoldFit(estimator, predictions, [], time.perf_counter() - started, time.perf_counter() - fitted)


def _has_ended(future: Future) -> bool:
    """A result that died with its worker is "lost", and asking for it would wait until it is made again."""
    return future.status in ("finished", "error", "cancelled")


def _gather(candidate: Candidate, fits: list[FoldFit]) -> CrossFit:
    estimators = tuple(fit.estimator for fit in fits)
    rounds = None
    if is_boosted(estimators[0]):
        rounds = 1 + round(np.mean([np.argmin(each.validation_losses_) for each in estimators]))
    return CrossFit(
        seconds=sum(fit.seconds for fit in fits),
        predict_seconds=sum(fit.predict_seconds for fit in fits),
        cut_short=any(map(was_hurried, estimators)),
        rounds=rounds,
        member=Member(candidate, estimators, rounds),
        predictions=np.mean([np.asarray(fit.predictions) for fit in fits], axis=0),
        readings=[()],  # of the one fold
    )
