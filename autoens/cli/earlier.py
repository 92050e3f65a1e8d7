"""What a run takes over from the one that it resumes or replays."""

from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import PositiveFloat, TypeAdapter, ValidationError

from autoens.automl.naming import from_json
from autoens.automl.problem import Problem
from autoens.cli.run_folder import PLAN, RunFolder
from autoens.config.settings import Settings
from autoens.data.wording import counted
from autoens.errors import ConfigError
from autoens.events import Listener, Note
from autoens.search import Entry, Journal, Plan


@dataclass(frozen=True)
class Identity:
    """What must be the same for one run's fits to serve another."""

    data_hash: str
    metric: str
    sized_for: PositiveFloat | None  # the budget by which the folds were chosen

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(problem.data_hash, problem.metric.name, problem.validation.sized_for)


@dataclass(frozen=True)
class EarlierRun:
    key: str  # `resume` or `replay`
    folder: RunFolder
    recorded: dict[str, Any]

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        if not (path := settings.resume or settings.replay):
            return None
        folder = RunFolder.named(path)
        return cls("resume" if settings.resume else "replay", folder, folder.read_plan())

    def sizing(self, settings: Settings) -> Settings:
        """The settings by which to choose folds, which must not change with a new budget."""
        if (identity := self._identity) is None:
            return settings
        return replace(settings, budget=replace(settings.budget, seconds=identity.sized_for, trials=1))

    def check_same_problem(self, now: Identity) -> None:
        if (then := self._identity) is None or then == now:
            return
        change = (
            f"its metric was {then.metric}, and is now {now.metric}"
            if then.metric != now.metric
            else f"the data or the folds have changed, from the hash {then.data_hash} to {now.data_hash}"
        )
        raise ConfigError(f"Cannot {self.key} {self.folder.path}: {change}. Start a new run.")

    def plan(self) -> Plan:
        if "steps" not in self.recorded:
            raise ConfigError(f"Cannot replay {self.folder.path}, which did not finish. Try resume=.")
        plan = self._read(Plan)
        candidates = (replace(each.candidate, params=from_json(each.candidate.params)) for each in plan.steps)
        steps = [replace(step, candidate=each) for step, each in zip(plan.steps, candidates, strict=True)]
        return replace(plan, steps=steps)

    def trials(self, settings: Settings, own: Journal, listener: Listener) -> list[Entry]:
        """Those that need not be fitted again. They go into the `own` journal of the run that resumes."""
        journal = Journal(self.folder.journal)
        entries, faults = (own if own.folder == journal.folder else journal).read(settings.trust)
        if own.folder != journal.folder:
            for entry in entries:
                own.write(entry)
        listener(Note(f"Resuming: reusing {counted(len(entries), 'finished trial')}."))
        if self.folder.is_finished:
            listener(
                Note(f"That run finished and kept no trials. To repeat it, use replay={settings.resume}.")
            )
        if faults:
            listener(Note(f"Fitting {counted(len(faults), 'trial')} again. The first: {faults[0]}"))
        return entries

    @property
    def _identity(self) -> Identity | None:
        """None if the run was killed before it had read its table."""
        return self._read(Identity) if "data_hash" in self.recorded else None

    def _read(self, part: type) -> Any:
        try:
            return TypeAdapter(part).validate_python(self.recorded)
        except ValidationError as error:
            raise ConfigError(f"{self.folder.path / PLAN} is damaged: {error.errors()[0]['msg']}.") from error
