"""The largest input that is accepted."""

from autoens.errors import DataError

LIMITS = {"bytes": 8 * 2**30, "rows": 100_000_000, "columns": 50_000, "classes": 1_000}


def check_limit(what: str, count: int, unit: str, advice: str = "") -> None:
    if count > LIMITS[unit]:
        raise DataError(f"{what} has more than the limit of {LIMITS[unit]:,} {unit}.{advice}")


def check_shape(what: str, rows: int, columns: int) -> None:
    if not rows or not columns:
        raise DataError(f"{what} is empty: it has no {'columns' if rows else 'rows of data'}.")
    check_limit(what, rows, "rows")
    check_limit(what, columns, "columns")
