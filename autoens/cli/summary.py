"""What a run prints at its end: the leading candidates, and the verdict."""

from collections import Counter

from rich.table import Column, Table

from autoens.automl.outcome import Outcome
from autoens.cli.display import Display, printable
from autoens.report.search import split_leaderboard
from autoens.report.verdict import compare
from autoens.report.wording import number, score


def show_summary(outcome: Outcome, display: Display, has_baseline: bool) -> None:
    display.show(_leaderboard(outcome))
    counts = Counter(trial.status for trial in outcome.record.trials)
    display.say(f"In all: {', '.join(f'{count} {status}' for status, count in counts.items())}.")
    display.say("")
    first, *others = _verdict(outcome, has_baseline)
    display.say(first, style="bold")
    for line in others:
        display.say(line)


def _leaderboard(outcome: Outcome) -> Table:
    headings = outcome.scores.metric, "weight", "seconds"
    table = Table("candidate", *(Column(heading, justify="right") for heading in headings))
    for row in split_leaderboard(outcome)["leading"]:
        if row.status == "complete":
            weight = f"{row.weight:.3f}" if row.weight else ""
            table.add_row(printable(row.candidate), score(row.score), weight, f"{row.seconds:.1f}")
    return table


def _verdict(outcome: Outcome, has_baseline: bool) -> list[str]:
    scores, estimate, gain = outcome.scores, outcome.scores.estimate, outcome.scores.gain
    lines = [
        f"Ensemble: {scores.metric} {score(estimate.value)} expected on {scores.question} "
        f"(95% interval {score(estimate.low)} to {score(estimate.high)})."
    ]
    lines += [
        f"On {other.question}: a quick booster scores {score(other.estimate.value)} "
        f"({score(other.estimate.low)} to {score(other.estimate.high)}), against "
        f"{score(other.reference)} on folds like the run's. To train for that, set {other.setting}."
        for other in scores.others
    ]
    if (comparison := compare(outcome)) and gain and scores.baseline is not None:
        remark = f" ({scores.baseline_caveat}; see baseline.share)" if scores.baseline_caveat else ""
        if not comparison.on_all_rows:  # or the gain would seem to contradict the two scores
            ours = scores.baseline - outcome.problem.metric.error(gain.value)
            remark += f", on rows where the ensemble scores {score(ours)}"
        lines.append(f"Plain {comparison.rival}: {score(scores.baseline)}{remark}.")
        lines.append(
            f"The ensemble is {scores.verdict}: "
            f"a gain of {number(gain.value, 3)} ({number(gain.low, 3)} to {number(gain.high, 3)})."
        )
        if comparison.cut_short:
            lines.append(f"That gain is too high, as {comparison.rival} was cut short.")
    elif has_baseline:
        lines.append("The baseline did not finish, so there is no comparison with it.")
    if scores.test is not None:
        lines.append(f"Test table: {scores.metric} {score(scores.test)}.")
    # Said once already, but by now off the screen, and the likeliest cause of a score that is too good.
    return lines + [
        finding.text for finding in outcome.problem.findings if finding.kind in ("strong", "seen")
    ]
