"""A column that says which rows belong together."""

import numpy as np
import pandas as pd

from autoens.data.cells import Cells
from autoens.data.frames import select
from autoens.data.levels import blank_spellings, spell
from autoens.data.text import normalised


def read_groups(frame: pd.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row, -1 where it is blank, and each code's name. Case and spacing do not count."""
    cells = Cells(select(frame, [name]).iloc[:, 0])
    texts = [spell(value) for value in cells.values]
    blanks = blank_spellings(texts)
    keys = [None if text in blanks else normalised(text) for text in texts]
    codes, names = pd.factorize(np.array(keys, object))
    return cells.spread(codes, blank=-1), names


def own_where_blank(codes: np.ndarray) -> np.ndarray:
    """A row in no group is a group of one."""
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
