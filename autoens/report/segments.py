"""Groups of rows that share a level or a range of one column, and how the model does on each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from autoens.data import Column
from autoens.report.judged import Judged

_CUTS = [0.1, 0.3, 0.5, 0.7, 0.9]
_MOST_LEVELS = 50
_FEWEST_ROWS = 20
_LEAST_EXCESS = 1.2  # times the error of all rows
_FALSE_ALARMS = 0.05  # the chance of naming any group, where none is weak
_WEAKEST, _PROFILED = 6, 7


@dataclass(frozen=True, eq=False)
class Split:
    """A column's rows in groups. Code 0 is for blanks, and code `n` is for values from `starts[n - 1]`."""

    column: Column
    starts: np.ndarray
    values: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> Self:
        known = np.sort(values[~np.isnan(values)])
        starts = known[np.diff(known, prepend=-np.inf) > 0]
        if column.levels:  # commonest first, so the last group takes the rare ones
            starts = starts[: _MOST_LEVELS + 1]
        elif len(starts) > len(_CUTS) + 1:
            cuts = known[(np.array(_CUTS) * len(known)).astype(int)]
            spikes = cuts[1:][np.diff(cuts) == 0]  # a value that many rows share gets a group of its own
            beyond = starts[np.searchsorted(starts[:-1], spikes, side="right")]
            starts = np.unique(np.r_[starts[0], cuts, beyond])
        return cls(
            column, starts, values, np.where(np.isnan(values), 0, np.searchsorted(starts, values, "right"))
        )

    def label(self, code: int) -> str:
        if code == 0:
            return "blank"
        values = self.values[self.codes == code]
        low, high = values.min(), values.max()
        if self.column.levels:
            return self.column.levels[int(low)] if low == high else "rarer levels"
        span = " to ".join(dict.fromkeys(map(self._spell, (low, high))))
        return f"{span} characters" if self.column.role == "text" else span

    def _spell(self, value: float) -> str:
        match self.column.role:
            case "date":
                return str(np.datetime64(int(np.floor(value)), "D"))
            case "time":
                return "{}:{:02}".format(*divmod(round(value * 60), 60))
            case "boolean":
                return "yes" if value else "no"
        gap = np.diff(self.starts).min(initial=abs(value) or 1)  # enough decimals to tell the groups apart
        return f"{round(value, max(0, 1 - int(np.floor(np.log10(gap))))) + 0.0:.12g}"


class Segment(NamedTuple):
    column: str
    label: str
    share: float  # of all rows
    error: float
    actual: float
    predicted: float


def weakest_segments(judged: Judged, splits: Sequence[Split]) -> list[Segment]:
    """Each column's worst group, if its error is higher than chance would make it among so many groups."""
    errors, overall = judged.errors, judged.mean(judged.errors)
    variance = judged.mean(np.square(errors - overall))
    caution = -ndtri(_FALSE_ALARMS / max(1, sum(len(split.starts) + 1 for split in splits)))
    found = []
    for split in splits:
        means, rows = judged.means(split.codes, errors), judged.sizes(split.codes)
        spread = np.maximum(variance, judged.means(split.codes, np.square(errors)) - np.square(means))
        at_least = means - caution * np.sqrt(spread / rows)
        weak = (rows >= _FEWEST_ROWS) & (at_least > overall) & (means >= _LEAST_EXCESS * overall)
        if weak.any():
            found.append((at_least[weak].max(), split, np.where(weak, at_least, -np.inf).argmax()))
    found.sort(key=lambda each: -each[0])
    segments = [_describe(judged, split, [int(code)])[0] for _, split, code in found[:_WEAKEST]]
    return sorted(segments, key=lambda segment: -segment.error)


def profile(judged: Judged, split: Split) -> list[Segment]:
    """The largest groups: ranges in their order with blanks last, or levels by their outcome."""
    sizes = np.bincount(split.codes)
    largest = np.argsort(-sizes, kind="stable")[:_PROFILED]
    shown = largest[sizes[largest] >= min(_FEWEST_ROWS // 2, sizes.max())]
    groups = _describe(judged, split, sorted(shown, key=lambda code: code or np.inf))
    return sorted(groups, key=lambda group: -group.actual) if split.column.levels else groups


def _describe(judged: Judged, split: Split, codes: Sequence[int]) -> list[Segment]:
    shares = np.bincount(split.codes, judged.truth.shares)
    figures = np.array(
        [shares, *(judged.means(split.codes, each) for each in (judged.errors, *judged.pairs))]
    )
    return [Segment(split.column.name, split.label(code), *figures[:, code].tolist()) for code in codes]
