"""The geometry of a chart. Marks lie in a square of 1,000 units, which the page stretches to any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

_UNITS = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")]


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]  # per cent of the way along, and the label

    @classmethod
    def of_shares(cls, title: str, high: float = 1.0) -> Self:
        axis = cls.around(title, [0, 100 * high])
        return cls(title, 0.0, axis.high / 100, [(place, f"{label}%") for place, label in axis.ticks])

    @classmethod
    def tight(cls, values: ArrayLike) -> Self:
        """For a gauge, which has no labels."""
        low, high = float(np.min(values)), float(np.max(values))
        return cls("", low, high if high > low else low + 1, [])

    @classmethod
    def around(cls, title: str, values: ArrayLike) -> Self:
        """From round number to round number."""
        low, high = float(np.min(values)), float(np.max(values))
        if high - low <= 1e-9 * abs(high):
            margin = abs(high) / 100 or 1.0
            low, high = low - margin, high + margin
        power = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(power * each for each in (1, 2, 5, 10) if power * each * 5 >= (high - low) * 0.999)
        marks = np.arange(math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6) + 1) * step
        labels = [_label(mark, step, np.abs(marks).max()) for mark in marks]
        ticks = list(zip(np.linspace(0, 100, len(marks)).round(2).tolist(), labels, strict=True))
        return cls(title, marks[0], marks[-1], ticks[:: 1 + max(map(len, labels)) * len(marks) // 36])

    @property
    def widest(self) -> int:
        return max(len(label) for _, label in self.ticks)

    def place(self, values: ArrayLike) -> np.ndarray:
        """Per cent of the way along. What lies beyond an end is drawn at that end."""
        return np.clip(100 * (np.asarray(values, float) - self.low) / (self.high - self.low), 0, 100)


class Mark(NamedTuple):
    style: str  # its classes in the style sheet; the first is its shape: line, dots or bars
    x: ArrayLike
    y: ArrayLike
    label: str = ""  # in the legend


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]

    def path(self, mark: Mark) -> str:
        placed = np.column_stack([10 * self.x.place(mark.x), 1000 - 10 * self.y.place(mark.y)])
        points = [f"{x} {y}" for x, y in placed[np.isfinite(placed).all(axis=1)].round().astype(int).tolist()]
        if mark.style.startswith("dots"):
            # A stroke with round ends stays round however the square is stretched.
            return "".join(f"M{point}h.01" for point in points)
        if mark.style.startswith("bars"):
            return "".join(f"M{start}L{end}" for start, end in zip(points[::2], points[1::2], strict=False))
        return "M" + "L".join(points) if points else ""


def bars(style: str, x: np.ndarray, low: np.ndarray, high: np.ndarray, label: str = "") -> Mark:
    """Upright strokes, such as intervals."""
    return Mark(f"bars {style}", x.repeat(2), np.column_stack([low, high]).ravel(), label)


def _label(value: float, step: float, largest: float) -> str:
    if value == 0:
        return "0"
    if not 1e-4 <= largest < 1e15:
        return f"{value:.{math.ceil(math.log10(largest / step)) + 1}g}"
    unit, suffix = next(((unit, suffix) for unit, suffix in _UNITS if step >= unit / 2), (1.0, ""))
    return f"{value / unit:,.{max(0, -math.floor(math.log10(step / unit) + 1e-6))}f}{suffix}"
