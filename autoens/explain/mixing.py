"""Rows that take some columns from one table and the others from a second, and a model to try them on."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from autoens.data import Schema
from autoens.data.frames import as_frame
from autoens.data.matrix import Matrix
from autoens.features import Table
from autoens.model import Model


def one_fold(model: Model, fold: int) -> Model:
    """The model with each member cut down to its estimator of that fold, or to its only one."""
    members = (
        replace(each, estimators=[each.estimators[fold % len(each.estimators)]]) for each in model.members
    )
    return replace(model, members=tuple(members))


class Mixed(Table):
    """`own`, but for the cells marked in `swapped`, which come from the same row of `other`."""

    def __init__(self, schema: Schema, own: Table, other: Table, swapped: np.ndarray) -> None:
        first, second = own.matrix, other.matrix
        values = np.where(swapped, second.values, first.values)
        texts = {at: np.where(swapped[:, at], second.texts[at], text) for at, text in first.texts.items()}
        super().__init__(Matrix(values, first.categorical, first.dates, texts))
        self._parts = schema, own, other, swapped

    @property
    def source(self) -> Any:
        return self._frame

    @cached_property
    def _frame(self) -> pd.DataFrame:
        """Made only when a member reads raw cells, as most do not and it costs more than predicting."""
        schema, own, other, swapped = self._parts
        frame, donor = as_frame(own.source).reset_index(drop=True), as_frame(other.source)
        places = zip(schema.positions(frame), schema.positions(donor), strict=True)
        for marked, (here, there) in zip(swapped.T, places, strict=True):
            if marked.any():
                frame.isetitem(here, _merge(frame.iloc[:, here], donor.iloc[:, there], marked))
        return frame


def _merge(own: pd.Series, other: pd.Series, swapped: np.ndarray) -> pd.Series:
    if own.dtype == other.dtype:
        return own.mask(swapped, other.set_axis(own.index))
    cells = pd.Series(np.where(swapped, other.to_numpy(object), own.to_numpy(object)), dtype=object)
    if own.dtype.kind == "M":  # a background keeps its dates as text
        return pd.to_datetime(cells, format="mixed", utc=True).dt.tz_convert(own.dt.tz)
    return cells.fillna(np.nan).infer_objects()
