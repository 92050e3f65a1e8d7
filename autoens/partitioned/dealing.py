"""Encode every row as the sample's were, and shuffle all but the held-out ones into partitions."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import dask.dataframe
import numpy as np
import pandas as pd
import pyarrow as pa
from dask import delayed
from dask.sizeof import sizeof
from distributed import Future

from autoens.automl.problem import Problem
from autoens.automl.tally import Tally
from autoens.automl.validation import read_times
from autoens.config.settings import Settings
from autoens.data import RawTable, Schema, Target, select
from autoens.data.column import Column
from autoens.data.dependence import EXCESS_OF_COPIES, find_copies
from autoens.data.folds import Structure
from autoens.data.groups import read_groups
from autoens.data.matrix import Matrix
from autoens.data.truth import Truth
from autoens.features import Examples, Table
from autoens.model.drift import Profile
from autoens.partitioned.cluster import Cluster
from autoens.partitioned.pieces import ParquetTable, Piece
from autoens.partitioned.sampling import row_numbers
from autoens.sketch import hash_rows

# Why a row of the table is in no partition.
HELD = "held out"
UNLABELLED = "with no target or no weight"
GROUPED = "of held-out groups"
LATE = "of the held-out period and its gap"
COPIED = "that copy held-out rows"


@dataclass(frozen=True, eq=False)
class Partition:
    matrix: Matrix
    truth: Truth
    structure: Structure = field(default_factory=Structure)
    copies: int = 0  # of held-out rows, which it has shed

    def examples(self) -> Examples:
        """A new table each time, so that a fit's views and features are freed with it."""
        return Examples(Table(self.matrix, structure=self.structure), self.truth)

    def __sizeof__(self) -> int:
        """By this, Dask knows to bring fits to the partition, and when to spill it to disk."""
        texts = [pd.Series(text, dtype=object) for text in self.matrix.texts.values()]
        known = self.truth.y, self.truth.weight, self.structure.groups, self.structure.times
        return sizeof([self.matrix.values, *known]) + sizeof(texts)


class Dealt(NamedTuple):
    partitions: list[Future]
    copies: list[Future]  # for each partition
    accounts: list[Future]  # for each piece: its `Tally`, and the rows left out by reason

    @property
    def summaries(self) -> list[Future]:
        return [*self.accounts, *self.copies]


class Past(NamedTuple):
    """The rows that come before the held-out ones, under `validation.time`."""

    column: Column
    end: float
    gap: float

    @classmethod
    def of(cls, problem: Problem, time: str, gap: float) -> "Past":
        column, times = read_times(problem.rows.table.source, problem.schema[time])
        return cls(column, times[problem.data.validated].min() - gap, gap)


