"""What `mlflow.pyfunc.load_model` calls to open a logged model folder."""

from typing import Any

import pandas as pd

from autoens.data.frames import as_frame
from autoens.model import Model, load


class _Scorer:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, table: Any) -> pd.DataFrame:
        """The columns of a scored file."""
        model, frame = self._model, as_frame(table)
        return model.tabulate(
            frame, model.predict_proba(frame) if model.target.classes else model.predict(frame)
        )


def _load_pyfunc(folder: str) -> _Scorer:
    return _Scorer(load(folder))
