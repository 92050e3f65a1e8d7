"""Gather the parts of the report, and write it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from autoens import __version__
from autoens.automl.outcome import Outcome
from autoens.data import write_table
from autoens.data.wording import counted
from autoens.deadline import Deadline
from autoens.report.behaviour import chart_behaviour, count_confusion
from autoens.report.charts import Axis
from autoens.report.drivers import Drivers
from autoens.report.judged import Judged
from autoens.report.search import chart_history, draw_ensemble, split_leaderboard
from autoens.report.segments import Split, profile, weakest_segments
from autoens.report.verdict import MEANINGS, compare, plain_facts
from autoens.report.wording import number, percent, settings, shorten, tame

_PAGE, _IMPORTANCE = "report.html", "importance.csv"

_FINISHING_SECONDS = 0.06  # for the segments and for rendering, which follow the importance
_LEAST_IMPORTANCE_SECONDS = 0.12
_SEGMENT_ROWS, _SEGMENT_COLUMNS, _PROFILES = 20_000, 30, 3


def write_report(outcome: Outcome, folder: Path, deadline: Deadline) -> list[str]:
    """Write the page and the columns' importance. Importance takes the time that the rest leaves.

    A failure is never raised: that part is left out, and the sentences that are returned say so.
    """
    failures = list[str]()

    def attempt(part: str, make: Callable[[], Any]) -> Any:
        try:
            return make()
        except Exception as error:
            failures.append(f"Could not write the report's {part} ({type(error).__name__}: {error}).")
            return None

    def write_page() -> None:
        judged, template, comparison = Judged.of(outcome), _template(), compare(outcome)
        rival = comparison.rival if comparison else ""
        parts = {
            "facts": attempt("summary", lambda: plain_facts(judged)),
            "charts": attempt("charts", lambda: chart_behaviour(judged)),
            "confusion": attempt("confusion matrix", lambda: count_confusion(judged)),
            "history": attempt("history", lambda: chart_history(outcome, rival)),
            "board": split_leaderboard(outcome),
            "strands": draw_ensemble(outcome.model),
        }
        parts["drivers"] = drivers = attempt(
            "importance", lambda: _write_importance(outcome, folder, deadline)
        )
        parts["segments"] = attempt(
            "segments", lambda: _segments(outcome, judged.sample(_SEGMENT_ROWS), drivers)
        )
        page = template.render(parts, outcome=outcome, comparison=comparison, failures=failures)
        (folder / _PAGE).write_text(page, encoding="utf-8")

    attempt("page", write_page)
    return failures


def _write_importance(outcome: Outcome, folder: Path, deadline: Deadline) -> Drivers:
    seconds = max(_LEAST_IMPORTANCE_SECONDS, deadline.remaining() - _FINISHING_SECONDS)
    drivers = Drivers.measure(outcome, Deadline(seconds))
    write_table(drivers.table, folder / _IMPORTANCE)
    return drivers


def _segments(outcome: Outcome, judged: Judged, drivers: Drivers | None) -> dict[str, Any]:
    features = {column.name: (at, column) for at, column in enumerate(outcome.model.schema.features)}
    values, splits = outcome.problem.data.table.matrix.values, {}
    for name in list(drivers.table.column if drivers else features)[:_SEGMENT_COLUMNS]:
        at, column = features[name]
        splits[name] = Split.of(column, values[judged.rows, at].astype(np.float64))
    profiled = drivers.clear[:_PROFILES] if drivers and outcome.model.target.task != "multiclass" else []
    return {
        "columns": len(splits),
        "error": judged.mean(judged.errors),
        "weakest": weakest_segments(judged, list(splits.values())),
        "profiles": [profile(judged, splits[name]) for name in profiled if name in splits],
    }


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: tame(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # folding constants costs more than it saves in one rendering
    )
    environment.filters |= {each.__name__: each for each in (counted, number, percent, settings, shorten)}
    environment.globals |= {"version": __version__, "meanings": MEANINGS, "Axis": Axis}
    for name in environment.list_templates():  # now, and not after the importance has used up the time
        environment.get_template(name)
    return environment.get_template("report.html")
