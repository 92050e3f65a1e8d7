"""Columns that would flatter a model: row counters, blanks that give the target away, and near-answers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from autoens.data.column import Column
from autoens.data.inference import FEW_ROWS, is_whole
from autoens.data.matrix import Matrix
from autoens.data.spellings import BLANKS
from autoens.data.text import normalised, words
from autoens.data.truth import Truth
from autoens.data.wording import listing

Kind = Literal["id", "counter", "leak", "strong", "seen", "copies", "group", "entities", "time"]

LEFT_OUT: dict[Kind, str] = {"counter": "row counter", "leak": "its blanks give the target away"}

_COUNTER_NAME = re.compile(r"unnamed \d+|index|idx|rownames|(row|record|serial|line) ?(no|nr|num|number)?")
_FEW_CLASSES = 5  # among more, a column that only one class has is a trait of that class
_COMMON_LEVELS = 20  # among which a filler must be
_EARLIEST_DAY, _LATEST_DAY = -25_567, 47_117  # 1900-01-01 and 2099-01-01
_SAMPLE_ROWS, _SAMPLE_CELLS = 4_000, 400_000
_MUCH, _NEARLY_ALL = 0.3, 0.8  # of an outcome's variation, that being blank explains
_PURE, _COMMON = 0.98, 0.8  # an outcome's share of the blank or filled rows, and of all rows
_ALMOST_NEVER = 0.02  # of as often as chance would have it
_STRONG_FOR_CLASSES, _STRONG_FOR_AMOUNTS = 0.85, 0.95  # of the target's variation, from one column alone


@dataclass(frozen=True)
class Finding:
    kind: Kind
    text: str
    columns: tuple[str, ...] = ()


def audit_columns(
    features: Sequence[Column], matrix: Matrix, truth: Truth, keep: Collection[str], seed: int
) -> list[Finding]:
    """The columns of a finding whose kind is in `LEFT_OUT` are to be left out. Those in `keep` never are."""
    outcomes, findings, telling = _outcomes(truth), list[Finding](), []
    for column, values in zip(features, matrix.values.T, strict=True):
        if column.name in keep or len(findings) == len(features) - 1:
            continue
        blank = _unfilled(column, values)
        if _counts_rows(column, values):
            text = f"Left out {column.name!r}, which counts the rows. data.keep restores it."
            findings.append(Finding("counter", text, (column.name,)))
        elif outcomes is not None and _gives_away(blank, outcomes):
            text = (
                f"Left out {column.name!r}: whether it is blank gives the target away, as with a column that "
                "is filled in after the event. If it is known beforehand, data.keep restores it."
            )
            findings.append(Finding("leak", text, (column.name,)))
        elif outcomes is not None and _rules_out(blank, outcomes):
            telling.append(column.name)
    gone = {finding.columns[0] for finding in findings}
    if strong := [name for name in _strong_columns(features, matrix, truth, seed) if name not in gone]:
        text = (
            f"Kept {listing(strong, 10)}, though the target nearly follows from "
            f"{'each' if strong[1:] else 'it'} alone. List in data.drop what is not known before the target."
        )
        findings.append(Finding("strong", text, tuple(strong)))
    if telling := [name for name in telling if name not in strong]:
        text = (
            f"Kept {listing(telling, 10)}, though one outcome almost never occurs where "
            f"{'each' if telling[1:] else 'it'} is blank. List in data.drop what is filled in afterwards."
        )
        findings.append(Finding("strong", text, tuple(telling)))
    return findings


def _unfilled(column: Column, values: np.ndarray) -> np.ndarray:
    """Blank, or what exports write in place of a blank: a dash, "none", a date in the year 9999."""
    if column.role == "date":
        far = np.unique(values[(values <= _EARLIEST_DAY) | (values >= _LATEST_DAY)]).tolist()
        fillers = far if len(far) <= 2 else []  # more of them are real dates
    else:
        fillers = [
            code for code, level in enumerate(column.levels[:_COMMON_LEVELS]) if normalised(level) in BLANKS
        ]
    return np.isnan(values) | np.isin(values, fillers)


def _counts_rows(column: Column, values: np.ndarray) -> bool:
    """Distinct whole numbers that go up in ones, or are named as a counter. Years go up in ones too."""
    if column.role != "number" or len(values) < FEW_ROWS:
        return False
    if _COUNTER_NAME.fullmatch(words(column.name)):
        return is_whole(values) and len(np.unique(values)) == len(values)
    for part in (values[:FEW_ROWS], values):
        steps = np.diff(part) * np.sign(part[-1] - part[0])
        if not (steps >= 1).all():
            return False
    return is_whole(values) and np.median(steps) == 1 and not 1800 <= values.min() <= values.max() <= 2100


def _outcomes(truth: Truth) -> np.ndarray | None:
    """What a blank could give away: one of a few classes, or whether there is any amount at all."""
    outcomes = truth.y if truth.classify else (truth.y != 0).astype(np.intp)
    return outcomes if outcomes.min() < outcomes.max() < _FEW_CLASSES else None


def _gives_away(blank: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether being blank, or being filled, is nearly the same as an outcome, or proves much of one."""
    if not blank.any() or blank.all():
        return False
    totals = np.bincount(outcomes)
    blanks = np.bincount(outcomes[blank], minlength=len(totals))
    prior, share = totals / len(outcomes), blank.mean()
    spread = np.maximum(prior * (1 - prior) * share * (1 - share), 1e-300)
    explained = (blanks / len(outcomes) - prior * share) ** 2 / spread  # the squared correlation
    purity = np.maximum(blanks / blanks.sum(), (totals - blanks) / (totals - blanks).sum())
    proves = (purity >= _PURE) & (prior <= _COMMON) & (explained >= _MUCH)
    beyond_chance = (explained * len(outcomes) >= FEW_ROWS) & (totals >= 5)
    return bool((((explained >= _NEARLY_ALL) | proves) & beyond_chance).any())


def _rules_out(blank: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether most rows are blank and lack an outcome, as where a leaver's reason is on all their rows."""
    if blank.mean() < 0.5:
        return False
    expected = np.bincount(outcomes) * blank.mean()
    found = np.bincount(outcomes[blank], minlength=len(expected))
    return bool(((expected >= FEW_ROWS) & (found <= _ALMOST_NEVER * expected)).any())


def _strong_columns(features: Sequence[Column], matrix: Matrix, truth: Truth, seed: int) -> list[str]:
    """Those by which a row's neighbour has nearly the row's own target."""
    size = int(np.clip(_SAMPLE_CELLS // len(features), 200, _SAMPLE_ROWS))
    # Classes are drawn about equally often, so that a rare one counts.
    chances = size / (truth.strata.max() + 1) / np.bincount(truth.strata)[truth.strata]
    random = np.random.default_rng(seed)
    rows = random.permutation(np.flatnonzero(random.random(len(truth)) < chances))
    y = truth.y[rows]
    if len(rows) < FEW_ROWS or y.min() == y.max():
        return []
    if truth.classify:
        by_chance, bar = 1 - np.square(np.bincount(y) / len(y)).sum(), _STRONG_FOR_CLASSES
    else:
        y = np.searchsorted(np.sort(y), y).astype(float)  # ranks, which no outlier can rule
        by_chance, bar = 2 * y.var(), _STRONG_FOR_AMOUNTS
    steps = np.diff(y[np.argsort(matrix.values[rows].T, axis=1, kind="stable")], axis=1)
    unlike = (steps != 0 if truth.classify else np.square(steps)).mean(axis=1)
    return [features[at].name for at in np.flatnonzero(unlike <= (1 - bar) * by_chance).tolist()]
