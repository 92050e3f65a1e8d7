"""How much validation a table and a budget call for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizing:
    folds: int
    repeats: int = 1
    holdout: float | None = None  # the share of rows in one validation set, in place of folds


def choose_validation(rows: int, columns: int, classes: int, budget_seconds: float | None) -> Sizing:
    """`classes` is zero for amounts."""
    return Sizing(folds=5)
