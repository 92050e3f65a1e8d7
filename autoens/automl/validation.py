"""The run's folds, from the settings and from what the rows show."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from autoens.automl.labelling import Labelled
from autoens.automl.sizing import Sizing, choose_validation, least_holdout, measured_budget
from autoens.config.settings import Settings
from autoens.data import Schema, select
from autoens.data.audit import Finding
from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.dependence import find_copies, find_entity, find_time
from autoens.data.folds import Fold, Structure
from autoens.data.groups import own_where_blank, read_groups
from autoens.data.inference import infer_column
from autoens.data.matrix import Matrix
from autoens.data.spellings import read_number
from autoens.data.wording import counted, listing
from autoens.errors import DataError
from autoens.features import Examples

FORWARD_SHARE = 0.5  # of the rows, the latest, are scored: a model of less history says little of the last
_MOST_FOLDS = 100
_LARGEST_CHAIN = 0.1  # of all rows, in groups that copies link
_KNOWN = {"entities": "of a known", "time": "within the known span of"}
_NEVER_SCORED = {"train", "training"}  # in a fold column, as is -1


@dataclass(frozen=True)
class Question:
    """What an estimate is an estimate for, and how rows are split to answer it."""

    text: str  # completes "expected on ..."
    structure: Structure
    setting: str = ""  # that makes it the run's own


@dataclass(frozen=True)
class Validation:
    folds: list[Fold]
    question: Question
    summary: str
    group: str | None  # the column whose rows stay together
    needs_refit: bool  # the folds' models have not, between them, learned from all rows alike
    findings: tuple[Finding, ...]
    others: tuple[Question, ...]  # that the rows raise and these folds do not answer
    sized_for: float | None  # the budget by which the folds were chosen


def plan_validation(rows: Labelled, schema: Schema, settings: Settings) -> Validation:
    wanted, frame = settings.validation, rows.table.source
    owner, owners = _find_owners(frame, schema, settings)
    # Forward folds stand for a model in use, which meets again the entities that it has learned from.
    grouped = owners is not None and bool(wanted.named_group or not (wanted.time or wanted.column))
    copies = find_copies(rows.table.matrix, rows.truth.y, settings.seed)
    times = None if wanted.time is None else read_times(frame, schema[wanted.time])[1]
    structure = Structure(_join(owners if grouped else None, copies), times, wanted.gap)

    findings, text = [], "later rows" if wanted.time else "new rows"
    if grouped:
        text += f" of an unseen {owner!r}"
        shared = f"Rows with the same {owner!r} share a fold: {counted(len(pd.unique(owners)), 'group')}"
        findings.append(Finding("group", f"{shared} (validation.group).", (owner,)))
    if copies is not None and not wanted.column and (count := len(copies) - len(pd.unique(copies))):
        findings.append(Finding("copies", f"Kept {counted(count, 'copied row')} with their originals."))

    sizing, sized_for = _size(rows, settings)
    if wanted.column:
        parts = _read_parts(frame, schema[wanted.column])
        folds = structure.predefined(rows.truth.strata, parts)
        # Whatever the user's folds keep together, splits inside a fit keep together too, given two to part.
        structure = Structure(own_where_blank(parts)) if len(folds) > 2 else structure
        if copies is not None and (count := _count_parted(copies, folds)):
            parted = f"{counted(count, 'row')} with a copy in another fold of {wanted.column!r}"
            findings.append(Finding("copies", f"The estimate is too hopeful, as it scores {parted}."))
        summary = f"{counted(len(folds), 'fold')} from {wanted.column!r} (validation.column)"
    else:
        folds, summary = _split(structure, rows, sizing, settings)
    if not folds and rows.truth.classify and np.bincount(rows.truth.y).max() == 1:
        raise DataError(
            "Every row is a class of its own, so none can be validated. Check data.target and task."
        )
    if not folds:
        raise DataError(
            f"There are too few distinct rows to validate a model on {text}: got {len(frame):,}. "
            "Check validation.group, validation.time, validation.gap and validation.column."
        )
    others = _other_questions(rows, schema, settings, owner, owners, grouped)
    if others:
        known = (f"{_KNOWN[finding.kind]} {finding.columns[0]!r}" for finding in others)
        text += f", {' and '.join(known)}" if grouped else f" {' and '.join(known)}"
    return Validation(
        folds,
        Question(text, structure),
        summary,
        group=owner if grouped else None,
        needs_refit=times is not None or len(folds) == 1,
        findings=(*findings, *others),
        others=tuple(others.values()),
        sized_for=sized_for,
    )


def _count_parted(copies: np.ndarray, folds: list[Fold]) -> int:
    return sum(int(np.isin(copies[each.valid], copies[each.train]).sum()) for each in folds)


def _split(
    structure: Structure, rows: Labelled, sizing: Sizing, settings: Settings
) -> tuple[list[Fold], str]:
    strata, time = rows.truth.strata, settings.validation.time
    if sizing.holdout:
        folds = structure.split(strata, 1, settings.seed, sizing.holdout)
        share = sum(len(each.valid) for each in folds) / len(strata)  # ties and groups may have moved it
        held = f"the latest {share:.0%} by {time!r}" if time else f"{share:.0%} of the rows"
        return folds, f"a holdout of {held} (validation.holdout)"
    if time:
        folds = structure.split(strata, sizing.folds, settings.seed, FORWARD_SHARE)
        gap = f"with a gap of {structure.gap:g} (validation.folds, validation.gap)"
        return folds, f"{counted(len(folds), 'fold')} forward in {time!r}, {gap}"
    seeds = settings.seed + 2**32 * np.arange(sizing.repeats)
    repeats = [structure.split(strata, sizing.folds, seed) for seed in seeds.tolist()]
    summary = f"{counted(len(repeats[0]), 'fold')} (validation.folds)"
    if sizing.repeats > 1:
        summary += f", {sizing.repeats} times (validation.repeats)"
    return [fold for folds in repeats for fold in folds], summary


def _size(rows: Labelled, settings: Settings) -> tuple[Sizing, float | None]:
    """Also gives the budget that it went by. A run that resumes or replays brings its own, unmeasured."""
    wanted, truth, seconds = settings.validation, rows.truth, settings.budget.seconds
    classes = int(truth.y.max()) + 1 if truth.classify else 0
    columns = rows.table.matrix.values.shape[1]
    if rows.table.is_large and seconds and not (settings.resume or settings.replay):
        seconds = measured_budget(Examples(rows.table, truth), columns, classes, seconds)
    sizing = choose_validation(len(truth), columns, classes, seconds)
    if rows.table.is_large and sizing.holdout:
        sizing = replace(sizing, holdout=max(sizing.holdout, least_holdout(truth.strata)))
    if wanted.folds != "auto":
        sizing = Sizing(wanted.folds)
    if wanted.repeats != "auto":
        sizing = Sizing(sizing.folds, wanted.repeats)
    return replace(sizing, holdout=wanted.holdout or sizing.holdout), seconds


def _other_questions(
    rows: Labelled, schema: Schema, settings: Settings, owner: str, owners: np.ndarray | None, grouped: bool
) -> dict[Finding, Question]:
    """Repeated entities and an order in time that the folds ignore."""
    matrix, others = rows.table.matrix, {}
    at = find_entity(schema.features, matrix, rows.truth.y, settings.seed) if owners is None else None
    if at is not None:
        owner = schema.features[at].name
        codes = pd.factorize(matrix.texts.get(at, matrix.values[:, at]))[0]
        owners = own_where_blank(np.where(np.isnan(matrix.values[:, at]), -1, codes))
    if owners is not None and not grouped:
        text = (
            f"{owner!r} repeats, with {counted(len(pd.unique(owners)), 'value')}, and the folds may part "
            f"their rows. If the model is for unseen ones, set validation.group={owner!r}."
        )
        question = Question(f"rows of an unseen {owner!r}", Structure(owners), f"validation.group={owner!r}")
        others[Finding("entities", text, (owner,))] = question
    if settings.validation.time is None and (found := _find_times(rows, schema, settings, owners)):
        name, times = found
        text = (
            f"{name!r} orders the rows in time, and the folds may mix past and future. "
            f"If the model is for later rows, set validation.time={name!r}."
        )
        question = Question(f"rows of a later {name!r}", Structure(times=times), f"validation.time={name!r}")
        others[Finding("time", text, (name,))] = question
    return others


def _find_times(
    rows: Labelled, schema: Schema, settings: Settings, owners: np.ndarray | None
) -> tuple[str, np.ndarray] | None:
    """Among the features, or else among the ids, as in `data.id=[customer,month]`."""
    if (at := find_time(schema.features, rows.table.matrix, owners)) is not None:
        return schema.features[at].name, np.nan_to_num(rows.table.matrix.values[:, at], nan=-np.inf)
    for name in (schema[name].name for name in settings.data.id if len(settings.data.id) > 1):
        with suppress(DataError):
            column, times = read_times(rows.table.source, schema[name])
            alone = Matrix(np.nan_to_num(times, neginf=np.nan)[:, None], np.zeros(1, bool))
            if find_time([column], alone, owners) is not None:
                return name, times
    return None


def _find_owners(frame: pd.DataFrame, schema: Schema, settings: Settings) -> tuple[str, np.ndarray | None]:
    """The named group column, or else the finest of `data.id` that repeats; and a code for each row."""
    wanted = settings.validation
    if wanted.named_group:
        column = schema[wanted.named_group]
        return column.name, own_where_blank(read_groups(frame, column)[0])
    ids = [schema[name].name for name in settings.data.id if wanted.group == "auto"]
    codes = {
        name: own_where_blank(read_groups(frame, schema[name])[0]) for name in ids if name != wanted.time
    }
    counts = {name: len(pd.unique(each)) for name, each in codes.items()}
    repeating = [name for name, count in counts.items() if 1 < count < len(frame)]
    owner = max(repeating, key=counts.__getitem__, default="")
    return owner, codes.get(owner)


def _read_parts(frame: pd.DataFrame, column: Column) -> np.ndarray:
    codes, texts = read_groups(frame, column)
    scored = [text for text in texts if text not in _NEVER_SCORED and read_number(text) != -1]
    scored.sort(key=lambda text: (len(text), text))
    if len(scored) > _MOST_FOLDS:
        raise DataError(
            f"validation.column allows {_MOST_FOLDS} folds, but {column.name!r} has {listing(scored)}. "
            "To keep rows together, use validation.group."
        )
    return np.array([*(scored.index(text) if text in scored else -1 for text in texts), -1])[codes]


def read_times(frame: pd.DataFrame, column: Column) -> tuple[Column, np.ndarray]:
    """The column as typed, and its values. A row with no time counts as the earliest, so is never scored."""
    cells = Cells(select(frame, [column.name]).iloc[:, 0])
    if column.role in ("id", "dropped"):  # these were never typed; the lack of a name keeps a number a number
        found = infer_column(Column("", "empty", missing=column.missing), cells).column
        column = replace(found, name=column.name)
    if column.role not in ("number", "date", "time"):
        raise DataError(
            f"validation.time needs dates or numbers, but {column.name!r} has {listing(cells.values)}. "
            "See data.types and data.missing."
        )
    times = column.encode(cells, [])
    return column, np.where(np.isfinite(times), times, -np.inf)


def _join(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """Groups that share a copied row are one, unless that would chain most rows together."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    size = groups.max() + copies.max() + 2
    links = coo_array((np.ones(len(groups)), (groups, groups.max() + 1 + copies)), shape=(size, size))
    joined = connected_components(links, directed=False)[1][groups]
    return joined if np.bincount(joined).max() < _LARGEST_CHAIN * len(joined) else groups
