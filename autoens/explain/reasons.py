"""Each row's prediction, taken apart into its columns' contributions."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from autoens.data.frames import as_frame
from autoens.errors import ConfigError
from autoens.execution import count_workers
from autoens.execution.threads import open_threads
from autoens.explain.shapley import Shapley, Shares
from autoens.features import Table
from autoens.model import Model


def explain(model: Any, table: Any, reasons: int = 3, *, passes: int = 1, n_jobs: int = -1) -> pd.DataFrame:
    """What `command=explain` writes, for a loaded model or a fitted `AutoEnsemble` estimator."""
    if reasons < 1:
        raise ConfigError(f"reasons must be at least 1, got {reasons}.")
    model, frame = _unwrap(model), as_frame(table)
    return tabulate_reasons(model, frame, _share(model, frame, passes, n_jobs), reasons).set_axis(frame.index)


def contributions(model: Any, table: Any, *, passes: int = 1, n_jobs: int = -1) -> pd.DataFrame:
    """A column for each feature, then `(rest)` and `(base)`. Each row adds up to its prediction."""
    model, frame = _unwrap(model), as_frame(table)
    shares, names = _share(model, frame, passes, n_jobs), [column.name for column in model.schema.features]
    parts = np.column_stack([shares.contributions, shares.pooled, shares.base])
    return pd.DataFrame(parts, frame.index, [*names, "(rest)", "(base)"])


def tabulate_reasons(model: Model, frame: pd.DataFrame, shares: Shares, reasons: int) -> pd.DataFrame:
    """The ids, the prediction, and its parts: the base, the largest contributions, and the rest."""
    target, columns = model.target, dict[str, Any]()
    if target.classes:
        name = "proba" if target.positive is None else f"proba_{target.classes[target.positive]}"
        columns[name] = shares.explained
    columns["base"] = shares.base
    names = np.array([column.name for column in model.schema.features], object)
    cells = frame.iloc[:, model.schema.positions(frame)].astype("str").to_numpy(object)
    unlisted, rows = np.nan_to_num(shares.contributions), np.arange(len(frame))
    for rank in range(1, min(reasons, len(names)) + 1):
        at = np.abs(unlisted).argmax(axis=1)
        share, unlisted[rows, at] = unlisted[rows, at], 0
        for part, texts in (("reason", names[at]), ("value", cells[rows, at])):
            columns[f"{part}_{rank}"] = pd.array(np.where(share != 0, texts, None), "str")
        columns[f"contribution_{rank}"] = share
    columns["rest"] = unlisted.sum(axis=1) + shares.pooled
    scored = model.tabulate(frame, shares.predictions).iloc[:, : len(model.ids) + 1]
    scored = scored.rename(columns=lambda name: f"id_{name}" if name in columns else name)
    return pd.concat([scored, pd.DataFrame(columns)], axis=1)


def _unwrap(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    check_is_fitted(model)
    if not isinstance(inner := getattr(model, "model_", None), Model):
        raise ConfigError(
            f"Only a run's model or an AutoEnsemble can be explained, not {type(model).__name__}."
        )
    return inner


def _share(model: Model, frame: pd.DataFrame, passes: int, n_jobs: int) -> Shares:
    if passes < 1:
        raise ConfigError(f"passes must be at least 1, got {passes}.")
    matrix, notes = model.schema.encode(frame)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    with open_threads(count_workers(n_jobs)) as workers:
        return Shapley(model, passes)(Table(matrix, frame), workers.pool.map)