@dataclass(frozen=True, eq=False)
class Dealer:
    """Rows travel as a frame: a column for each feature and text, then `y`, `weight`, `group` and `time`."""

    schema: Schema
    target: Target
    metric: str
    lowest_target: float
    weight: str | None
    group: str | None
    past: Past | None
    held: Partition
    held_rows: np.ndarray
    held_groups: np.ndarray
    seed: int

    @classmethod
    def of(cls, problem: Problem, settings: Settings) -> Self:
        (fold,), metric = problem.data.folds, problem.metric
        held, group, time = problem.data.split(0)[1], problem.validation.group, settings.validation.time
        return cls(
            problem.schema,
            problem.target,
            metric.name,
            metric.lowest_target,
            settings.data.weight,
            group,
            None if time is None else Past.of(problem, time, settings.validation.gap),
            Partition(_narrowed(held.table.matrix), held.truth),
            row_numbers(problem)[fold.valid],
            _hash_groups(_cells(problem, fold.valid), problem.schema[group])
            if group
            else np.empty(0, np.int64),
            settings.seed,
        )

    @property
    def row_bytes(self) -> float:
        return sizeof(self.held) / len(self.held.truth)

    def encode_piece(self, piece: Piece) -> tuple[pd.DataFrame, tuple[Tally, Counter[str]]]:
        tally, left_out = self.new_tally(), Counter[str]()
        return pd.concat([self.encode(cells, tally, left_out) for cells in piece.frames()]), (tally, left_out)

    def new_tally(self) -> Tally:
        return Tally(self.schema, Profile.of(self.held.matrix.values[:1]))

    def encode(self, cells: pd.DataFrame, tally: Tally, left_out: Counter[str]) -> pd.DataFrame:
        """The rows that belong in a partition. The others are counted in `left_out`."""
        matrix = tally.encode(RawTable(cells, ())).matrix
        labels = select(cells, [self.target.name]).iloc[:, 0]
        if self.lowest_target > -np.inf:
            self.target.require_at_least(labels, self.lowest_target, f"metric={self.metric}")
        y = self.target.encode(labels)
        extra = {"y": y} | {f"text {at}": pd.array(text, dtype="str") for at, text in matrix.texts.items()}
        reasons = {HELD: cells.index.isin(self.held_rows), UNLABELLED: np.isnan(y)}
        if self.weight:
            extra["weight"] = self.schema.weights(cells, self.weight, unused=np.isnan(y))
            reasons[UNLABELLED] |= extra["weight"] == 0
        if self.group:
            extra["group"] = _hash_groups(cells, self.schema[self.group])
            reasons[GROUPED] = np.isin(extra["group"], self.held_groups)
        if self.past:
            extra["time"] = read_times(cells, self.past.column)[1]
            reasons[LATE] = extra["time"] >= self.past.end
        kept = np.ones(len(cells), bool)
        for reason, rows in reasons.items():
            left_out[reason] += int(np.count_nonzero(kept & rows))
            kept &= ~rows
        values = matrix.values.astype(self.held.matrix.values.dtype, copy=False)
        return pd.DataFrame(values, cells.index, copy=False).rename(columns=str).assign(**extra)[kept]

    def settle(self, rows: pd.DataFrame, spare: pd.DataFrame) -> Partition:
        """`spare` has a row of each class, for a partition that lacks one."""
        pa.default_memory_pool().release_unused()  # what the shuffle took
        rows = rows.sort_index()  # the order of arrival is left to chance
        copied = self._copies_of_held(rows)
        rows = rows.drop(copied) if len(copied) else rows
        if self.target.classes and len(lacking := spare[~spare.y.isin(rows.y.unique())]):
            rows = pd.concat([rows, lacking])
        return replace(self._as_partition(rows), copies=len(copied))

    def _copies_of_held(self, rows: pd.DataFrame) -> pd.Index:
        """A copy would give a held-out row's answer away, and the sample shows few of them."""
        held, hashes = self.held, hash_rows(self._values(rows))
        matches = np.isin(hashes, hash_rows(held.matrix.values))
        # A table with few distinct rows repeats them by nature. Shuffling each column shows how often.
        shuffled = np.random.default_rng(self.seed).permuted(held.matrix.values, axis=0)
        if matches.sum() <= EXCESS_OF_COPIES * np.isin(hashes, hash_rows(shuffled)).sum():
            return rows.index[:0]
        alike = rows[matches]
        twins = self._as_partition(alike)
        values = np.concatenate([held.matrix.values, twins.matrix.values], dtype=np.float64)
        texts = {at: np.concatenate([text, twins.matrix.texts[at]]) for at, text in held.matrix.texts.items()}
        y = np.concatenate([held.truth.y, twins.truth.y])
        groups = find_copies(replace(held.matrix, values=values, texts=texts), y, self.seed)
        if groups is None:
            return alike.index[:0]
        return alike.index[np.isin(groups[len(held.truth) :], groups[: len(held.truth)])]

    def _as_partition(self, rows: pd.DataFrame) -> Partition:
        like = self.held
        texts = {at: rows[f"text {at}"].to_numpy(object) for at in like.matrix.texts}
        weight = (rows.weight / rows.weight.mean()).to_numpy(copy=True) if self.weight else None
        structure = Structure(pd.factorize(rows.group)[0] if self.group else None)
        if self.past:
            structure = replace(structure, times=rows.time.to_numpy(copy=True), gap=self.past.gap)
        return Partition(
            replace(like.matrix, values=np.array(self._values(rows), order="F"), texts=texts),
            Truth(rows.y.to_numpy(like.truth.y.dtype, copy=True), weight),
            structure,
        )

    def _values(self, rows: pd.DataFrame) -> np.ndarray:
        return rows.iloc[:, : len(self.schema.features)].to_numpy()


def deal(table: ParquetTable, count: int, problem: Problem, dealer: Dealer, cluster: Cluster) -> Dealt:
    """Starts the work, and does not wait for it. A hash of its number chooses each row's partition."""
    train = problem.data.folds[0].train
    one_a_class = train[np.unique(problem.data.truth.strata[train], return_index=True)[1]]
    timeless = replace(dealer, past=dealer.past and dealer.past._replace(end=np.inf))  # a class may be new
    spare = timeless.encode(_cells(problem, one_a_class), dealer.new_tally(), Counter())
    shared = cluster.share(dealer)
    encoded = (delayed(partial(Dealer.encode_piece, piece=piece), nout=2)(shared) for piece in table.pieces)
    frames, accounts = zip(*encoded, strict=True)
    rows = dask.dataframe.from_delayed(frames, meta=spare[:0], verify_meta=False)
    shuffled = rows.shuffle(on_index=True, npartitions=count, shuffle_method="p2p").to_delayed()
    partitions = [delayed(Dealer.settle)(shared, part, spare) for part in shuffled]
    futures = cluster.client.compute([*partitions, *(each.copies for each in partitions)])
    # An account goes first, as a piece's rows stay in memory until it is taken.
    return Dealt(futures[:count], futures[count:], cluster.client.compute(list(accounts), priority=1))


def _narrowed(matrix: Matrix) -> Matrix:
    """Rows travel and stay as float32 where that changes no held-out value."""
    with np.errstate(over="ignore"):
        narrow = matrix.values.astype(np.float32)
    return replace(matrix, values=narrow) if np.array_equal(narrow, matrix.values, equal_nan=True) else matrix


def _cells(problem: Problem, rows: np.ndarray) -> pd.DataFrame:
    return problem.table.iloc[problem.rows.positions[rows], :]


def _hash_groups(frame: pd.DataFrame, column: Column) -> np.ndarray:
    """The same number for a group in every piece. A row with no group is one of its own."""
    codes, names = read_groups(frame, column)
    return np.where(codes < 0, frame.index, np.append(pd.util.hash_array(names).view(np.int64), 0)[codes])
