"""Prediction and SHAP beside LightGBM and XGBoost, from raw arrays, for models with the same settings."""

from functools import partial

from autoens.booster import compile_kernels
from experiments.booster.libraries import SETTINGS, best_time, fit_autoens, fit_lightgbm, fit_xgboost
from experiments.booster.report import show_row, summarise
from experiments.booster.tables import Table, argument_parser, tables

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
        return best_time(lambda: [fitted.predict(X[row : row + 1]) for row in range(_SINGLE_ROWS)], _SECONDS)[
            0
        ]

    def shap(fitted):
        fitted.predict(X[:1], pred_contrib=True)  # its kernel loads on first use
        return best_time(partial(fitted.predict, X[:_EXPLAINED_ROWS], pred_contrib=True), _SECONDS)[0]

    seconds = batch(ours)
    return {
        "table": table.name,
        "style": style,
        "threads": threads,
        "batch_lightgbm": batch(lightgbm) / seconds,
        "batch_xgboost": batch(xgboost) / seconds,
        "one_row_lightgbm": single_rows(lightgbm) / single_rows(ours),
        "shap_lightgbm": shap(lightgbm) / shap(ours),
    }


if __name__ == "__main__":
    parser = argument_parser(__doc__, SETTINGS)
    parser.add_argument("--threads", nargs="*", type=int, default=[1, 2])
    arguments = parser.parse_args()
    compile_kernels()
    rows = [
        show_row(compare(table, style, threads))
        for table in tables(arguments, max_cells=6e6)
        for style in arguments.styles
        for threads in arguments.threads
    ]
    summarise(
        rows, ["style", "threads"], ["batch_lightgbm", "batch_xgboost", "one_row_lightgbm", "shap_lightgbm"]
    )
