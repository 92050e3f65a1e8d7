"""What one job has fitted, kept for every other job that would fit the same.

With no clock a fit depends only on the data, the folds and its candidate, so each is kept by itself. Under a
clock the time shapes the candidates too, and no two searches would agree. So the whole search is kept, for
the jobs that differ only in what they make of it.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, fields, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

import autoens
from autoens.config.files import CONF
from autoens.config.settings import Settings
from autoens.data.wording import counted
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFit, CrossFitter, Limits
from autoens.ensemble.member import Candidate, Member
from autoens.ensemble.refit import Refit
from autoens.events import Event, Listener, Note, TrialFinished
from autoens.execution import count_workers
from autoens.search.judging import prunes_by_blend
from autoens.search.record import Finalist, Record
from autoens.search.shelf import Shelf

Prune = Callable[[float, np.ndarray], bool]

_AFTER_THE_SEARCH = ("ensemble", "collapse", "decision", "explain", "tracking", "cache")
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "catboost")


class Cache:
    def __init__(self, settings: Settings, data_hash: str, sweep: str) -> None:
        """A user's code or model may change unseen, so a fit that needs one serves only its own `sweep`."""
        code, models = _values_of("estimator", settings), _values_of("model", settings)
        trust = [*settings.trust, *(str(path).replace(":", ".").partition(".")[0] for path in code)]
        self._settings, self._is_timed = settings, settings.budget.seconds is not None
        self._turn = ExitStack()
        self._shelf = Shelf(Path(settings.cache.dir).expanduser(), settings.cache.size, trust)
        is_open_ended = code or models or "." in settings.metric.partition(":")[0]
        self._scope = data_hash, _fingerprint_of_code(), sweep if is_open_ended else None
        self._saved: list[float] = []  # the seconds of each fit that was reused

    def await_turn(self) -> None:
        """While another job runs this one's search. The turn lasts until `search` or `close`."""
        if self._is_timed:
            self._turn.enter_context(self._shelf.turn(self._search_key(), Deadline()))

    def close(self) -> None:
        self._turn.close()

    def search(self, run: Callable[[Listener], Record], listener: Listener, deadline: Deadline) -> Record:
        """What `run` gives and tells."""
        with self._turn:
            record = self._whole_search(run, listener, deadline) if self._is_timed else run(listener)
        folder = self._settings.cache.dir
        if self._saved:
            reused = f"{len(self._saved)} of {counted(len(record.trials), 'trial')} from {folder}"
            listener(Note(f"Reused {reused}, which spared {sum(self._saved):.1f} s of work (cache.enabled)."))
        if self._shelf.faults:
            listener(Note(f"Some fits may be made twice. The cache in {folder}: {self._shelf.faults[0]}."))
        return record

    def fit(self, fitter: CrossFitter, candidate: Candidate, limits: Limits, prune: Prune) -> CrossFit:
        """What `fitter` gives with no clock. Each job prunes for itself, by the stored first fold."""
        first_fold: list[np.ndarray] = []

        def keep_and_prune(loss: float, predictions: np.ndarray) -> bool:
            first_fold.append(predictions)
            return prune(loss, predictions)

        with self._shelf.turn(key := (self._scope, candidate), limits.deadline):
            if stored := self._shelf.get(key):
                result, first = stored
                truth = fitter.data.split(0)[1].truth
                loss = fitter.loss(truth.y, first, truth.weight)
                if (pruned := keep_and_prune(loss, first)) or result.member:
                    self._saved.append(result.seconds)
                    result = CrossFit("pruned", seconds=result.seconds) if pruned else result
                    return replace(result, first_loss=loss)
            result = fitter(candidate, limits, None if stored else keep_and_prune)
            if result.status in ("complete", "pruned") and not limits.deadline.cancelled:
                self._shelf.put(key, [result, *first_fold])
            return result

    def refit(self, member: Member, run: Callable[[], Refit | None], deadline: Deadline) -> Refit | None:
        """What `run` gives. A refit that the clock shaped is not kept, as another job may have more time."""
        with self._shelf.turn(key := (self._scope, member.candidate, member.rounds), deadline):
            if stored := self._shelf.get(key):
                return Refit(stored, [])
            if (result := run()) and not result.readings and not deadline.cancelled:
                self._shelf.put(key, result.member)
            return result

    def _whole_search(
        self, run: Callable[[Listener], Record], listener: Listener, deadline: Deadline
    ) -> Record:
        if stored := self._shelf.get(key := self._search_key()):
            record = _retold(stored, listener)
            self._saved += [trial.seconds for trial in record.trials]
            return record
        events: list[Event] = []

        def tell(event: Event) -> None:
            events.append(event)
            listener(event)

        record = run(tell)
        if not deadline.cancelled:
            self._shelf.put(key, _to_store(record, events))
        return record

    def _search_key(self) -> object:
        settings = self._settings
        shaping = {name: value for name, value in vars(settings).items() if name not in _AFTER_THE_SEARCH}
        shaping |= {
            "budget": replace(settings.budget, latency=None),
            "n_jobs": count_workers(settings.n_jobs),
        }
        return self._scope, shaping, prunes_by_blend(settings)


def _to_store(record: Record, events: Sequence[Event]) -> dict[str, Any]:
    def state(finalist: Finalist) -> dict[str, Any]:
        return {each.name: getattr(finalist, each.name) for each in fields(finalist)} | {
            "trial": finalist.trial.name
        }

    return {
        "events": [event.text if isinstance(event, Note) else asdict(event) for event in events],
        "finalists": list(map(state, record.finalists)),
        "baseline": record.baseline and state(record.baseline),
    }


def _retold(stored: dict[str, Any], listener: Listener) -> Record:
    trials: dict[str, Any] = {}
    for event in stored["events"]:
        if isinstance(event, str):
            listener(Note(event))
        else:
            trials[event["name"]] = TrialFinished(**event)
            listener(trials[event["name"]])

    def finalist(state: dict[str, Any]) -> Finalist:
        return Finalist(**state | {"trial": trials[state["trial"]]})

    finalists, baseline = list(map(finalist, stored["finalists"])), stored["baseline"]
    return Record(len(finalists), list(trials.values()), finalists, baseline and finalist(baseline))


def _values_of(parameter: str, settings: Settings) -> list[Any]:
    """In any learner, at any depth, whether fixed or to be tried."""
    learners = filter(None, [*settings.learners.values(), settings.baseline])
    given = [item for learner in learners for item in learner.given_values()]
    return [value for name, value in given if value and name.rpartition(".")[2] == parameter]


@cache
def _fingerprint_of_code() -> str:
    """The sources rather than the version, which one commit shares with the next."""
    digest = hashlib.sha256()
    for source in sorted([*Path(autoens.__file__).parent.rglob("*.py"), *CONF.rglob("*.yaml")]):
        digest.update(source.read_bytes())
    for library in _LIBRARIES:
        try:
            digest.update(version(library).encode())
        except PackageNotFoundError:
            digest.update(b"absent")
    return digest.hexdigest()
