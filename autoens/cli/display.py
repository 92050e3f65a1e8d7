"""What the user sees: a live bar and tables on a terminal, plain lines elsewhere."""

import math
import sys
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from autoens.config.settings import Settings
from autoens.events import Event, Note, SearchStarted, TrialFinished

if TYPE_CHECKING:
    from autoens.automl.outcome import Outcome

_BEST_SHOWN = 5  # beside the members and the baseline


class Display:
    def __init__(self, settings: Settings, elapsed: Callable[[], float]) -> None:
        self._budget, self._elapsed = settings.budget, elapsed
        self._has_baseline = settings.baseline is not None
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
        self._console.print(_printable(text), style=style, soft_wrap=True)

    def warn(self, text: str) -> None:
        Console(stderr=True, markup=False, emoji=False, highlight=False).print(
            f"warning: {_printable(text)}", style="yellow", soft_wrap=True
        )

    def close(self) -> None:
        if self._live.is_started:
            self._live.stop()

    def show(self, outcome: "Outcome") -> None:
        self._console.line()
        self._console.print(self._leaderboard(outcome))
        counts = Counter(trial.status for trial in outcome.record.trials)
        self.say(f"In all: {', '.join(f'{count} {status}' for status, count in counts.items())}.")
        self._console.line()
        first, *others = _verdict(outcome, self._has_baseline)
        self.say(first, style="bold")
        for line in others:
            self.say(line)

    def _on_trial(self, trial: TrialFinished) -> None:
        self._trials += trial.name != "baseline"
        if trial.status == "failed":
            self.say(f"{trial.name} failed: {trial.detail}", style="yellow")
        if trial.best_score is not None and trial.best_score != self._best and not self._live.is_started:
            self.say(f"{self._elapsed():6.1f} s  {trial.name}  {self._metric} {_number(trial.best_score)}")
        self._best = trial.best_score

    def _progress(self) -> Table:
        seconds, trials, elapsed = self._budget.seconds, self._budget.trials, self._elapsed()
        done = max(elapsed / (seconds or math.inf), self._trials / (trials or math.inf))
        facts = [] if seconds is None else [f"{max(0, seconds - elapsed):.0f} s left"]
        facts.append(f"trials {self._trials}" + (f"/{trials}" if trials else ""))
        if self._best is not None:
            facts.append(f"best {self._metric} {_number(self._best)}")
        line = Table.grid(padding=(0, 2))
        line.add_row(ProgressBar(total=1, completed=done, width=24), *facts)
        return line

    def _leaderboard(self, outcome: "Outcome") -> Table:
        board = outcome.leaderboard()
        complete = board[board.status == "complete"]
        shown = complete[
            (complete.index < _BEST_SHOWN) | (complete.weight > 0) | (complete.candidate == "baseline")
        ]
        numbers = [Column(name, justify="right") for name in (self._metric, "weight", "seconds")]
        table = Table(
            "candidate",
            *numbers,
            box=box.SIMPLE_HEAD if self._console.is_terminal else None,
            show_edge=False,
            pad_edge=False,
        )
        for row in shown.itertuples():
            weight = f"{row.weight:.3f}" if row.weight else ""
            table.add_row(_printable(row.candidate), _number(row.score), weight, f"{row.seconds:.1f}")
        return table


def _verdict(outcome: "Outcome", has_baseline: bool) -> list[str]:
    scores, estimate, gain = outcome.scores, outcome.scores.estimate, outcome.scores.gain
    lines = [
        f"Ensemble: {scores.metric} {_number(estimate.value)} expected on {scores.question} "
        f"(95% interval {_number(estimate.low)} to {_number(estimate.high)})."
    ]
    lines += [
        f"On {other.question}: a quick booster scores {_number(other.estimate.value)} "
        f"({_number(other.estimate.low)} to {_number(other.estimate.high)}), against "
        f"{_number(other.reference)} on folds like the run's. To train for that, set {other.setting}."
        for other in scores.others
    ]
    if (baseline := outcome.record.baseline) and gain and scores.baseline is not None:
        kind = baseline.member.candidate.kind.replace("lightgbm", "LightGBM")
        remark = f" ({scores.baseline_caveat}; see baseline.share)" if scores.baseline_caveat else ""
        lines.append(f"Plain {kind}: {_number(scores.baseline)}{remark}.")
        lines.append(
            f"The ensemble is {scores.verdict}: "
            f"a gain of {_number(gain.value, 3)} ({_number(gain.low, 3)} to {_number(gain.high, 3)})."
        )
    elif has_baseline:
        lines.append("The baseline did not finish, so there is no comparison with it.")
    if scores.test is not None:
        lines.append(f"Test table: {scores.metric} {_number(scores.test)}.")
    return lines


def _number(value: float, digits: int = 5) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:#.{digits}g}"


def _printable(text: str) -> str:
    """A table's text must not steer the terminal, nor fail on one that cannot show it."""
    tame = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    encoding = sys.stdout.encoding or "utf-8"
    return tame.encode(encoding, "backslashreplace").decode(encoding)
