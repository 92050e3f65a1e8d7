"""The slopes of a Gaussian process's leave-one-out loss, in closed form.

The marginal likelihood is cheaper, but it trusts the noise to be Gaussian: on classes and skewed amounts
it learns distances that predict worse.
"""

from collections.abc import Callable

import numpy as np

from autoens.learners.cholesky import inverse_root
from autoens.learners.descent import softmax
from autoens.learners.kernel.similarity import Sample, Shape, as_keys, as_queries, distances, precision_for

# From a batch and its rows' leave-one-out errors, to the loss's slope by each error.
LossSlopes = Callable[[Sample, np.ndarray], np.ndarray]

_SHARPNESS = 1.0, 8.0  # the range of what a score is multiplied by; higher, a few rows would decide all
_FIRST_SHARPNESS, _NEWTON_STEPS = 3.0, 3


def squared_slopes(batch: Sample, errors: np.ndarray) -> np.ndarray:
    """Of the log likelihood of Gaussian errors, at the variance that fits them."""
    weighted = batch.weights[:, None] * errors
    return weighted * (len(errors) / (np.vdot(weighted, errors) + 1e-12))


def surprise_slopes(batch: Sample, errors: np.ndarray) -> np.ndarray:
    """Of the log loss of a softmax, at the sharpness that fits it."""
    truths, scores = per_class(batch.targets), per_class(batch.targets - errors)
    priors = np.average(truths, axis=0, weights=batch.weights)
    scores, intercepts = scores - priors, np.log(priors + 1e-3)
    sharpness = _FIRST_SHARPNESS
    for _ in range(_NEWTON_STEPS):
        proba = softmax(sharpness * scores + intercepts)
        variances = np.vecdot(proba, scores**2) - np.vecdot(proba, scores) ** 2
        step = batch.weights @ np.vecdot(proba - truths, scores) / (batch.weights @ variances + 1e-3)
        sharpness = np.clip(sharpness - step, *_SHARPNESS)
    slopes = sharpness * batch.weights[:, None] * (truths - softmax(sharpness * scores + intercepts))
    return np.diff(slopes) if errors.shape[1] == 1 else slopes


def per_class(scores: np.ndarray) -> np.ndarray:
    """Two classes need only the second's column."""
    return np.concatenate([1 - scores, scores], axis=1) if scores.shape[1] == 1 else scores


def left_out_slopes(batch: Sample, ridge: float, shape: Shape, loss: LossSlopes) -> tuple[np.ndarray, float]:
    """By each coordinate of each point, and by the logarithm of the ridge."""
    noise = ridge / batch.weights
    points = batch.X - batch.X.mean(axis=0)
    precision = precision_for(noise)
    apart = distances(as_queries(points), as_keys(points), precision)
    gram = shape.value(apart)
    pulls = shape.pull(apart, gram)
    np.fill_diagonal(gram, 1 + noise)
    root = inverse_root(gram)
    inverse = root.T @ root

    centred = batch.targets - np.average(batch.targets, axis=0, weights=batch.weights)
    solution, diagonal = inverse @ centred.astype(precision), inverse.diagonal()[:, None]
    errors = solution / diagonal  # of each row, as predicted from the others

    by_solution = loss(batch, errors).astype(precision) / diagonal
    back = inverse @ by_solution
    # Twice the slope by each entry of the kernel matrix, as each pair of points has two.
    by_gram = (inverse * (2 * np.vecdot(by_solution, errors))) @ inverse
    by_gram -= np.hstack([back, solution]) @ np.hstack([solution, back]).T
    pulls *= by_gram
    np.fill_diagonal(pulls, 0)
    points = points.astype(precision)
    return pulls @ points - pulls.sum(axis=1)[:, None] * points, by_gram.diagonal() @ noise / 2
