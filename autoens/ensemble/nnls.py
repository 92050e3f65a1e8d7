"""The weighted mean with the least squared error, in one solve."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from autoens.data.truth import Truth
from autoens.ensemble.blend import Blend
from autoens.ensemble.methods.votes import one_hot

_CHUNK_CELLS = 2**16  # of each member


def error_products(predictions: Sequence[np.ndarray], truth: Truth) -> np.ndarray:
    """The mean product of each two members' errors. The diagonal is the squared error, or Brier score."""
    products, roots = np.zeros((len(predictions),) * 2), np.sqrt(truth.shares)
    step = _CHUNK_CELLS // predictions[0][0].size + 1
    for rows in (slice(start, start + step) for start in range(0, len(truth), step)):
        right = one_hot(truth.y[rows], predictions[0].shape[1]) if truth.classify else truth.y[rows]
        errors = np.array([((each[rows] - right).T * roots[rows]).ravel() for each in predictions])
        products += errors @ errors.T
    return products


def least_squares_blend(predictions: Sequence[np.ndarray], truth: Truth) -> Blend:
    """Weights that are not negative and add up to one.

    A further equation asks for a sum of one. It is met only roughly, but the squared error grows
    with the square of the sum, so the weights' proportions are exactly the best ones.
    """
    products = error_products(predictions, truth)
    values, vectors = np.linalg.eigh(products / (products.diagonal().min() or products.max() or 1.0))
    design = np.vstack([(vectors * np.sqrt(values.clip(0))).T, np.ones(len(values))])
    weights = nnls(design, np.eye(len(design))[-1], maxiter=100 * len(values))[0]
    return Blend(weights / weights.sum())
