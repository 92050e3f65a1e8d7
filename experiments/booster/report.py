"""Printing results."""

import pandas as pd
from scipy.stats import gmean


def show_row(row: dict) -> dict:
    cells = (f"{name}={value:.4g}" if isinstance(value, float) else str(value) for name, value in row.items())
    print(*cells, sep="  ", flush=True)
    return row


def summarise(rows: list[dict], groups: list[str], ratios: list[str]) -> None:
    """Each ratio's geometric mean and extremes, within each group."""
    long = pd.DataFrame(rows).melt([*groups, "table"], ratios, "ratio").dropna()
    for key, part in long.groupby([*groups, "ratio"], sort=False):
        low, high = (part.loc[at] for at in (part["value"].idxmin(), part["value"].idxmax()))
        extremes = (
            f"lowest {low['value']:.3f} ({low['table']}), highest {high['value']:.3f} ({high['table']})"
        )
        print(*key, f"- geometric mean {gmean(part['value']):.3f} of {len(part)}, {extremes}")
