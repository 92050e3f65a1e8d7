"""Score an ended trial, and put it on record."""

from dataclasses import replace

from autoens.config.settings import Settings
from autoens.ensemble.dataset import Dataset
from autoens.events import TrialFinished
from autoens.metrics import Metric
from autoens.search.journal import Entry
from autoens.search.record import Finalist, Record

BASELINE = "baseline"


def prunes_by_blend(settings: Settings) -> bool:
    """Whatever the combiner, so that all share one search; but a vote by name needs every learner."""
    return not isinstance(getattr(settings.ensemble, "weights", None), dict)


def judge(entry: Entry, record: Record, data: Dataset, metric: Metric) -> TrialFinished:
    result, candidate = entry.result, entry.candidate
    trial = TrialFinished(
        candidate.name,
        entry.learner,
        candidate.params,
        result.status,
        result.seconds,
        rounds=result.rounds,
        detail=result.detail,
        finished=entry.finished,
    )
    if result.predictions is not None:
        truth = data.validated_truth[: len(result.predictions)]
        fitted, folds = len(result.readings), len(data.folds)
        remarks = {"stopped by the clock": result.cut_short, f"{fitted} of {folds} folds": fitted < folds}
        if candidate.most_rows:
            remarks[f"trained on {candidate.most_rows:,} rows"] = True
        score = metric.score(truth.y, result.predictions, truth.weight)
        trial = replace(
            trial, score=score, detail=", ".join(text for text, holds in remarks.items() if holds)
        )
        if result.member:
            finalist = Finalist(
                trial,
                result.member,
                result.predictions,
                metric.error(score),
                result.predict_seconds,
                entry.is_start,
                result.readings,
            )
            if entry.learner == BASELINE:
                record.baseline = finalist
            else:
                record.admit(finalist)
    record.trials.append(trial)
    return replace(trial, best_score=record.best.trial.score if record.best else None)
