"""Growing a forest, a tree to a thread at a time."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from autoens.booster.binning import Bins
from autoens.booster.forest.dividing import grow_tree
from autoens.booster.forest.workspace import ROW_WEIGHT, Settings, Table, Workspace, allocate
from autoens.booster.predictor import add_trees
from autoens.booster.threads import in_parallel
from autoens.booster.trees import GROWN_SPLIT, Grown, Trees
from autoens.deadline import Deadline


@dataclass(frozen=True)
class Forest:
    """A forest's training data and settings. A tree's sample follows from the seed and its number."""

    bins: Bins
    y: np.ndarray  # the target, or with three or more outputs the class
    weight: np.ndarray
    n_outputs: int
    settings: Settings

    def grow(self, deadline: Deadline) -> Trees:
        """Every tree, or those begun before the deadline, and at least one."""
        n_trees, numbers = self.settings.n_trees, count()
        grown: dict[int, Trees] = {}

        def keep_growing(_: int) -> None:
            work = self.workspace()
            while not (grown and deadline.expired()) and (number := next(numbers)) < n_trees:
                generator = self._generator(number)
                times_drawn = self._times_drawn(generator)
                grown[number] = self.grow_tree(work, times_drawn, int(generator.integers(2**63)))

        n_threads = min(self.settings.n_threads, n_trees)
        in_parallel(keep_growing, range(n_threads), n_threads)
        return Trees.join([grown[number] for number in sorted(grown)])

    def workspace(self) -> Workspace:
        """Room for one thread to grow any number of trees."""
        return allocate(self._table, self.y, self.n_outputs, self.settings)

    def grow_tree(
        self, work: Workspace, emphasis: np.ndarray, key: int, features: np.ndarray | None = None
    ) -> Trees:
        """One tree, with each row's weight multiplied by its `emphasis`, on all or the given `features`."""
        work.samples[:, ROW_WEIGHT] = weight = emphasis * self.weight
        work.min_leaf_weight[0] = self.settings.min_leaf_share * weight.sum()
        features = np.arange(len(work.features)) if features is None else np.unique(features)
        work = work._replace(features=features, max_features=min(work.max_features, len(features)))
        splits = np.empty(len(work.leaves), GROWN_SPLIT)
        n_splits = grow_tree(work, key, splits)
        return Grown(np.array([n_splits]), splits, work.values, work.covers).to_trees(self.n_outputs)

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

    @cached_property
    def _table(self) -> Table:
        return Table.of(self.bins, self.y)
