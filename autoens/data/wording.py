"""Rows, values and counts, as a message cites them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def place(index: pd.Index, rows: np.ndarray) -> str:
    """Where the marked rows are, as the user knows them: 'line 7' in a file, 'rows 5, 8' in a frame."""
    labels = index[rows]
    noun = "line" if index.name == "line" else "row"
    more = f" and {len(labels) - 3:,} more" if len(labels) > 3 else ""
    return f"{noun}{'s' * (len(labels) > 1)} {', '.join(map(str, labels[:3]))}{more}"


def listing(values: Iterable[object], most: int = 3) -> str:
    """The first few values, quoted and cut short enough for a one-line message."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 40 else text[:37] + "...") for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
