"""A model cut down to the columns and bin edges that its trees ask about.

In a wide table most columns have a split or two, or none, and binning them in full would take far longer than
applying the trees.
"""

from dataclasses import replace

import numpy as np

from autoens.booster.binning import Binner
from autoens.booster.encoding import BLANK, N_CODES
from autoens.booster.rules import N_NUMERIC_RULES, numeric_rule, parts_of
from autoens.booster.trees import Trees


def narrowed(trees: Trees, binner: Binner) -> tuple[Trees, Binner]:
    """Trees and a binner that together send every row to the same leaves as these do."""
    kept, column = np.unique(trees.column, return_inverse=True)
    by_set = trees.rule >= N_NUMERIC_RULES
    threshold, blank_right = parts_of(trees.rule)
    last_left = np.where(by_set, BLANK, threshold + blank_right)

    # Edge `e` parts the codes up to `e + 1` from the rest. A column of levels keeps all its codes.
    cut_after = np.zeros((len(kept), N_CODES + 1), bool)
    cut_after[column, last_left] = True
    cut_after[binner.categorical[kept]] = cut_after[column[by_set]] = True
    cut_after[:, BLANK] = False
    edges = np.sort(np.where(cut_after[:, 1:], binner.edges[kept], np.inf))
    n_codes = np.minimum(cut_after.sum(axis=1) + 2, binner.n_codes[kept])

    new_code = cut_after.cumsum(axis=1, dtype=np.int32)
    rule = np.where(by_set, trees.rule, numeric_rule(new_code[column, last_left], blank_right))
    return (
        replace(trees, column=column.astype(np.int32), rule=rule),
        Binner(binner.n_features, binner.feature[kept], binner.categorical[kept], n_codes, edges),
    )
