"""Notice when a column of new rows is unlike that of the training rows.

A change is reported only if it is both large and far beyond chance, so small batches raise no alarm.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import rel_entr

from autoens.data import Schema
from autoens.data.spilled import blocks
from autoens.data.wording import counted, listing
from autoens.storing import Stored

FEWEST_ROWS = 10  # that can show drift
_SURPRISE = 18.0  # chance alone gives such a change less often than exp(-18)
_SMALLEST_RISE = 0.1  # in a share of the rows
_SMALLEST_FACTOR = 5.0  # in the size of a number
_SAMPLE_CELLS = 200_000  # that are looked at in one batch
_FEWEST_SAMPLED = 2000  # rows, however wide


@dataclass(frozen=True, eq=False)
class Profile(Stored):
    """Sums for each feature, so that the profiles of a file's chunks add up."""

    rows: int
    blanks: np.ndarray  # a new level is encoded as one, and counts here too
    sizes: np.ndarray  # [3, feature]: the count, sum and sum of squares of the logs of the values but zero
    lone: np.ndarray  # training rows alone in their level: as large a share of new rows brings a new one

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        step = -(-len(values) // max(_FEWEST_SAMPLED, _SAMPLE_CELLS // values.shape[1])) or 1
        magnitudes = np.abs(values[::step])
        sized = magnitudes > 0
        logs = np.log(magnitudes, out=np.zeros(magnitudes.shape), where=sized)
        sizes = np.array([sized.sum(axis=0), logs.sum(axis=0), np.square(logs).sum(axis=0)])
        blanks = np.zeros(values.shape[1], np.intp)
        for rows in blocks(*values.shape):  # a large table's are on disk
            blanks += np.isnan(values[rows]).sum(axis=0)
        return cls(len(values), blanks, sizes, np.zeros(values.shape[1], np.intp))

    @classmethod
    def fit(cls, schema: Schema, values: np.ndarray) -> Self:
        profile = cls.of(values)
        for at in np.flatnonzero(schema.categorical):
            codes = values[:, at]
            profile.lone[at] = np.sum(np.bincount(codes[~np.isnan(codes)].astype(np.intp)) == 1)
        return profile

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(*(mine + vars(other)[name] for name, mine in vars(self).items()))


_NO_ROWS = Profile(0, *np.zeros((3, 1), np.intp))


class Watch:
    """Takes new rows in any number of batches, and says once what is unusual in them."""

    def __init__(self, schema: Schema, trained: Profile) -> None:
        self._features, self._trained = schema.features, trained
        self._new = _NO_ROWS
        self.unseen: dict[str, Counter[str]] = defaultdict(Counter)  # for `Schema.encode` to fill

    def add(self, values: np.ndarray) -> None:
        self._new += Profile.of(values)

    def merge(self, other: "Watch") -> None:
        self._new += other._new
        for name, levels in other.unseen.items():
            self.unseen[name].update(levels)

    def counts(self) -> list[str]:
        """Every new level, be it drift or not."""
        return [
            f"Column {name!r} has {counted(levels.total(), 'row')} of a level not seen in training, "
            f"scored as blank: {listing(level for level, _ in levels.most_common())}."
            for name, levels in self.unseen.items()
            if levels
        ]

    def alarms(self) -> list[str]:
        if self._new.rows < FEWEST_ROWS:
            return []
        unseen = np.array([self.unseen.get(column.name, Counter()).total() for column in self._features])
        found = [
            *self._risen(self._new.blanks - unseen, self._trained.blanks, "are blank", "in training"),
            *self._risen(unseen, self._trained.lone, "have a new level", "expected"),
            *self._rescaled(),
        ]
        return [f"Drift in column {self._features[at].name!r}: {text}" for at, text in sorted(found)]

    def _risen(self, new: np.ndarray, old: np.ndarray, state: str, source: str) -> list[tuple[int, str]]:
        now, before = new / self._new.rows, (old + 1) / (self._trained.rows + 2)
        divergence = rel_entr(now, before) + rel_entr(1 - now, 1 - before)  # Chernoff's bound
        surprise = divergence / (1 / self._new.rows + 1 / self._trained.rows)
        return [
            (at, f"{now[at]:.0%} of rows {state}, against {old[at] / self._trained.rows:.0%} {source}.")
            for at in np.flatnonzero((now - before > _SMALLEST_RISE) & (surprise > _SURPRISE)).tolist()
        ]

    def _rescaled(self) -> list[tuple[int, str]]:
        """A new unit moves the mean logarithm, however skewed the column is."""
        (count, total, _), (old_count, old_total, old_squares) = self._new.sizes, self._trained.sizes
        numbers = np.array([column.role == "number" for column in self._features])
        with np.errstate(all="ignore"):  # a column with no values gives NaN, which passes no test
            usual = old_total / old_count
            moved, variance = total / count - usual, old_squares / old_count - usual**2
            beyond_chance = moved**2 > 2 * _SURPRISE * variance * (1 / count + 1 / old_count)
            factor = np.exp(np.abs(moved))
        enough = numbers & (np.minimum(count, old_count) >= FEWEST_ROWS)
        return [
            (
                at,
                f"its values are about {float(f'{factor[at]:.2g}'):g} times "
                f"{'larger' if moved[at] > 0 else 'smaller'} than in training. Has its unit changed?",
            )
            for at in np.flatnonzero(enough & beyond_chance & (factor > _SMALLEST_FACTOR)).tolist()
        ]
