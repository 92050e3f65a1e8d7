"""The main job as scikit-learn estimators. They read the same YAML, and write no files."""

import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from autoens.automl.clock import Clock
from autoens.automl.problem import Problem, problem_from_arrays
from autoens.automl.training import train
from autoens.config.parse import compose
from autoens.config.settings import Settings
from autoens.data.audit import LEFT_OUT
from autoens.data.schema import left_out_note
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.events import Event, Note
from autoens.learners.sampling import RandomState, draw_seed
from autoens.model import Model
from autoens.search import check_learners

_COMMAND_LINE_ONLY = {"command": "fit", "model": None, "output": None, "resume": None, "replay": None}


class _AutoEnsemble(BaseEstimator):
    """Search learners within a budget, and combine the best.

    Parameters
    ----------
    seconds, trials, metric, random_state, n_jobs
        The keys `budget.seconds`, `budget.trials`, `metric`, `seed` and `n_jobs`. Each that is left
        unset comes from the YAML. `seconds=None` is no clock: with `trials`, a fit then repeats exactly.
    overrides
        Any other keys, as on the command line: `["ensemble=stack", "data.drop=[comment]"]`.
    config_dir
        A folder of your own YAML files, as `-cd` on the command line.
    verbose
        Print each of `notes_` as it comes.

    Attributes
    ----------
    model_ : the fitted `Model`.
    scores_ : the estimate of the metric on new rows, its interval, and the gain over the baseline.
    leaderboard_ : every trial, best first, with its weight.
    notes_ : what the run decided and found, as the command line would print it.
    """

    _tasks: tuple[str, ...]  # the first stands for task=auto

    def __init__(
        self,
        seconds: float | Literal["auto"] | None = "auto",
        *,
        trials: int | None = None,
        metric: str | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        overrides: Sequence[str] = (),
        config_dir: str | Path | None = None,
        verbose: bool = False,
    ) -> None:
        self.seconds = seconds
        self.trials = trials
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.overrides = overrides
        self.config_dir = config_dir
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """An error or an interrupt leaves the estimator as it was."""
        clock, settings, notes = Clock(), self._settings(), list[str]()

        def listener(event: Event) -> None:
            if isinstance(event, Note):
                notes.append(event.text)
                if self.verbose:
                    print(event.text, flush=True)

        task = self._tasks[0] if settings.task == "auto" else settings.task
        problem = problem_from_arrays(X, y, sample_weight, task, settings, listener)
        for surprise in _surprises(problem, settings):
            warnings.warn(surprise, stacklevel=2)
        clock.load_kernels(listener)
        deadline = clock.deadline(settings.budget.seconds)
        with _ended_by_interrupt(deadline):
            outcome = train(problem, settings, deadline, listener)
        self.model_, self.scores_, self.leaderboard_ = outcome.model, outcome.scores, outcome.leaderboard()
        self.notes_ = notes
        self._remember_columns(problem.table.columns)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted().predict(X)

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _remember_columns(self, names: pd.Index) -> None:
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)  # an earlier fit's
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = names.to_numpy(dtype=object)

    def _settings(self) -> Settings:
        settings = compose(self._overrides(), None if self.config_dir is None else Path(self.config_dir))
        if settings.task not in ("auto", *self._tasks):
            raise ConfigError(f"{type(self).__name__} cannot do task={settings.task}.")
        for key, usual in _COMMAND_LINE_ONLY.items():
            if (value := getattr(settings, key)) != usual:
                raise ConfigError(f"{key}={value} works only on the command line.")
        check_learners(settings)
        return settings

    def _overrides(self) -> list[str]:
        seed = self.random_state
        given = {
            "budget.trials": self.trials,
            "metric": self.metric,
            "seed": draw_seed(seed) if isinstance(seed, np.random.RandomState) else seed,
            "n_jobs": self.n_jobs,
        }
        overrides = [f"{key}={value}" for key, value in given.items() if value is not None]
        if self.seconds != "auto":
            overrides.append(f"budget.seconds={'null' if self.seconds is None else self.seconds}")
        return [*overrides, *([self.overrides] if isinstance(self.overrides, str) else self.overrides)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.non_deterministic = self.seconds is not None
        return tags


@contextmanager
def _ended_by_interrupt(deadline: Deadline) -> Iterator[None]:
    """A first Ctrl-C is raised once the threads have stopped: at once, Python 3.14 may leave a lock held."""

    def hear(*_: object) -> None:
        deadline.cancel()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, hear)
    try:
        yield
    finally:
        interrupted = deadline.cancelled
        deadline.cancel()  # an error reaches only this thread
        if signal.getsignal(signal.SIGINT) is hear:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupted:
            raise KeyboardInterrupt


def _surprises(problem: Problem, settings: Settings) -> list[str]:
    """Rows and columns that are left out unasked, and what may flatter the estimate."""
    schema, telling = problem.schema, (*LEFT_OUT, "strong", "seen")
    named = {schema[name].name for name in settings.data.id}
    ids = [column.name for column in schema.columns if column.left_out == "id" and column.name not in named]
    return [
        *([f"{left_out_note(ids, 'id')} See data.keep and data.types."] if ids else []),
        *problem.target.notes,
        *(finding.text for finding in problem.findings if finding.kind in telling),
    ]


class AutoEnsembleClassifier(ClassifierMixin, _AutoEnsemble):
    __doc__ = _AutoEnsemble.__doc__
    _tasks = ("classification", "binary", "multiclass")

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted().classes_

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._fitted().predict_proba(X)


class AutoEnsembleRegressor(RegressorMixin, _AutoEnsemble):
    __doc__ = _AutoEnsemble.__doc__
    _tasks = ("regression",)

    def predict_interval(self, X: Any, coverage: float | None = None) -> np.ndarray:
        """[row, lower and upper], to hold this share of true amounts; by default `decision.coverage`."""
        return self._fitted().predict_interval(X, coverage)
