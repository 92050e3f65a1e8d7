"""Growing a forest, a tree to a thread at a time."""

import threading
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from autoens.booster.binning import BLANK, N_CODES, Bins
from autoens.booster.forest.dividing import grow_tree
from autoens.booster.forest.workspace import Settings, Table, Workspace, allocate
from autoens.booster.predictor import add_trees
from autoens.booster.threads import in_parallel
from autoens.booster.trees import GROWN_SPLIT, Grown, Trees
from autoens.deadline import Deadline

_PRIOR_ROWS = 10  # pull a rare level's mean towards the table's


@dataclass(frozen=True)
class Forest:
    """A forest's training data and settings. Each tree's sample follows from the seed and the tree's number."""

    bins: Bins
    y: np.ndarray  # the target, or with three or more outputs the class
    weight: np.ndarray
    n_outputs: int
    settings: Settings

    def grow(self, deadline: Deadline) -> Trees:
        """Every tree, or those begun before the deadline, and at least one."""
        table, own = Table.of(self.bins, self.y), threading.local()

        def grow_one(number: int) -> Trees | None:
            if number and deadline.expired():
                return None
            if not hasattr(own, "work"):
                own.work = allocate(table, len(self.y), self.n_outputs, self.settings)
            return self._grow_tree(own.work, number)

        grown = in_parallel(grow_one, range(self.settings.n_trees), self.settings.n_threads)
        return Trees.join(list(takewhile(lambda tree: tree is not None, grown)))

    def out_of_bag(self, trees: Trees) -> np.ndarray:
        """[row, output]: each row's mean over the trees that did not draw it; NaN if all did."""
        sums, counts = np.zeros((len(self.y), self.n_outputs)), np.zeros((len(self.y), 1))
        for number in range(len(trees)):
            unseen = np.flatnonzero(self._times_drawn(self._generator(number)) == 0)
            scores = np.zeros((len(unseen), self.n_outputs))
            add_trees(trees, self.bins[unseen], scores, range(number, number + 1), self.settings.n_threads)
            sums[unseen] += scores
            counts[unseen] += 1
        return sums / np.where(counts > 0, counts, np.nan)

    def _generator(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, number])

    def _times_drawn(self, generator: np.random.Generator) -> np.ndarray:
        if self.settings.n_draws is None:
            return np.ones(len(self.y))
        drawn = self._weighted_rows[generator.integers(len(self._weighted_rows), size=self.settings.n_draws)]
        return np.bincount(drawn, minlength=len(self.y))

    @cached_property
    def _weighted_rows(self) -> np.ndarray:
        return np.flatnonzero(self.weight)

    def _grow_tree(self, work: Workspace, number: int) -> Trees:
        generator = self._generator(number)
        np.multiply(self._times_drawn(generator), self.weight, out=work.weight)
        if work.table.categorical.any():
            self._rank_levels(work, generator)
        splits = np.empty(len(work.leaves), GROWN_SPLIT)
        n_splits = grow_tree(work, int(generator.integers(2**63)), splits)
        return Grown(np.array([n_splits]), splits, work.values, work.covers).to_trees(self.n_outputs)

    def _rank_levels(self, work: Workspace, generator: np.random.Generator) -> None:
        """Order each column's levels by their mean target, once a tree: doing so at every split would overfit."""
        y = self.y if self.n_outputs == 1 else generator.normal(size=self.n_outputs)[self.y.astype(np.intp)]
        pull = work.weight * (y - np.average(y, weights=work.weight))
        for column in np.flatnonzero(work.table.categorical):
            codes = self.bins.codes[column, : len(y)]
            means = np.bincount(codes, pull, N_CODES) / (
                np.bincount(codes, work.weight, N_CODES) + _PRIOR_ROWS
            )
            means[BLANK], means[self.bins.binner.n_codes[column] :] = -np.inf, np.inf
            work.ranks[column, means.argsort(kind="stable")] = np.arange(N_CODES)
