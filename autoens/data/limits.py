"""The largest input that is accepted, and the size from which a table is handled as a large one."""

from autoens.errors import DataError

LIMITS = {
    "bytes": 8 * 2**30,
    "rows": 100_000_000,
    "columns": 50_000,
    "cells": 3_000_000_000,
    "classes": 1_000,
}
SMALL_TABLE = 3000  # rows, below which validation and the portfolio are more cautious

_LARGE_ROWS = 400_000
_LARGE_CELLS, _FEWEST_LARGE_ROWS = 100_000_000, 50_000
_SPREAD_IT = " With executor=dask, command=fit, predict and evaluate take larger Parquet in data.path."


def is_large(rows: int, columns: int) -> bool:
    """Whether the table is kept on disk, and its candidates are tried on samples first."""
    return rows >= _LARGE_ROWS or (rows >= _FEWEST_LARGE_ROWS and rows * columns >= _LARGE_CELLS)


def check_limit(what: str, count: int, unit: str, advice: str = "") -> None:
    if count > LIMITS[unit]:
        advice = _SPREAD_IT if unit in ("bytes", "rows", "cells") else advice
        raise DataError(f"{what} has more than the limit of {LIMITS[unit]:,} {unit}.{advice}")


def check_shape(what: str, rows: int, columns: int) -> None:
    if not rows or not columns:
        raise DataError(f"{what} is empty: it has no {'columns' if rows else 'rows of data'}.")
    check_limit(what, rows, "rows")
    check_limit(what, columns, "columns")
    check_limit(what, rows * columns, "cells")
