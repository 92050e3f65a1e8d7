"""`command=predict`: score a file with a saved model."""

from dataclasses import replace
from pathlib import Path

from autoens.automl.clock import Clock
from autoens.automl.tables import read
from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.data import write_table
from autoens.data.frames import counted
from autoens.errors import ConfigError
from autoens.execution import EXECUTORS, count_workers
from autoens.features import Table
from autoens.model import load


def predict(job: Job) -> None:
    settings, data, clock = job.settings, job.settings.data, Clock(job.started)
    if settings.model is None or data.path is None or settings.output is None:
        raise ConfigError("command=predict needs model=RUN/model, data.path=new.csv and output=scored.csv.")
    if job.swept:
        raise ConfigError("command=predict cannot be swept: each job would overwrite the output of the last.")
    output = Path(settings.output).expanduser()
    if output.resolve() == Path(data.path).expanduser().resolve():
        raise ConfigError(f"output={output} would overwrite the table that it scores.")
    display = Display(settings, clock.elapsed)
    clock.load_kernels(display)
    model = load(settings.model, settings.trust)
    if data.id:
        model = replace(model, ids=data.id)
    raw = read(data.path, data, model.schema)
    matrix, notes = model.schema.encode(raw.frame, types=data.types, missing=data.missing)
    for note in (*raw.notes, *notes):
        display.say(note)
    with EXECUTORS[settings.executor.kind](count_workers(settings.n_jobs)) as workers:
        predictions = model.predict_table(Table(matrix, raw.frame), workers.pool.map)
    write_table(model.tabulate(raw.frame, predictions), output)
    display.say(f"Wrote {counted(len(matrix), 'row')} to {output}")
