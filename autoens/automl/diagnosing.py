"""Fit every member, and their ensemble, on resamples of the rows."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from autoens.automl.combining import Combining, Entrant
from autoens.automl.diagnosis import ENSEMBLE, Diagnosis, Predictions, Resample
from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.data.folds import Fold, Structure
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFit, CrossFitter, Limits
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.member import Candidate
from autoens.errors import AutoensError, DataError
from autoens.events import Listener, Note
from autoens.execution import Workers, count_workers, open_threads
from autoens.search.lineup import plain_starts, seed_of

_RESAMPLES = 10  # unless budget.trials says otherwise
_DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16)


@dataclass(frozen=True)
class _Subject:
    name: str
    kind: str
    params: dict[str, Any]
    learner: str | None = None  # none for a tree that only shows what depth does


def diagnose_ensemble(
    problem: Problem, settings: Settings, deadline: Deadline, listener: Listener
) -> Diagnosis:
    """Each learner takes part untuned, at its first start, or with each variant of its `each`."""
    subjects, curves = _plan(problem, settings)
    resamples: list[Resample] = []
    with open_threads(count_workers(settings.n_jobs)) as workers:
        waves = math.ceil(2 * len(subjects) / workers.count)
        limits = Limits(deadline, deadline.remaining() / waves)
        study, hurried = _Study(problem, settings, workers, limits), set()
        for number in range(settings.budget.trials or _RESAMPLES):
            started, halves = deadline.clock(), _halves(problem.data, number, settings.seed)
            fits = study.fit(subjects, halves, number)
            lost = {name: fit for name, both in fits.items() for fit in both if fit.predictions is None}
            if lost and resamples:
                break
            for name, fit in lost.items():
                listener(Note(f"Left out {name}, which {fit.status}: {fit.detail or 'see budget.seconds'}"))
            subjects = [subject for subject in subjects if subject.name not in lost]
            hurried |= {name for name, both in fits.items() if any(fit.cut_short for fit in both)}
            resamples.append(study.measure(subjects, halves, fits))
            if deadline.remaining() < deadline.clock() - started:
                break
    if hurried:
        listener(Note(f"The clock cut short some fits of {', '.join(sorted(hurried))} (budget.seconds)."))
    return Diagnosis(resamples, curves, problem.data.truth.classify)


def _plan(problem: Problem, settings: Settings) -> tuple[list[_Subject], dict[str, dict[str, object]]]:
    subjects, curves = [], dict[str, dict[str, object]]()
    for name, learner in settings.learners.items():
        starts = plain_starts(learner, problem.data, problem.metric)[: None if learner.each else 1]
        variants = {f"{name}_{at}" if learner.each else name: start for at, start in enumerate(starts, 1)}
        subjects += [_Subject(label, learner.kind, params, name) for label, params in variants.items()]
        if len(learner.each) == 1:
            (varied,) = learner.each
            curves[f"{name}: {varied}"] = {label: params[varied] for label, params in variants.items()}
    depths: dict[str, object] = {f"a tree of depth {depth}": depth for depth in _DEPTHS}
    subjects += [_Subject(label, "tree", {"max_depth": depth}) for label, depth in depths.items()]
    return subjects, {"one tree: max_depth": depths} | curves


def _halves(data: Dataset, number: int, seed: int) -> list[Dataset]:
    """The folds take turns. Groups stay whole, and a class too rare to share is in both halves."""
    fold = data.folds[number % len(data.folds)]
    groups = Structure(data.table.structure[fold.train].groups)
    parts = groups.folds(data.truth.strata[fold.train], 2, seed + 2**32 * number)
    if len(parts) < 2 or len(fold.valid) < 2:
        raise DataError(f"There are too few rows to resample: got {len(data.truth):,}.")
    return [Dataset(data.table, data.truth, [Fold(fold.train[part.train], fold.valid)]) for part in parts]


@dataclass(frozen=True)
class _Study:
    problem: Problem
    settings: Settings
    workers: Workers
    limits: Limits

    def fit(
        self, subjects: Sequence[_Subject], halves: Sequence[Dataset], number: int
    ) -> dict[str, list[CrossFit]]:
        def fit_half(subject: _Subject, side: int) -> CrossFit:
            seed = seed_of(f"{subject.name} {number} {side}", self.settings)
            fitter = CrossFitter(halves[side], self.problem.metric.loss, self.workers)
            return fitter(Candidate(subject.name, subject.kind, subject.params, seed), self.limits)

        with ThreadPoolExecutor(self.workers.count) as drivers:  # which only wait for the workers
            futures = {
                each.name: [drivers.submit(fit_half, each, side) for side in (0, 1)] for each in subjects
            }
        return {name: [future.result() for future in both] for name, both in futures.items()}

    def measure(
        self, subjects: Sequence[_Subject], halves: Sequence[Dataset], fits: dict[str, Any]
    ) -> Resample:
        members = {subject.name: subject.learner for subject in subjects if subject.learner}
        if not members:
            raise AutoensError("No learner could be fitted, so there is nothing to diagnose.")
        sides: list[Predictions] = []
        for side, half in enumerate(halves):
            predicted = {subject.name: fits[subject.name][side].predictions for subject in subjects}
            entrants = [Entrant(name, learner, True, predicted[name]) for name, learner in members.items()]
            metric, deadline = self.problem.metric, self.limits.deadline
            combining = Combining(half, metric, self.settings, deadline, self.workers, lambda event: None)
            sides.append(predicted | {ENSEMBLE: combining(entrants).predictions})
        return Resample.of(sides, list(members), halves[0].validated_truth)
