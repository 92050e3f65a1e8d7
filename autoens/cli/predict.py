"""`command=predict`: score a file with a saved model."""

from functools import partial

import numpy as np
import pandas as pd

from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.cli.scoring import Scoring, checked_output, open_model
from autoens.data import TableWriter
from autoens.data.wording import counted
from autoens.errors import ConfigError
from autoens.features import Table
from autoens.model import Model


def predict(job: Job) -> None:
    if job.sweep and job.sweep.keys:
        raise ConfigError("command=predict cannot be swept: each job would overwrite the output of the last.")
    output, model = checked_output(job.settings), open_model(job.settings)
    scoring = Scoring(model, job.settings)
    with TableWriter(output) as writer:
        for scored in scoring.map(partial(_tabulate, model)):
            writer.write(scored)
    display = Display(job.settings, lambda: 0.0)
    scoring.tell(display)
    display.say(f"Wrote {counted(scoring.rows, 'row')} to {output}")


def _tabulate(model: Model, table: Table, predictions: np.ndarray) -> pd.DataFrame:
    return model.tabulate(table.source, predictions)
