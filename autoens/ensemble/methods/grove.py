"""Members that are our CART. They grow in one workspace, and are stored and predicted as one set of trees."""

import threading
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from autoens.booster import Binner, Bins, DecisionTreeClassifier, DecisionTreeRegressor
from autoens.booster.predictor import add_trees
from autoens.booster.trees import Trees
from autoens.deadline import Deadline
from autoens.ensemble.methods.panel import PanelTrainer, Seat
from autoens.ensemble.methods.votes import RULES, ballots, majority, median
from autoens.features import Examples, Table
from autoens.storing import Stored


@dataclass(frozen=True, eq=False)
class Grove(Stored):
    """Answers as a `Panel` does."""

    cart: Any  # whose `trees_` are all the members
    rule: str
    weights: np.ndarray

    @cached_property
    def members(self) -> list[Any]:
        trees = self.cart.trees_
        return [_with_trees(self.cart, trees.part(number, number + 1)) for number in range(len(trees))]

    def each(self, table: Table, n_threads: int = 1) -> Iterator[np.ndarray]:
        bins, trees = table.view(self.cart.binner_), self.cart.trees_
        for number in range(len(trees)):
            yield _predictions(self.cart, _sum(trees, bins, range(number, number + 1), n_threads))

    def vote(self, table: Table, n_threads: int = 1) -> np.ndarray:
        if RULES[self.rule] is median:
            return median(self.each(table, n_threads), self.weights)
        sums = _sum(self._weighted, table.view(self.cart.binner_), range(len(self.weights)), n_threads)
        return _predictions(self.cart, sums / self.weights.sum())

    @cached_property
    def _weighted(self) -> Trees:
        """Trees whose leaves hold their part of the vote, so that voting is adding them up."""
        trees = self.cart.trees_
        values = trees.values
        if RULES[self.rule] is majority:
            values = ballots(values) if trees.n_outputs > 1 else (values > 0.5).astype(np.float64)
        elif (self.weights == 1).all():
            return trees
        return replace(trees, values=values * np.repeat(self.weights, trees.n_splits + 1)[:, None])


class GroveTrainer:
    """Works as a `PanelTrainer` does."""

    def __init__(self, template: Any, train: Examples, rule: str) -> None:
        self._cart, self._rule, self._threads = copy(template), rule, threading.local()
        bins = train.table.view(train.table.encoder(Binner))
        self._forest = self._cart.prepare(bins, train.truth.y, train.truth.weight)

    def fit(self, emphasis: np.ndarray, columns: np.ndarray | None, seed: int, deadline: Deadline) -> Seat:
        if not hasattr(self._threads, "work"):
            self._threads.work = self._forest.workspace()
        return Seat(self._forest.grow_tree(self._threads.work, emphasis, seed, columns))

    def predict(self, seat: Seat, rows: np.ndarray) -> np.ndarray:
        return _predictions(self._cart, _sum(seat.member, self._forest.bins[rows], range(1)))

    def answers(self, seat: Seat) -> np.ndarray:
        tree = seat.member
        if not hasattr(self._cart, "classes_"):
            return _sum(tree, self._forest.bins, range(1))[:, 0]
        labels = _predictions(self._cart, tree.values).argmax(axis=1, keepdims=True)
        labelled = replace(tree, n_outputs=1, values=labels.astype(np.float64))
        return _sum(labelled, self._forest.bins, range(1))[:, 0].astype(np.intp)

    def gather(self, seats: Sequence[Seat], weights: np.ndarray) -> Grove:
        return Grove(
            _with_trees(self._cart, Trees.join([seat.member for seat in seats])), self._rule, weights
        )


Trainer = GroveTrainer | PanelTrainer


def trainer_for(template: Any, train: Examples, n_classes: int, rule: str) -> Trainer:
    # A class weight may leave a sample with no weight at all, and "balanced" depends on the sample.
    is_cart = type(template) in (DecisionTreeClassifier, DecisionTreeRegressor)
    if is_cart and getattr(template, "class_weight", None) is None:
        return GroveTrainer(template, train, rule)
    return PanelTrainer(template, train, n_classes, rule)


def _with_trees(cart: Any, trees: Trees) -> Any:
    fitted = copy(cart)
    fitted.trees_ = trees
    return fitted


def _sum(trees: Trees, bins: Bins, chosen: range, n_threads: int = 1) -> np.ndarray:
    sums = np.zeros((len(bins), trees.n_outputs))
    add_trees(trees, bins, sums, chosen, n_threads)
    return sums


def _predictions(cart: Any, values: np.ndarray) -> np.ndarray:
    return cart.probabilities_of(values) if hasattr(cart, "classes_") else values[:, 0]
