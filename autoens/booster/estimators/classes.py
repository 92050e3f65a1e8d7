"""A classifier's labels as places in its sorted `classes_`, and the weights of its classes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from autoens.booster.estimators.base import row_weights
from autoens.errors import ConfigError, DataError


def learn_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's place among them."""
    codes, seen = pd.factorize(y)
    if (codes < 0).any():
        raise DataError(f"The target must have no blanks (NaN); row {np.argmax(codes < 0)} is blank.")
    assert_all_finite(seen, input_name="y")
    check_classification_targets(np.repeat(seen, 2))  # twice, or it warns that the labels are all unique
    classes, places = np.unique(np.asarray(seen, y.dtype), return_inverse=True)
    return classes, places.astype(np.min_scalar_type(len(places)))[codes]


def places_among(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For the rows of an `eval_set`."""
    place_of = {label: place for place, label in enumerate(classes.tolist())}
    codes, labels = pd.factorize(y, use_na_sentinel=False)
    places = np.array([place_of.get(label, -1) for label in labels.tolist()])[codes]
    if (places < 0).any():
        raise DataError(f"eval_set holds the class {y[places.argmin()]}, which the training rows lack.")
    return places


def weigh_classes(
    class_weight: Any, classes: np.ndarray, places: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Each row's weight times that of its class."""
    if class_weight is None:
        return weight
    if class_weight == "balanced":
        totals = np.bincount(places, weight, len(classes))
        by_class = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    elif unknown := set(class_weight) - set(classes.tolist()):
        raise ConfigError(f"class_weight names {unknown.pop()!r}, which is not a class of the target.")
    else:
        by_class = np.array([class_weight.get(label, 1) for label in classes.tolist()])
    return row_weights(weight * by_class[places], len(weight))
