"""What a run fitted, and what its clock showed each fit: enough to make the same model with no clock."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from autoens.config.settings import Settings
from autoens.ensemble.crossfit import CrossFit, CrossFitter, Limits
from autoens.ensemble.member import Candidate
from autoens.errors import AutoensError, ConfigError
from autoens.events import Listener
from autoens.metrics import Metric
from autoens.search.journal import Entry
from autoens.search.judging import BASELINE, judge
from autoens.search.record import Finalist, Record
from autoens.search.space import confine


@dataclass(frozen=True)
class Step:
    learner: str
    candidate: Candidate
    is_start: bool
    readings: Sequence[Sequence[int]]  # by fold

    @classmethod
    def of(cls, finalist: Finalist) -> "Step":
        return cls(finalist.trial.learner, finalist.member.candidate, finalist.is_start, finalist.readings)


@dataclass(frozen=True)
class Plan:
    steps: Sequence[Step]  # the finalists that the combiner chose from, and the baseline
    combining: Mapping[str, Sequence[int]]
    refits: Mapping[str, Sequence[int]]  # by member, for those that were refitted

    def replay(self, settings: Settings, fitter: CrossFitter, metric: Metric, listener: Listener) -> Record:
        def fit(step: Step) -> CrossFit:
            candidate = step.candidate
            if step.learner != BASELINE:
                if step.learner not in settings.learners:
                    raise ConfigError(f"The plan needs learners.{step.learner}, which these settings lack.")
                candidate = replace(
                    candidate, params=confine(settings.learners[step.learner], candidate.params)
                )
            return fitter(candidate, Limits(replay=step.readings))

        record = Record(keep=len(self.steps))
        with ThreadPoolExecutor(fitter.workers.count) as drivers:  # which only wait for the workers
            for step, result in zip(self.steps, drivers.map(fit, self.steps), strict=True):
                entry = Entry(step.learner, step.candidate, step.is_start, result, finished=0.0)
                trial = judge(entry, record, fitter.data, metric)
                if result.member is None:
                    raise AutoensError(
                        f"The plan cannot be replayed: {trial.name} {trial.status}: {trial.detail}"
                    )
                listener(trial)
        return record
