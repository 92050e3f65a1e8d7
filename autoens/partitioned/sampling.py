"""A sample of the whole table, posed as an ordinary problem with one set of held-out rows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from autoens.automl.problem import Problem, problem_from_frame
from autoens.config.settings import Settings
from autoens.data.cells import Cells
from autoens.data.folds import Fold
from autoens.data.frames import locate
from autoens.data.groups import read_groups
from autoens.data.inference import FEW_ROWS
from autoens.data.limits import LIMITS
from autoens.data.wording import counted
from autoens.errors import DataError
from autoens.events import Event, Listener, Note
from autoens.partitioned.cluster import Cluster
from autoens.partitioned.pieces import ParquetTable, Piece
from autoens.partitioned.sizing import count_sampled

_HELD_SHARE = 0.2  # of the sample
_LATEST_SHARE = 0.1  # under validation.time, where no row of the held-out period is learned from
_OWN_STREAM = 0x5A3D  # or a made-up table could come from the very numbers that sample it
_FEWEST_REPEATS, _LEAST_OTHERS = 3, 0.05  # in the sample; and further rows of a row's entity, in the table
_LONGEST_STEP = 2  # of a counter, on average: some rows may have been deleted


def pose_sample(table: ParquetTable, cluster: Cluster, settings: Settings, listener: Listener) -> Problem:
    """Every row has the same chance, wherever it lies. A class that chance missed then lends one row.

    The index of the problem's table holds the rows' numbers in the whole table.
    """
    target = table.names[locate([settings.data.target], table.names, "data.target")[0]]
    count = count_sampled(table, settings)
    listener(
        Note(f"What follows is found in a sample of about {counted(count, 'row')} (executor.sample_rows).")
    )
    parts, firsts = list[pd.DataFrame](), list[pd.DataFrame]()
    for part, first in cluster.map(partial(_draw, count / table.rows, settings.seed, target), table.pieces):
        parts.append(part)
        firsts = [_first_of_each_class([*firsts, first], target)]
    drawn = pd.concat(parts)
    lent = firsts[0][~firsts[0][target].isin(drawn[target])]
    sample = pd.concat([drawn, lent]).sort_index() if len(lent) else drawn

    types = dict.fromkeys(_row_counters(sample.drop(columns=target), settings), "id") | settings.data.types
    share = _HELD_SHARE if settings.validation.time is None else _LATEST_SHARE
    data, validation = replace(settings.data, types=types), replace(settings.validation, holdout=share)
    problem, notes = _pose(sample, replace(settings, data=data, validation=validation))
    may_group = validation.group == "auto" and validation.time is None and problem.validation.group is None
    if may_group and (entity := _repeating_id(problem, table.rows)) is not None:
        problem, notes = _pose(
            sample, replace(settings, data=data, validation=replace(validation, group=entity))
        )
    for note in notes:
        listener(note)
    # Lent rows were not drawn by chance, so scoring them would bend the estimate.
    (fold,) = problem.data.folds
    scored = fold.valid[~np.isin(row_numbers(problem)[fold.valid], lent.index)]
    return replace(
        problem,
        data=replace(problem.data, folds=[Fold(fold.train, scored)]),
        validation=replace(problem.validation, needs_refit=False),  # which would learn from the sample alone
    )


def _pose(sample: pd.DataFrame, settings: Settings) -> tuple[Problem, list[Event]]:
    notes: list[Event] = []
    try:
        return problem_from_frame(sample, settings, notes.append), notes
    except DataError as error:
        size = counted(len(sample), "row")
        raise DataError(f"In a sample of {size} (executor.sample_rows): {error}") from error


def _repeating_id(problem: Problem, all_rows: int) -> str | None:
    """An entity with a few rows looks like an id in a sample, yet the partitions would learn its answer.

    A sampled row meets each of its entity's other rows with the sample's chance.
    """
    sample = problem.table
    for name in (column.name for column in problem.schema.columns if column.left_out == "id"):
        codes = read_groups(sample, problem.schema[name])[0]
        repeats = np.count_nonzero(np.bincount(codes[codes >= 0]) > 1)  # so that one filler counts once
        others_a_row = 2 * repeats / len(sample) * all_rows / len(sample)
        if repeats >= _FEWEST_REPEATS and others_a_row >= _LEAST_OTHERS:
            return name
    return None


def row_numbers(problem: Problem) -> np.ndarray:
    """In the whole table, of each row of `problem.data`."""
    return problem.table.index.to_numpy()[problem.rows.positions]


def _draw(share: float, seed: int, target: str, piece: Piece) -> tuple[pd.DataFrame, pd.DataFrame]:
    random, drawn, firsts = np.random.default_rng([seed, piece.rows.start, _OWN_STREAM]), [], []
    for frame in piece.frames():
        drawn.append(frame[random.random(len(frame)) < share])
        firsts.append(_first_of_each_class([frame], target))
    return pd.concat(drawn), _first_of_each_class(firsts, target)


def _first_of_each_class(frames: list[pd.DataFrame], target: str) -> pd.DataFrame:
    """No rows where there are too many values to be classes."""
    frame = pd.concat(frames)
    cells = Cells(frame[target])
    if len(cells) > LIMITS["classes"]:
        return frame[:0]
    codes, firsts = np.unique(cells.spread(np.arange(len(cells)), blank=-1), return_index=True)
    return frame.iloc[firsts[codes >= 0]]


def _row_counters(sample: pd.DataFrame, settings: Settings) -> list[str]:
    """The audit knows a counter by its steps of one, which a sample lacks. In a sorted file it is a leak."""
    if len(sample) < FEW_ROWS:
        return []
    named = [settings.data.weight, settings.validation.time, *settings.data.keep, *settings.data.types]
    numbers = sample.drop(columns=[name for name in named if name in sample]).select_dtypes("number")
    strides = (
        np.diff(cells.to_numpy(float, na_value=np.nan)) / np.diff(sample.index)
        for _, cells in numbers.items()
    )
    return [
        name
        for name, steps in zip(numbers, strides, strict=True)
        if (steps * np.sign(steps[0]) >= 1).all() and np.median(np.abs(steps)) < _LONGEST_STEP
    ]
