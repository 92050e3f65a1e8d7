"""What the user sees: a live bar and tables on a terminal, plain lines elsewhere."""

import math
import sys
from collections.abc import Callable

from rich import box
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from autoens.config.settings import Settings
from autoens.events import Event, Note, SearchStarted, TrialFinished
from autoens.report.wording import score


class Display:
    def __init__(self, settings: Settings, elapsed: Callable[[], float]) -> None:
        self._budget, self._elapsed = settings.budget, elapsed
        # Without markup, brackets and colons in users' names stay as they are.
        self._console = Console(markup=False, emoji=False, highlight=False)
        self._metric = ""
        self._trials = 0
        self._best: float | None = None
        self._live = Live(console=self._console, transient=True, get_renderable=self._progress)

    def __call__(self, event: Event) -> None:
        match event:
            case Note():
                self.say(event.text)
            case SearchStarted():
                self._metric = event.metric
                if self._console.is_interactive:
                    self._live.start()
            case TrialFinished():
                self._on_trial(event)

    def say(self, text: str, style: str | None = None) -> None:
        self._console.print(printable(text), style=style, soft_wrap=True)

    def warn(self, text: str) -> None:
        Console(stderr=True, markup=False, emoji=False, highlight=False).print(
            f"warning: {printable(text)}", style="yellow", soft_wrap=True
        )

    def close(self) -> None:
        if self._live.is_started:
            self._live.stop()

    def show(self, table: Table) -> None:
        table.box = box.SIMPLE_HEAD if self._console.is_terminal else None
        table.show_edge = table.pad_edge = False
        self._console.line()
        self._console.print(table)

    def _on_trial(self, trial: TrialFinished) -> None:
        self._trials += trial.name != "baseline"
        if trial.status == "failed":
            self.say(f"{trial.name} failed: {trial.detail}", style="yellow")
        if trial.best_score is not None and trial.best_score != self._best and not self._live.is_started:
            self.say(f"{self._elapsed():6.1f} s  {trial.name}  {self._metric} {score(trial.best_score)}")
        self._best = trial.best_score

    def _progress(self) -> Table:
        seconds, trials, elapsed = self._budget.seconds, self._budget.trials, self._elapsed()
        done = max(elapsed / (seconds or math.inf), self._trials / (trials or math.inf))
        facts = [] if seconds is None else [f"{max(0, seconds - elapsed):.0f} s left"]
        facts.append(f"trials {self._trials}" + (f"/{trials}" if trials else ""))
        if self._best is not None:
            facts.append(f"best {self._metric} {score(self._best)}")
        line = Table.grid(padding=(0, 2))
        line.add_row(ProgressBar(total=1, completed=done, width=24), *facts)
        return line


def printable(text: str) -> str:
    """A table's text must not steer the terminal, nor fail on one that cannot show it."""
    tame = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    encoding = sys.stdout.encoding or "utf-8"
    return tame.encode(encoding, "backslashreplace").decode(encoding)
