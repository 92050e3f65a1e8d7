"""Training time beside LightGBM, XGBoost and CatBoost: the same settings and threads, binning included.

A mode or a peer counts only if its test loss is within 2% of plain LightGBM's.
"""

from contextlib import suppress
from functools import partial

from lightgbm.basic import LightGBMError

from experiments.booster.command import run
from experiments.booster.libraries import LIBRARIES, LIGHTGBM_MODES, SETTINGS, best_time
from experiments.booster.tables import SYNTHETIC, Table

_TOLERANCE = 1.02
_MAX_TUNED_CELLS = 2e6  # in a synthetic table, times its classes: past this the peers take minutes each


def compare(table: Table, style: str, threads: int) -> dict | None:
    if style == "tuned" and table.name in SYNTHETIC and table.X.size * table.n_classes >= _MAX_TUNED_CELLS:
        return None
    seconds, losses = {}, {}
    for name, fit in LIBRARIES.items():
        with suppress(LightGBMError):  # its quantised mode can fail one of its own checks
            seconds[name], fitted = best_time(partial(fit, table, SETTINGS[style], threads), seconds=0.25)
            losses[name] = table.loss(fitted.predict(table.X_test))
    ours, plain_loss = seconds.pop("autoens"), losses["lightgbm_columns"]
    accurate = {name: time for name, time in seconds.items() if losses[name] <= _TOLERANCE * plain_loss}
    return {
        "seconds": ours,
        "lightgbm": min(time for name, time in accurate.items() if name in LIGHTGBM_MODES) / ours,
        "xgboost": seconds["xgboost"] / ours,
        "catboost": seconds["catboost"] / ours,
        "fastest_accurate": min(accurate.values()) / ours,
        "fastest": min(seconds.values()) / ours,
        "loss": losses["autoens"] / plain_loss,
    }


if __name__ == "__main__":
    run(__doc__, compare, {"styles": list(SETTINGS), "threads": [1, 2]})
