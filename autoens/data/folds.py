"""Split rows into folds. Every fold trains on every stratum, and some rows may be validated by none."""

from dataclasses import dataclass, replace

import numpy as np

from autoens.errors import DataError

_TURNS = 3


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True, eq=False)
class Structure:
    """How rows depend on each other, which every split of them must respect."""

    groups: np.ndarray | None = None  # codes; rows of one group stay on one side of a split
    times: np.ndarray | None = None  # training rows come before validated ones; -inf where unknown
    gap: float = 0.0  # between the two, in the units of `times`

    def __getitem__(self, rows: np.ndarray | slice) -> "Structure":
        groups, times = (None if each is None else each[rows] for each in (self.groups, self.times))
        return Structure(groups, times, self.gap)

    def folds(self, strata: np.ndarray, count: int, seed: int) -> list[Fold]:
        """Up to `count` folds, for use inside a fit: what so few rows cannot respect is given up."""
        for structure in (self, replace(self, gap=0.0), Structure(self.groups), Structure()):
            if folds := structure.split(strata, count, seed):
                return folds
        raise DataError(f"There are too few distinct rows to validate a model: got {len(strata)}.")

    def split(self, strata: np.ndarray, count: int, seed: int, share: float | None = None) -> list[Fold]:
        """Up to `count` folds that respect all of the structure, and none where it allows none.

        Together they validate a `share` of the rows. By default that is as many as can be.
        """
        if self.times is not None:
            return self._forward(self.times, strata, count, seed, share or count / (count + 1))
        if share is None:
            return self.predefined(strata, deal(strata, self.groups, count, seed))
        # The turn at which each group is dealt, thinned evenly to the share.
        turn = deal(strata, self.groups, len(strata), seed)
        taken = np.floor(turn * share + 0.5).astype(np.intp)
        chosen = np.floor((turn + 1) * share + 0.5) > taken
        return self.predefined(strata, np.where(chosen, taken % count, -1))

    def predefined(self, strata: np.ndarray, parts: np.ndarray) -> list[Fold]:
        """A fold that validates each of the `parts`, but for part -1."""
        folds = [
            Fold(np.flatnonzero(parts != part), np.flatnonzero(parts == part))
            for part in range(parts.max() + 1)
        ]
        return self._completed(folds, strata)

    def _forward(
        self, times: np.ndarray, strata: np.ndarray, count: int, seed: int, share: float
    ) -> list[Fold]:
        """Cut the latest rows into periods, and train for each on all that came before.

        A group that spans a cut must leave one side. A third leave the training rows, the rest the period.
        """
        cuts = np.quantile(times, 1 - share + share * np.arange(count) / count, method="inverted_cdf")
        later = times[times > times.min()]
        if len(later) == 0:
            return []
        starts = np.unique([later[later > cut].min(initial=later.max()) for cut in cuts])
        turn = None if self.groups is None else deal(strata, self.groups, _TURNS, seed)
        folds = []
        for index, (start, end) in enumerate(zip(starts, [*starts[1:], np.inf], strict=True)):
            train, valid = times < start - self.gap, (times >= start) & (times < end)
            if self.groups is not None:
                valid &= (turn == index % _TURNS) | ~np.isin(self.groups, self.groups[train])
                train &= ~np.isin(self.groups, self.groups[valid])
            folds.append(Fold(np.flatnonzero(train), np.flatnonzero(valid)))
        return self._completed(folds, strata)

    def _completed(self, folds: list[Fold], strata: np.ndarray) -> list[Fold]:
        """A stratum that some fold lacks lends its first row to all, and that row's group is not scored."""
        folds = [fold for fold in folds if len(fold.train) and len(fold.valid)]
        sizes = np.bincount(strata)
        lacking = np.zeros(len(sizes), dtype=bool)
        for fold in folds:
            lacking |= np.bincount(strata[fold.train], minlength=len(sizes)) < sizes.clip(max=1)
        if not lacking.any():
            return folds
        order = np.arange(len(strata)) if self.times is None else np.argsort(self.times, kind="stable")
        order = order[lacking[strata[order]]]
        lent = order[np.unique(strata[order], return_index=True)[1]]
        unscored = lent if self.groups is None else np.flatnonzero(np.isin(self.groups, self.groups[lent]))
        lent = unscored if self.times is None else lent
        folds = [Fold(np.union1d(fold.train, lent), np.setdiff1d(fold.valid, unscored)) for fold in folds]
        return [fold for fold in folds if len(fold.valid)]


def deal(strata: np.ndarray, groups: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """Deal the shuffled groups round `count` parts, like after like. Gives each row's part.

    Groups are alike in their rarest stratum, and roughly in size.
    """
    group_of_row, kinds = np.arange(len(strata)), strata
    if groups is not None:
        _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        rarity = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))
        rarest = np.zeros(len(sizes), np.intp)
        np.maximum.at(rarest, group_of_row, rarity[strata])
        kinds = 64 * rarest + np.log2(sizes).astype(np.intp)
    shuffled = np.random.default_rng(seed).permutation(len(kinds))
    order = shuffled[np.argsort(kinds[shuffled].astype(np.min_scalar_type(kinds.max())), kind="stable")]
    parts = np.empty(len(kinds), np.intp)
    parts[order] = np.arange(len(kinds)) % count
    return parts[group_of_row]
