"""The ranges that learners' parameters share, for `_parameter_constraints`."""

from numbers import Integral, Real

from sklearn.utils._param_validation import Interval

COUNT = Interval(Integral, 1, None, closed="left")
WHOLE = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
FRACTION = Interval(Real, 0, 1, closed="right")
PROPER_FRACTION = Interval(Real, 0, 1, closed="neither")
SEED = ["random_state"]
