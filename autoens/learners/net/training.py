"""A net's course from its first step to its last, fitted into the time that there is."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from autoens.deadline import Deadline
from autoens.learners.net.kernels import Steps, descend, score
from autoens.learners.net.network import Network
from autoens.learners.net.workspace import SLOT, Loss, Rows, Workspace

ROUNDS = 16
# How much of the schedule lies behind each round's end. Noisy tables are at their best early.
_ROUND_ENDS = (np.arange(1, ROUNDS + 1) / ROUNDS) ** 1.5

_BURST_PRODUCTS = 4e8  # parameters times rows between two looks at the clock: some 20 ms
_UPDATE_COST = 30  # of a parameter, in such products
_WARM_UP = 0.05
_USABLE_TIME = 0.95
_SCORING_COST = 0.4  # of a held row, relative to a row that is trained on
_SCORING_SHARE = 0.12  # of the work, at most: a round too short to be worth scoring ends with the next one


class Course(NamedTuple):
    epochs: float
    rounds: int
    patience: int | None  # rounds without a better loss on the held rows, after which it stops
    step_size: float
    dropout: float
    seed: int


class Checkpoint(NamedTuple):
    round: int
    network: Network
    loss: float


class Trainer:
    """`held` may be empty."""

    def __init__(self, net: Workspace, rows: Rows, held: Rows, loss: Loss, course: Course) -> None:
        self._net, self._loss, self._course = net, loss, course
        self._rows, self._held = rows, held
        self._order = np.arange(len(rows.targets))
        self._epoch_steps = len(rows.targets) / len(net.batch)
        self._scoring_steps = _SCORING_COST * len(held.targets) / len(net.batch)
        self._planned_stride = 1 / max(course.epochs * self._epoch_steps, ROUNDS)
        self._progress = 0.0  # along the schedule, from 0 to 1
        self._steps = 0
        self.hurried = False

    @property
    def epochs(self) -> float:
        """The length of the whole schedule, at the pace at which it was run."""
        if self.hurried and self._steps:
            return self._steps / self._epoch_steps / self._progress
        return self._course.epochs

    def run(self, sizes: Sequence[int], deadline: Deadline) -> list[Checkpoint]:
        """One checkpoint for each round. `sizes` are the widths of the layers, without padding."""
        rounds, patience = self._course.rounds, self._course.patience
        checkpoints: list[Checkpoint] = []
        allowed, scored_at = deadline.remaining(), 0
        for number, goal in enumerate(_ROUND_ENDS[:rounds], start=1):
            while self._progress < goal and (stride := self._stride(deadline, allowed)) <= 1:
                self._burst(goal, stride)
            last = number == rounds or self._progress < goal
            if last or 0 < self._scoring_steps <= _SCORING_SHARE * (self._steps - scored_at):
                checkpoints += [self._checkpoint(number, sizes)] * (number - len(checkpoints))
                best, scored_at = min(checkpoints, key=lambda each: each.loss), self._steps
                if last or (patience and number - best.round >= patience):
                    break
        # Rounds that were never run stand for the last that was, so that folds' curves line up.
        return checkpoints + checkpoints[-1:] * (rounds - len(checkpoints))

    def _stride(self, deadline: Deadline, allowed: float) -> float:
        """The progress to make with each step: more than was planned, if that would end too late."""
        left, needed = deadline.remaining(), 0.0
        if left == 0:
            needed = math.inf
        elif self._steps and left < allowed:
            usable = left - (1 - _USABLE_TIME) * allowed
            affordable = usable * self._steps / (allowed - left) - self._scoring_steps
            needed = (1 - self._progress) / affordable if affordable >= 1 else math.inf
        self.hurried |= needed > self._planned_stride
        return max(needed, self._planned_stride)

    def _burst(self, goal: float, stride: float) -> None:
        """The step size rises, then falls to nothing; dropout fades too, so that the last net is unbiased."""
        net, course = self._net, self._course
        dense = len(net.parameters) - net.scales_start
        most = _BURST_PRODUCTS / (dense * len(net.batch) + _UPDATE_COST * len(net.parameters))
        count = math.ceil(min((goal - self._progress) / stride, most))
        points = np.minimum(self._progress + stride * (np.arange(count) + 0.5), 1)
        sizes = course.step_size * np.minimum(points / _WARM_UP, (1 - points) / (1 - _WARM_UP))
        steps = Steps(course.seed, self._steps, sizes, course.dropout * (1 - points))
        descend(net, self._rows, self._order, self._loss, steps)
        self._progress += stride * count
        self._steps += count

    def _checkpoint(self, number: int, sizes: Sequence[int]) -> Checkpoint:
        net, weights, biases = self._net, [], []
        loss = score(net, self._held, self._loss) / max(len(self._held.targets), 1)
        for layer, (inputs, width) in zip(net.layers, pairwise([len(net.slots) * SLOT, *sizes]), strict=True):
            padded = net.average[layer["weights"] : layer["biases"]].reshape(layer["inputs"], -1)
            weights.append(padded[:inputs, :width].astype(np.float16))  # half the size, at no cost in loss
            biases.append(net.average[layer["biases"] :][:width].copy())
        columns, starts = net.slots["column"].copy(), net.slots["start"].copy()
        return Checkpoint(number, Network(columns, starts, net.table.copy(), weights, biases), loss)
