"""Each loss's value, gradient and hessian, for LANES rows at a time."""

from typing import Any

import numpy as np

from autoens.booster.boosting.losses import (
    ABSOLUTE,
    FIRST_ON_LOG_SCALE,
    GAMMA,
    HUBER,
    LOGISTIC,
    POISSON,
    SOFTMAX,
    SQUARED,
    TWEEDIE,
)
from autoens.booster.native.arithmetic import exp, log
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import LANES, convert, lane_sum, load, splat, store, where

_POISSON_DAMPING = float(np.exp(0.7))  # LightGBM's: a full Newton step overshoots where counts are small


@routine
def write_derivatives(targets: Any, output: int, start: int, derivatives: np.ndarray) -> None:
    """Fill `derivatives[0]` with weighted gradients and `[1]` with hessians, for the rows from `start` on."""
    kind, parameter, y, weights = targets.loss, targets.parameter, targets.y, targets.weight
    scores, peak, normaliser = targets.scores[output], targets.peak, targets.normaliser
    n_classes = targets.scores.shape[0]
    for at in range(0, derivatives.shape[1], LANES):
        row = start + at
        score, target, weight = load(scores, row, LANES), load(y, row, LANES), load(weights, row, LANES)
        if kind == SOFTMAX:
            probability = exp(_narrow(score - load(peak, row, LANES))) / load(normaliser, row, LANES)
            gradient = where(target == output, probability - 1, probability)
            hessian = max(probability * (1 - probability), 0) * (n_classes / (n_classes - 1))
        elif kind == LOGISTIC:
            # From the odds against the true class, so that a confident row keeps its precision.
            sign = 1 - 2 * _narrow(target)
            odds = exp(sign * _narrow(score))
            right = 1 / (1 + odds)
            gradient, hessian = sign * odds * right, odds * right * right
        elif kind >= FIRST_ON_LOG_SCALE:
            gradient, hessian = _log_link_derivatives(kind, parameter, _narrow(score), _narrow(target))
        else:
            gradient = _residual_slope(kind, parameter, _narrow(score - target))
            hessian = splat(np.float32(1), LANES)
        store(derivatives, (0, at), gradient * weight)
        store(derivatives, (1, at), hessian * weight)


@inlined
def _narrow(doubles: Any) -> Any:
    return convert(doubles, np.float32)


@inlined
def _residual_slope(kind: int, parameter: float, excess: Any) -> Any:
    if kind == SQUARED:
        return excess
    if kind == HUBER:
        return min(max(excess, -parameter), parameter)
    above, below = (1.0, -1.0) if kind == ABSOLUTE else (1 - parameter, -parameter)
    return where(excess > 0, above, where(excess < 0, below, excess))


@inlined
def _log_link_derivatives(kind: int, parameter: float, score: Any, target: Any) -> tuple[Any, Any]:
    """Poisson and gamma are Tweedie's family at the powers 1 and 2."""
    power = _tweedie_power(kind, parameter)
    observed, expected = target * exp((1 - power) * score), exp((2 - power) * score)
    hessian = (2 - power) * expected + (power - 1) * observed
    return expected - observed, hessian * (_POISSON_DAMPING if kind == POISSON else 1.0)


@inlined
def _tweedie_power(kind: int, parameter: float) -> float:
    return parameter if kind == TWEEDIE else 2.0 if kind == GAMMA else 1.0


@routine
def normalise_classes(targets: Any, start: int, stop: int) -> None:
    """Store each row's top score and softmax denominator, which all of a round's trees share."""
    scores, peaks, normaliser = targets.scores, targets.peak, targets.normaliser
    for row in range(start, stop, LANES):
        peak, total = load(scores, (0, row), LANES), splat(np.float32(0), LANES)
        for output in range(1, scores.shape[0]):
            peak = max(peak, load(scores, (output, row), LANES))
        for output in range(scores.shape[0]):
            total += exp(_narrow(load(scores, (output, row), LANES) - peak))
        store(peaks, row, peak)
        store(normaliser, row, total)


@routine
def total_loss(targets: Any, start: int, stop: int) -> float:
    """The weighted sum of the rows' losses. For a log link, terms that hold only the target are left out."""
    kind, parameter, scores, y = targets.loss, targets.parameter, targets.scores, targets.y
    total = splat(0.0, LANES)
    for row in range(start, stop, LANES):
        score, target = load(scores, (0, row), LANES), load(y, row, LANES)
        if kind == SOFTMAX:
            for output in range(1, scores.shape[0]):
                score = where(target == output, load(scores, (output, row), LANES), score)
            loss = load(targets.peak, row, LANES) - score + _widen(log(load(targets.normaliser, row, LANES)))
        elif kind == LOGISTIC:
            against = (1 - 2 * target) * score
            loss = max(against, 0) + _widen(log(1 + exp(_narrow(min(against, 0 - against)))))
        elif kind >= FIRST_ON_LOG_SCALE:
            power = _tweedie_power(kind, parameter)
            loss = _integral_of_exp(2 - power, score) - target * _integral_of_exp(1 - power, score)
        else:
            excess = score - target
            slope = _residual_slope(kind, parameter, excess)
            loss = slope * (excess - slope / 2 if kind == HUBER else excess)
        total += loss * _widen(load(targets.weight, row, LANES))
    return lane_sum(total)


@inlined
def _widen(singles: Any) -> Any:
    return convert(singles, np.float64)


@inlined
def _integral_of_exp(rate: float, score: Any) -> Any:
    return score if rate == 0 else _widen(exp(_narrow(rate * score))) / rate
