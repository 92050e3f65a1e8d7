"""The table with which a sweep ends, from each job's `metrics.json`."""

import json
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from autoens.cli.display import printable
from autoens.cli.run_folder import METRICS
from autoens.data import write_table
from autoens.errors import DataError
from autoens.metrics.interval import Estimate, Replicates
from autoens.report.wording import number, score

COMPARISON = "comparison.csv"
_OF_DECISIONS = "log_loss", "precision", "recall", "cost", "width"


@dataclass(frozen=True)
class FinishedJob:
    number: int
    overrides: Sequence[str]
    folder: Path

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Empty for a job that trained nothing, or whose disk was full."""
        with suppress(OSError):
            return json.loads((self.folder / METRICS).read_text(encoding="utf-8"))
        return {}

    @property
    def scored_on(self) -> str:
        return self.metrics["pairing"]["key"]

    def gain_over(self, other: "FinishedJob") -> Estimate:
        """Row for row. Above zero is better for any metric."""
        own, theirs = (Replicates(**job.metrics["pairing"]["score"]) for job in (self, other))
        correction = self.metrics["selection_correction"] - other.metrics["selection_correction"]
        if self.metrics["pairing"]["higher_is_better"]:
            return (own - theirs).estimate().corrected(correction)
        return (theirs - own).estimate().corrected(-correction)


def show_comparison(jobs: Sequence[FinishedJob]) -> None:
    jobs = [job for job in jobs if job.metrics.get("pairing") and job.metrics["estimate"] is not None]
    if len(jobs) < 2:
        return
    table = _tabulate(jobs)
    print("", *map(printable, _lines(table)), sep="\n")
    if table.against.notna().any():
        print("A gain is row for row, over the first job with the same folds. Above zero is better.")
    file = Path(os.path.commonpath([job.folder.parent for job in jobs]), COMPARISON)
    try:
        write_table(table, file)
    except (OSError, DataError) as error:
        print(printable(f"The table was not saved: {error}"))
    else:
        print(printable(f"Saved the table in {file}"))


def _tabulate(jobs: Sequence[FinishedJob]) -> pd.DataFrame:
    """The reference is the first job and not the best, which chance has helped to choose."""
    shared = set.intersection(*(set(job.overrides) for job in jobs))
    decides = any(
        each.lstrip("+").startswith("decision") for job in jobs for each in set(job.overrides) - shared
    )
    references, rows = dict[str, FinishedJob](), []
    for job in jobs:
        metrics, reference = job.metrics, references.setdefault(job.scored_on, job)
        gain = [math.nan] * 3 if reference is job else astuple(job.gain_over(reference))
        rows.append(
            {
                "job": job.number,
                "settings": " ".join(each.lstrip("+") for each in job.overrides if each not in shared),
                "metric": metrics["metric"],
                "estimate": metrics["estimate"],
                **dict(zip(("low", "high"), metrics["interval"], strict=True)),
                "against": None if reference is job else reference.number,
                **dict(zip(("gain", "gain_low", "gain_high"), gain, strict=True)),
                **(metrics["decision"] if decides else {}),
                "test": metrics["test"],
                "seconds": metrics["seconds"],
            }
        )
    table = pd.DataFrame(rows)
    numbers = table.columns.intersection(["low", "high", "test", *_OF_DECISIONS])  # which may be null
    return table.astype({"against": "Int64"} | dict.fromkeys(numbers, float))


def _lines(table: pd.DataFrame) -> list[str]:
    """Padded by hand, as a table that fits the console would cut the settings short."""
    shown = {
        "job": table.job.astype(str),
        "settings": table.settings,
        "metric": table.metric,
        "estimate (95% interval)": map(_with_interval, table.estimate, table.low, table.high),
        "gain (95% interval)": map(_gain, table.itertuples()),
        **{name: map(_score, table[name]) for name in (*_OF_DECISIONS, "test") if name in table},
        "seconds": map("{:.1f}".format, table.seconds),
    }
    columns = [[title, *cells] for title, cells in shown.items()]
    padded = [[cell.ljust(max(map(len, cells))) for cell in cells] for cells in columns if any(cells[1:])]
    return ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]


def _score(value: float) -> str:
    return "" if math.isnan(value) else score(value)


def _gain(row: Any) -> str:
    if pd.isna(row.against):
        return ""
    return f"{_with_interval(row.gain, row.gain_low, row.gain_high, 3)} over job {row.against}"


def _with_interval(value: float, low: float, high: float, digits: int = 5) -> str:
    return f"{number(value, digits)} ({number(low, digits)} to {number(high, digits)})"
