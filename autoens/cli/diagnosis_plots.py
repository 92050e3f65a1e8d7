"""The plots of `command=diagnose`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from autoens.automl.diagnosis import ENSEMBLE, Diagnosis

_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_BLUE, _ORANGE, _INK = "#3b6ea8", "#e08a2e", "#222222"
_PARTS = {"bias_and_noise": ("bias² + noise", _BLUE), "variance": ("variance", _ORANGE)}
_MOST_LABELLED = 12  # members, beyond which a grid's cells show no numbers
_MOST_PANELS = 4


def _bias_and_variance(diagnosis: Diagnosis, figure: Figure) -> None:
    table, axes = diagnosis.bias_and_variance().sort_values("error", ascending=False), figure.subplots()
    figure.set_size_inches(7, min(1.6 + 0.35 * len(table), 20))
    for (part, (label, colour)), left in zip(_PARTS.items(), (0, table.bias_and_noise), strict=True):
        axes.barh(range(len(table)), table[part], left=left, color=colour, label=label)
    axes.set_yticks(range(len(table)), table.model)
    axes.set(title="What the error is made of", xlabel=diagnosis.error_name)
    figure.legend(loc="outside lower center", ncols=2)


def _diversity(diagnosis: Diagnosis, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    figure.set_size_inches(12, 5.6)
    _grid(left, diagnosis.error_correlation(), "Correlation of errors", "Blues")
    _grid(right, diagnosis.disagreement(), f"Disagreement: {diagnosis.disagreement_name}", "Oranges")


def _grid(axes: Axes, square: pd.DataFrame, title: str, colours: str) -> None:
    image, places = axes.imshow(square, cmap=colours), range(len(square))
    axes.set_xticks(places, square.columns, rotation=45, ha="right")
    axes.set_yticks(places, square.index)
    axes.set_title(title)
    if len(square) > _MOST_LABELLED:
        axes.figure.colorbar(image, ax=axes)
        return
    dark = 0.4 * square.min(axis=None) + 0.6 * square.max(axis=None)
    for row, column in np.ndindex(square.shape):
        value = float(square.iat[row, column])
        ink = "white" if value > dark else _INK
        axes.text(
            column, row, f"{value:.2g}" if value < 10 else f"{value:.0f}", ha="center", va="center", color=ink
        )


def _complexity(diagnosis: Diagnosis, figure: Figure) -> None:
    curves = list(diagnosis.complexity().groupby("curve", sort=False))[:_MOST_PANELS]
    figure.set_size_inches(1 + 5 * max(len(curves), 1), 4)
    figure.suptitle("Bias and variance against complexity")
    for number, (title, curve) in enumerate(curves, 1):
        axes = figure.add_subplot(1, len(curves), number)
        for part, (label, colour) in ({"error": ("error", _INK)} | _PARTS).items():
            axes.plot(curve[part].to_numpy(), "o-", color=colour, label=label)
        axes.set_xticks(range(len(curve)), curve.value)
        axes.set(xlabel=title, ylabel=diagnosis.error_name, ylim=(0, None))
        axes.legend()


def _ensemble_size(diagnosis: Diagnosis, figure: Figure) -> None:
    table, axes = diagnosis.ensemble_size(), figure.subplots()
    axes.plot(table.members, table.at_random, "o-", color=_ORANGE, label="mean of members drawn at random")
    axes.plot(table.members, table.best_first, "o-", color=_BLUE, label="mean of the best members")
    own = diagnosis.bias_and_variance().set_index("model").error[ENSEMBLE]
    axes.axhline(own, color=_INK, linestyle="--", label="the run's ensemble")
    axes.set(title="Error against ensemble size", xlabel="members", ylabel=diagnosis.error_name)
    axes.locator_params("x", integer=True)
    axes.legend()


PLOTS: dict[str, Callable[[Diagnosis, Figure], None]] = {
    "bias_variance.png": _bias_and_variance,
    "diversity.png": _diversity,
    "complexity.png": _complexity,
    "ensemble_size.png": _ensemble_size,
}


def write_plots(diagnosis: Diagnosis, folder: Path) -> None:
    with rc_context(_STYLE):
        for name, draw in PLOTS.items():
            figure = Figure(figsize=(6, 4), layout="constrained")
            draw(diagnosis, figure)
            figure.savefig(folder / name, dpi=110)
