"""What `mlflow.pyfunc.load_model` calls to open a logged model folder."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from autoens.data.frames import as_frame
from autoens.data.text import normalised
from autoens.errors import AutoensError, ModelError
from autoens.model import Model, load

# Not MLflow's `model_config`: that is stored beside the model, which could then vouch for itself.
_TRUST = "AUTOENS_TRUST"


class _Scorer:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, table: Any) -> pd.DataFrame:
        """The columns of a scored file. A request may leave the ids out."""
        model, frame = self._model, _request_frame(table)
        given = set(map(normalised, frame.columns)) if model.ids else ()
        if (ids := tuple(name for name in model.ids if normalised(name) in given)) != model.ids:
            model = replace(model, ids=ids)
        try:
            scored = model.predict_frame(frame)
        except AutoensError as error:  # the server tells a client the message of no other kind
            raise MlflowException.invalid_parameter_value(str(error)) from error
        for name in scored.columns[: len(ids)]:
            if (blank := scored[name].isna()).any():  # JSON has no NaN
                scored[name] = scored[name].astype(object).mask(blank, None)
        return scored


def _request_frame(table: Any) -> pd.DataFrame:
    """The server's `inputs` and `instances` formats arrive as mappings of arrays."""
    if isinstance(table, list) and all(isinstance(row, dict) for row in table):
        return pd.DataFrame(
            [{name: np.asarray(cell).tolist() for name, cell in row.items()} for row in table]
        )
    if isinstance(table, dict):
        return pd.DataFrame({name: np.atleast_1d(cells) for name, cells in table.items()})
    return as_frame(table)


def _load_pyfunc(folder: str) -> _Scorer:
    try:
        return _Scorer(load(folder, os.environ.get(_TRUST, "").replace(",", " ").split()))
    except ModelError as error:
        if "trust=" not in str(error):
            raise
        raise ModelError(f"{error} Under MLflow, list them in the environment variable {_TRUST}.") from error
