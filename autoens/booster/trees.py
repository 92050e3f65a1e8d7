"""The one format for fitted trees.

A tree is its splits in the order in which they were made. All rows start in leaf 0, and split `s` moves
the rows of its `leaf` that go right into the new leaf `s + 1`:

    split 0 divides leaf 0          (0)
    split 1 divides leaf 1         /   \\
    split 2 divides leaf 0      (2)     (1)
                                / \\     / \\
                        leaves 0   3   1   2

Any list in which split `s` divides one of the leaves 0 to `s` is a tree, so a stored one is easy to check.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from autoens.booster.native.jit import inlined, kernel
from autoens.booster.native.memory import read_only
from autoens.booster.rules import N_NUMERIC_RULES, NUMERIC_SETS, SET_BYTES
from autoens.booster.state import State, require, stored_array

BY_SET = N_NUMERIC_RULES  # the rule of a growing split that carries its own set of codes
GROWN_SPLIT = np.dtype(
    [("leaf", "i4"), ("column", "i4"), ("rule", "i4"), ("gain", "f8"), ("right_codes", "u1", SET_BYTES)],
    align=True,
)
COLUMN, RULE, LEFT, RIGHT = range(4)  # the fields of a node
_SAMPLED_VALUES = 4096
_STORED_GAIN_BITS = ~np.uint64(2**40 - 1)  # the sign, the exponent and 12 bits more


class Grown(NamedTuple):
    """Trees as the grower writes them, end to end."""

    n_splits: np.ndarray  # [tree]
    splits: np.ndarray  # GROWN_SPLIT
    values: np.ndarray  # [leaf, output]
    covers: np.ndarray  # [leaf]: how much of the training data reached it

    @classmethod
    def allocate(cls, n_trees: int, max_leaves: int, width: int) -> "Grown":
        room = n_trees * max_leaves
        return cls(
            np.zeros(n_trees, np.int64), np.empty(room, GROWN_SPLIT), np.empty((room, width)), np.empty(room)
        )

    def to_trees(self, n_outputs: int) -> "Trees":
        """A compact copy, after which the buffers can be written again."""
        splits = self.splits[: self.n_splits.sum()]
        n_leaves = len(splits) + len(self.n_splits)
        return Trees(
            n_outputs=n_outputs,
            n_splits=self.n_splits.copy(),
            leaf=splits["leaf"].copy(),
            column=splits["column"].copy(),
            rule=_sets_renumbered(splits["rule"]),
            gain=splits["gain"].copy(),
            level_sets=splits["right_codes"][splits["rule"] == BY_SET],
            values=self.values[:n_leaves].copy(),
            covers=self.covers[:n_leaves].copy(),
        )


class Linked(NamedTuple):
    """Trees as the predictor reads them."""

    first_split: np.ndarray  # [tree + 1]; a tree's first leaf is its first split plus its number
    nodes: np.ndarray  # int32 [split, field]; a child is a split, or the complement (~) of a leaf
    leaf: np.ndarray
    sets: np.ndarray  # [rule, SET_BYTES]
    values: np.ndarray
    covers: np.ndarray


@inlined
def splits_of(trees: Any, tree: int) -> tuple[int, int]:
    """A linked tree's first split, and its number of splits."""
    return trees.first_split[tree], trees.first_split[tree + 1] - trees.first_split[tree]


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees whose leaf values add up. With one value a leaf, tree `t` feeds output `t % n_outputs`.

    `gain` and `covers` only serve explanations, and are empty in trees that were slimmed.
    """

    n_outputs: int
    n_splits: np.ndarray  # [tree]
    leaf: np.ndarray  # this and the next three: [split]
    column: np.ndarray
    rule: np.ndarray
    gain: np.ndarray
    level_sets: np.ndarray  # [rule - N_NUMERIC_RULES, SET_BYTES]
    values: np.ndarray  # [leaf, 1 or n_outputs]
    covers: np.ndarray  # [leaf]

    def __len__(self) -> int:
        return len(self.n_splits)

    @cached_property
    def per_round(self) -> int:
        """How many trees it takes to feed every output once."""
        return self.n_outputs // self.values.shape[1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> Self:
        names = [name for name in cls.__dataclass_fields__ if name != "n_outputs"]
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        joined["rule"] = _sets_renumbered(joined["rule"])
        return cls(parts[0].n_outputs, **joined)

    def part(self, start: int, stop: int) -> "Trees":
        """The trees numbered from `start` up to `stop`."""
        first, last = self.n_splits[:start].sum(), self.n_splits[:stop].sum()
        rule = self.rule[first:last]
        return replace(
            self,
            n_splits=self.n_splits[start:stop],
            rule=_sets_renumbered(rule),
            level_sets=self.level_sets[rule[rule >= N_NUMERIC_RULES] - N_NUMERIC_RULES],
            **{name: getattr(self, name)[first:last] for name in ("leaf", "column", "gain")},
            **{name: getattr(self, name)[first + start : last + stop] for name in ("values", "covers")},
        )

    def slimmed(self, bits: int) -> "Trees":
        """Only what predicts, with leaves on a grid `bits` finer than their usual distance from the median.

        The low bits of each value are then zero, and compress to nothing. Leaves keep their order.
        """
        sample = self.values[:: self.values.size // _SAMPLED_VALUES + 1]
        distances = np.abs(sample - np.quantile(sample, 0.5, method="lower"))
        values = self.values
        if distances.any():
            step = np.ldexp(0.5, np.frexp(np.median(distances[distances > 0]))[1] - bits)
            values = np.rint(values / step) * step
        return replace(self, values=values, gain=np.empty(0), covers=np.empty(0))

    def require_statistics(self) -> None:
        if len(self.covers) < len(self.values):
            raise AttributeError("These trees were kept only to predict. Use autoens.explain on their model.")

    @cached_property
    def linked(self) -> Linked:
        first_split = np.concatenate([[0], self.n_splits.cumsum()])
        nodes = np.empty((len(self.leaf), 4), np.int32)
        nodes[:, COLUMN], nodes[:, RULE] = self.column, self.rule
        _link(first_split, read_only(self.leaf), np.empty(self.n_splits.max(initial=0) + 1, np.int32), nodes)
        sets = np.concatenate([NUMERIC_SETS, self.level_sets])
        return Linked(*map(read_only, (first_split, nodes, self.leaf, sets, self.values, self.covers)))

    def to_state(self) -> State:
        """Gains only rank features, so they keep four digits, and then compress well."""
        gain = (self.gain.view(np.uint64) & _STORED_GAIN_BITS).view(np.float64)
        return self.__getstate__() | {"gain": gain}

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        n_outputs, total = int(state["n_outputs"]), len(state["leaf"])
        n_splits = stored_array(state, "n_splits", np.int64, (None,), within=(0, total))
        require(n_splits.sum() == total, "the trees' sizes do not add up")
        place_in_tree = np.arange(total) - np.repeat(n_splits.cumsum() - n_splits, n_splits)
        level_sets = stored_array(state, "level_sets", np.uint8, (None, SET_BYTES))
        finite = np.finfo(np.float64)
        values = stored_array(
            state, "values", np.float64, (total + len(n_splits), None), (finite.min, finite.max)
        )
        require(n_outputs >= 1 and values.shape[1] in (1, n_outputs), "the leaves do not fit the outputs")
        n_gains, n_covers = (total, len(values)) if len(state["covers"]) else (0, 0)
        return cls(
            n_outputs=n_outputs,
            n_splits=n_splits,
            leaf=stored_array(state, "leaf", np.int32, (total,), within=(0, place_in_tree)),
            column=stored_array(state, "column", np.int32, (total,), within=(0, n_columns - 1)),
            rule=stored_array(state, "rule", np.int32, (total,), (0, N_NUMERIC_RULES + len(level_sets) - 1)),
            gain=stored_array(state, "gain", np.float64, (n_gains,)),
            level_sets=level_sets,
            values=values,
            covers=stored_array(state, "covers", np.float64, (n_covers,), within=(0, finite.max)),
        )


def _sets_renumbered(rule: np.ndarray) -> np.ndarray:
    """A copy in which the splits that have a set of levels name the sets in turn."""
    renumbered, by_set = rule.copy(), np.flatnonzero(rule >= N_NUMERIC_RULES)
    renumbered[by_set] = N_NUMERIC_RULES + np.arange(len(by_set))
    return renumbered


@kernel
def _link(first_split: np.ndarray, leaf: np.ndarray, next_node: np.ndarray, nodes: np.ndarray) -> None:
    """Going backwards, `next_node` holds the split that next divides each leaf, or the leaf itself."""
    for tree in range(first_split.size - 1):
        start, stop = first_split[tree], first_split[tree + 1]
        for number in range(stop - start + 1):
            next_node[number] = ~(start + tree + number)
        for split in range(stop - 1, start - 1, -1):
            nodes[split, LEFT] = next_node[leaf[split]]
            nodes[split, RIGHT] = next_node[split - start + 1]
            next_node[leaf[split]] = split
