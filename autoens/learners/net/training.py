"""A net's course from its first step to its last, fitted into the time that there is."""

import math
from itertools import pairwise

import numpy as np

from autoens.deadline import Deadline
from autoens.learners.net.kernels import Steps, descend, score
from autoens.learners.net.network import Network
from autoens.learners.net.workspace import SLOT, K, Design, Loss, Rows, Workspace

ROUNDS = 16
# How much of the schedule lies behind each round's end. Noisy tables are at their best early.
ROUND_ENDS = (np.arange(1, ROUNDS + 1) / ROUNDS) ** 1.5

_BURST_PRODUCTS = 4e8  # parameters times rows between two looks at the clock: some 20 ms
_USABLE_TIME = 0.95


class Pace:
    """Progress along the schedule, from 0 to 1. Strides lengthen when the planned ones would end too late."""

    def __init__(self, planned_steps: float, deadline: Deadline) -> None:
        self.progress, self.steps, self.hurried = 0.0, 0, False
        self._stride, self._deadline = 1 / planned_steps, deadline
        self._seconds = deadline.remaining()

    def advance(self, goal: float, most_steps: int) -> np.ndarray:
        """The progress at each of the next steps; none once `goal` is reached or the time is up."""
        if self.progress >= goal:
            return np.empty(0)
        stride = max(self._stride, self._needed_stride())
        self.hurried |= stride > self._stride
        if stride > 1:
            return np.empty(0)
        count = min(math.ceil((goal - self.progress) / stride), most_steps)
        points = self.progress + stride * (np.arange(count) + 0.5)
        self.progress, self.steps = self.progress + stride * count, self.steps + count
        return points.clip(max=1)

    def _needed_stride(self) -> float:
        if self._seconds == math.inf:
            return math.inf if self._deadline.expired() else 0.0
        left = self._deadline.remaining()
        usable = left - (1 - _USABLE_TIME) * self._seconds
        if usable <= 0:
            return math.inf
        return (1 - self.progress) * (self._seconds - left) / (self.steps * usable) if self.steps else 0.0


class Trainer:
    def __init__(self, net: Workspace, design: Design, rows: Rows, loss: Loss, pace: Pace, seed: int) -> None:
        self._net, self._design, self._rows, self._loss = net, design, rows, loss
        self._pace, self._seed = pace, seed
        self._order = np.arange(len(rows.targets))
        self._burst = math.ceil(_BURST_PRODUCTS / (len(net.parameters) * len(net.batch)))

    def run_to(self, goal: float, step_size: float, dropout: float) -> bool:
        """Train up to that part of the schedule, and say whether any step was taken."""
        before = self._pace.steps
        while len(points := self._pace.advance(goal, self._burst)):
            sizes = step_size * np.minimum(points / K["warmup"], (1 - points) / (1 - K["warmup"]))
            dropouts = dropout * (1 - K["fade"] * points)
            steps = Steps(self._seed, self._pace.steps - len(points), sizes, dropouts, K["beta2"], K["avg"])
            descend(self._net, self._rows, self._order, self._loss, steps)
        return self._pace.steps > before

    def checkpoint(self, held: Rows) -> tuple[Network, float]:
        """A copy of the averaged net without its padding, and its mean loss on `held`."""
        net, weights, biases = self._net, [], []
        loss = score(net, held, self._loss) / max(len(held.targets), 1)
        sizes = len(net.slots) * SLOT, *self._design.layers, self._design.outputs
        for layer, (inputs, width) in zip(net.layers, pairwise(sizes), strict=True):
            padded = net.average[layer["weights"] : layer["biases"]].reshape(layer["inputs"], -1)
            weights.append(padded[:inputs, :width].copy())
            biases.append(net.average[layer["biases"] :][:width].copy())
        columns, starts = net.slots["column"].copy(), net.slots["start"].copy()
        return Network(columns, starts, net.table.copy(), weights, biases), loss
