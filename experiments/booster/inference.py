"""Prediction and SHAP beside LightGBM and XGBoost, from raw arrays, for models with the same settings."""

from functools import partial

from experiments.booster.command import run
from experiments.booster.libraries import SETTINGS, best_time, fit_autoens, fit_lightgbm, fit_xgboost
from experiments.booster.tables import Table

_SECONDS = 0.05
_EXPLAINED_ROWS = 200
_SINGLE_ROWS = 50


def compare(table: Table, style: str, threads: int) -> dict:
    ours, lightgbm, xgboost = (
        fit(table, SETTINGS[style], threads) for fit in (fit_autoens, fit_lightgbm, fit_xgboost)
    )
    X = table.X_test

    def batch(fitted):
        return best_time(partial(fitted.predict, X), _SECONDS)[0]

    def single_rows(fitted):  # different rows, or the processor would learn their branches
        rows = [X[row : row + 1] for row in range(_SINGLE_ROWS)]
        return best_time(lambda: list(map(fitted.predict, rows)), _SECONDS)[0]

    def shap(fitted):
        fitted.predict(X[:1], pred_contrib=True)  # its kernel loads on first use
        return best_time(partial(fitted.predict, X[:_EXPLAINED_ROWS], pred_contrib=True), _SECONDS)[0]

    seconds = batch(ours)
    return {
        "batch_lightgbm": batch(lightgbm) / seconds,
        "batch_xgboost": batch(xgboost) / seconds,
        "one_row_lightgbm": single_rows(lightgbm) / single_rows(ours),
        "shap_lightgbm": shap(lightgbm) / shap(ours),
    }


if __name__ == "__main__":
    run(__doc__, compare, {"styles": list(SETTINGS), "threads": [1, 2]}, max_cells=6e6)
