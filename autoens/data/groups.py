"""A column that says which rows belong together."""

import numpy as np
import pandas as pd

from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.frames import select
from autoens.data.levels import spell
from autoens.data.spellings import BLANK_LEVELS
from autoens.data.text import normalised


def read_groups(frame: pd.DataFrame, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row, -1 where it is blank, and each code's name. Case and spacing do not count."""
    cells = Cells(select(frame, [column.name]).iloc[:, 0])
    texts = [spell(value) for value in cells.values]
    pairs = [(text, normalised(text)) for text in texts]
    blank_keys = BLANK_LEVELS | set(map(normalised, column.missing))
    blanks = {text for text, key in pairs if key in blank_keys}
    if "NA" in blanks and not column.is_missing("NA") and any(map(_is_code, set(texts) - blanks)):
        blanks.remove("NA")  # beside EMEA it is a region, whose rows must not be parted
    keys = [None if text in blanks else key for text, key in pairs]
    codes, names = pd.factorize(np.array(keys, object))
    return cells.spread(codes, blank=-1), names


def _is_code(text: str) -> bool:
    return text.isalpha() and text.isupper()


def own_where_blank(codes: np.ndarray) -> np.ndarray:
    """A row in no group is a group of one."""
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
