"""The small mutable records that boosting's routines pass to one another."""

import numpy as np

from autoens.booster.grower import LEAF_FIELDS
from autoens.booster.rules import SET_BYTES

_BEST_SPLIT = [("cut", "i8"), ("blank_right", "i8")]

LEAF = np.dtype(
    [
        *LEAF_FIELDS,
        *_BEST_SPLIT,
        ("count", "i8"),  # of sampled rows
        ("slot", "i8"),  # of its histogram
        ("last_residual", "i8"),  # where its rows end in `residuals`
        ("lower", "f8"),  # with `upper`, the bounds that monotone constraints put on its value
        ("upper", "f8"),
        ("searched", "i8"),  # this and the rest: see `prepare_search`
        ("min_hessian", "f8"),
        ("min_group_hessian", "f8"),
        ("min_gain", "f8"),
        ("shortfall", "f8"),
        ("category_shortfall", "f8"),
    ]
)

# One share's best split of one leaf. Two fill a cache line, so no line is written by two threads.
FOUND = np.dtype([("gain", "f8"), ("column", "i8"), *_BEST_SPLIT])

# The job that the team has in hand.
ORDER = np.dtype(
    [
        ("job", "i4"),
        ("n_shares", "i4"),
        ("n_summed", "i4"),  # how many shares' histograms are to be added up; 0 if none is built yet
        ("side", "i4"),  # the mask that holds the rows of `leaf`
        ("leaf", "i4"),
        ("other", "i4"),  # its sibling; -1 for the root
        ("column", "i4"),  # this and the rest: the split to apply
        ("rule", "i4"),
        ("right_codes", "u1", SET_BYTES),
    ]
)

# The tree being grown. Its penalties are in the fixed-point units of its gradients and hessians.
TREE = np.dtype(
    [
        ("n_shares", "i8"),
        ("n_sampled", "i8"),
        ("output", "i8"),
        ("key", "i8"),
        ("sample_key", "i8"),
        ("n_active", "i8"),
        ("value_unit", "f8"),
        ("gain_unit", "f8"),
        ("l1", "f8"),
        ("l2", "f8"),
        ("category_l2", "f8"),
        ("smoothing", "f8"),
        ("min_hessian", "f8"),
        ("min_gain", "f8"),
    ]
)
