"""`command=predict`: score a file with a saved model."""

from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.cli.scoring import Scoring, checked_output, open_model
from autoens.data import TableWriter
from autoens.data.frames import counted
from autoens.errors import ConfigError


def predict(job: Job) -> None:
    if job.sweep and job.sweep.keys:
        raise ConfigError("command=predict cannot be swept: each job would overwrite the output of the last.")
    output, model = checked_output(job.settings), open_model(job.settings)
    scoring = Scoring(model, job.settings)
    with TableWriter(output) as writer:
        for frame, predictions in scoring:
            writer.write(model.tabulate(frame, predictions))
    display = Display(job.settings, lambda: 0.0)
    scoring.tell(display)
    display.say(f"Wrote {counted(scoring.rows, 'row')} to {output}")
