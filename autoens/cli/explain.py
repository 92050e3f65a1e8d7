"""`command=explain`: write each row's prediction with its reasons."""

import time

from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.cli.scoring import Scoring, checked_output, open_model
from autoens.data import TableWriter
from autoens.data.wording import counted
from autoens.errors import ConfigError
from autoens.execution import count_workers
from autoens.execution.threads import open_threads
from autoens.explain.reasons import tabulate_reasons
from autoens.explain.shapley import Shapley

_PIECE_ROWS = 128  # for each thread
_FIRST_NEWS_SECONDS, _NEWS_SECONDS = 3, 30


def explain(job: Job) -> None:
    settings = job.settings
    if job.sweep and job.sweep.keys:
        raise ConfigError("command=explain cannot be swept: each job would overwrite the output of the last.")
    output, model = checked_output(settings), open_model(settings)
    scoring, shapley = Scoring(model, settings), Shapley(model, settings.explain.passes)
    display = Display(settings, lambda: time.monotonic() - job.started)
    started, done, news_due = time.monotonic(), 0, float(_FIRST_NEWS_SECONDS)
    with TableWriter(output) as writer, open_threads(count_workers(settings.n_jobs)) as workers:
        size = _PIECE_ROWS * workers.count
        for table in scoring.tables():
            for start in range(0, max(1, len(table)), size):
                piece = table[start : start + size]
                shares = shapley(piece, workers.pool.map)
                writer.write(tabulate_reasons(model, piece.source, shares, settings.explain.reasons))
                done += len(piece)
                if (seconds := time.monotonic() - started) > news_due:
                    display.say(f"Explained {counted(done, 'row')}, at {60 * done / seconds:,.0f} a minute.")
                    news_due = seconds + _NEWS_SECONDS
    scoring.tell(display)
    display.say(f"Wrote the reasons for {counted(done, 'row')} to {output}")
