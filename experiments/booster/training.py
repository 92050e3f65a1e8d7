"""Training time beside LightGBM, XGBoost and CatBoost: the same settings and threads, binning included.

A mode or a peer counts only if its test loss is within 2% of plain LightGBM's.
"""

from contextlib import suppress
from functools import partial

from lightgbm.basic import LightGBMError

from autoens.booster import compile_kernels
from experiments.booster.libraries import LIBRARIES, LIGHTGBM_MODES, SETTINGS, best_time
from experiments.booster.report import show_row, summarise
from experiments.booster.tables import SYNTHETIC, Table, argument_parser, tables

_TOLERANCE = 1.02
_MAX_TUNED_CELLS = 2e6  # in a synthetic table, times its classes: past this the peers take minutes each


def compare(table: Table, style: str, threads: int) -> dict:
    seconds, losses = {}, {}
    for name, fit in LIBRARIES.items():
        with suppress(LightGBMError):  # its quantised mode can fail one of its own checks
            seconds[name], fitted = best_time(partial(fit, table, SETTINGS[style], threads), seconds=0.25)
            losses[name] = table.loss(fitted.predict(table.X_test))
    ours, plain_loss = seconds.pop("autoens"), losses["lightgbm_columns"]
    accurate = {name: time for name, time in seconds.items() if losses[name] <= _TOLERANCE * plain_loss}
    return {
        "table": table.name,
        "style": style,
        "threads": threads,
        "seconds": ours,
        "lightgbm": min(time for name, time in accurate.items() if name in LIGHTGBM_MODES) / ours,
        "xgboost": seconds["xgboost"] / ours,
        "catboost": seconds["catboost"] / ours,
        "fastest_accurate": min(accurate.values()) / ours,
        "fastest": min(seconds.values()) / ours,
        "loss": losses["autoens"] / plain_loss,
    }


if __name__ == "__main__":
    parser = argument_parser(__doc__, SETTINGS)
    parser.add_argument("--threads", nargs="*", type=int, default=[1, 2])
    arguments = parser.parse_args()
    compile_kernels()
    rows = [
        show_row(compare(table, style, threads))
        for table in tables(arguments)
        for style in arguments.styles
        if style == "default"
        or table.name not in SYNTHETIC
        or table.X.size * table.n_classes < _MAX_TUNED_CELLS
        for threads in arguments.threads
    ]
    ratios = ["lightgbm", "xgboost", "catboost", "fastest_accurate", "fastest", "loss"]
    summarise(rows, ["style", "threads"], ratios)
