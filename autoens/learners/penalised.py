"""Generalised linear models whose ridge penalties, one for each group of columns, maximise the evidence.

Each round measures the loss's curvature, moves the penalties by MacKay's fixed point on the quadratic
that it describes, and descends with that curvature as the preconditioner.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.learners.cholesky import inverse_root
from autoens.learners.descent import descend, logistic_loss, softmax_loss, squared_loss

_MOST_CURVATURES = 2_000_000  # cells, beyond which all classes share one matrix
_MOST_ROUNDS = 8
_FIXED_ROUNDS = 3  # where the penalties are given
_STEPS, _LAST_STEPS = 8, 40  # of descent, in a round
_SETTLED = 0.15  # change in log penalties, weighted by their degrees of freedom
_EAGERNESS = 1.6  # the fixed point creeps where the evidence is weak; below 2, longer steps still converge
_FREE = 1e-2  # the intercept's penalty
_FIRST_PENALTY = 30.0
_PENALTIES = 1e-4, 1e7
_BLOCK_ROWS = 4096
_ROUNDING = 1e-5  # of float32's sums; added to a curvature's diagonal, it keeps that positive definite
_NEGLIGIBLE_BEND = 1e-3  # of the mean row's
_LEAST_SPARE = 0.05  # of the rows: the degrees of freedom that are always left for judging the noise


class Design(NamedTuple):
    """The first dense column is the intercept, alone in group and family 0."""

    dense: np.ndarray
    rest: sparse.csr_array | np.ndarray  # columns of which only their own curvature is measured
    groups: np.ndarray  # for each column; those of a group share a penalty
    families: np.ndarray  # for each group; the penalties of a family are drawn to each other


class _Curvature(NamedTuple):
    dense: np.ndarray  # [output or 1, column, column]
    rest: np.ndarray  # [output or 1, column]


@dataclass
class PenalisedFit:
    design: Design
    truth: Truth  # amounts are standardised
    outputs: int  # one for amounts and for two classes
    l2: float
    solidarity: float | None  # in degrees of freedom, of a group with its family; None fixes all at `l2`

    def run(self, deadline: Deadline) -> tuple[np.ndarray, bool]:
        """Coefficients as outputs by columns, and whether the deadline cut them short."""
        self._weights = self.truth.weight_or_ones.astype(np.float32)
        first_penalty = self.l2 if self.solidarity is None else _FIRST_PENALTY
        penalties = np.append(_FREE, np.full(len(self.design.families) - 1, first_penalty))
        coefficients = np.zeros((self.outputs, len(self.design.groups)))
        coefficients[:, 0] = self._intercepts()
        curvature = self._curvature(coefficients)
        coefficients = self._descend(coefficients, penalties, curvature, _STEPS, deadline)
        for round_ in range(2, _MOST_ROUNDS + 1):
            if deadline.expired():
                return coefficients, True
            if self.truth.classify:  # that of a squared loss never changes
                curvature = self._curvature(coefficients)
            if self.solidarity is None:
                last = round_ == _FIXED_ROUNDS
            else:
                penalties, change = self._reweigh(penalties, coefficients, curvature, self.solidarity)
                last = change < _SETTLED or round_ == _MOST_ROUNDS
                penalties[1:] *= self.l2 if last else 1
            steps = _LAST_STEPS if last else _STEPS
            coefficients = self._descend(coefficients, penalties, curvature, steps, deadline)
            if last:
                break
        return coefficients, deadline.expired()

    def _intercepts(self) -> np.ndarray:
        if not self.truth.classify:
            return np.zeros(1)
        logs = np.log(np.bincount(self.truth.y, self.truth.shares, max(2, self.outputs)) + 1e-6)
        return np.diff(logs) if self.outputs == 1 else logs - logs.mean()

    def _scores(self, coefficients: np.ndarray) -> np.ndarray:
        dense, rest = np.hsplit(coefficients.astype(np.float32), [self.design.dense.shape[1]])
        scores = dense @ self.design.dense.T
        return scores + (self.design.rest @ rest.T).T if rest.size else scores

    def _losses(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss = softmax_loss if self.outputs > 1 else logistic_loss if self.truth.classify else squared_loss
        return loss(scores, self.truth.y)

    def _objective(self, coefficients: np.ndarray, ridge: np.ndarray) -> tuple[float, np.ndarray]:
        losses, slopes = self._losses(self._scores(coefficients))
        slopes = (slopes * self._weights).astype(np.float32, copy=False)
        parts = [slopes @ self.design.dense]
        if self.design.rest.shape[1]:
            parts.append((self.design.rest.T @ slopes.T).T)
        pull = ridge * coefficients
        return self.truth.weight_or_ones @ losses + np.vdot(pull, coefficients) / 2, np.hstack(parts) + pull

    def _curvature(self, coefficients: np.ndarray) -> _Curvature:
        dense, rest = self.design.dense, self.design.rest
        bends = self._weights[None]  # each row's second derivative by each score
        if self.truth.classify:
            misses = np.abs(self._losses(self._scores(coefficients))[1])  # a probability, or one minus it
            bends = (misses * (1 - misses) * bends).astype(np.float32)
        if len(bends) * dense.shape[1] ** 2 > _MOST_CURVATURES:
            bends = bends.mean(axis=0, keepdims=True)
        return _Curvature(np.array([_gram(dense, bend) for bend in bends]), ((rest * rest).T @ bends.T).T)

    def _roots(self, curvature: _Curvature, ridge: np.ndarray) -> _Curvature:
        """The inverse roots of the penalised curvature."""
        dense, rest = np.split(ridge, [self.design.dense.shape[1]])
        roots = [
            inverse_root(gram + np.diag(dense + _ROUNDING * gram.diagonal())) for gram in curvature.dense
        ]
        return _Curvature(np.array(roots), (curvature.rest + rest) ** -0.5)

    def _descend(
        self, start: np.ndarray, penalties: np.ndarray, curvature: _Curvature, steps: int, deadline: Deadline
    ) -> np.ndarray:
        ridge = penalties[self.design.groups]
        roots = self._roots(curvature, ridge)
        # L-BFGS's first step has length one. In these units, that is Newton's step.
        unit = np.linalg.norm(_times(roots, self._objective(start, ridge)[1])) + 1e-12

        def move(step: np.ndarray) -> np.ndarray:
            return start + unit * _times(roots, step.reshape(start.shape), transposed=True)

        def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self._objective(move(step), ridge)
            return loss, unit * _times(roots, gradient).ravel()

        return move(descend(objective, np.zeros(start.size), deadline, steps=steps))

    def _reweigh(
        self, penalties: np.ndarray, coefficients: np.ndarray, curvature: _Curvature, solidarity: float
    ) -> tuple[np.ndarray, float]:
        """Better penalties, and how far they moved."""
        groups, families, before = self.design.groups, self.design.families, penalties
        # The quadratic's linear term, from which its minimum under any other penalties follows.
        pull = _times(curvature, coefficients) + penalties[groups] * coefficients
        misfit = 2 * self._weights @ self._losses(self._scores(coefficients))[0]
        rows = float(self._weights.sum())
        for _ in range(2):
            roots = self._roots(curvature, penalties[groups])
            coefficients = _times(roots, _times(roots, pull), transposed=True)
            used = _freedom_used(roots, penalties[groups], rows)
            noise = (
                1.0
                if self.truth.classify
                else max(misfit, 1e-9) / max(rows - used.sum(), _LEAST_SPARE * rows)
            )
            freedom = np.bincount(groups, used) * max(1, self.outputs - 1) + 1e-9
            sizes = np.bincount(groups, np.square(coefficients).sum(axis=0)) / noise + 1e-12
            shared = (np.bincount(families, sizes) / np.bincount(families, freedom).clip(1e-9))[families]
            wanted = (freedom + solidarity) / (sizes + solidarity * shared)
            penalties = (penalties * (wanted / penalties) ** _EAGERNESS).clip(*_PENALTIES)
            penalties[0] = _FREE
        return penalties, float(np.average(np.abs(np.log(penalties / before)), weights=freedom))


def _freedom_used(roots: _Curvature, ridge: np.ndarray, rows: float) -> np.ndarray:
    """For each column, how far its coefficient is decided by the rows and not by its penalty."""
    variances = np.hstack([np.square(roots.dense).sum(axis=1), np.square(roots.rest)])
    used = (1 - ridge * variances).mean(axis=0).clip(0)
    rest = used[roots.dense.shape[1] :]
    rest /= 1 + rest.sum() / rows  # the diagonal alone would count more freedom than there are rows
    return used


def _gram(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    gram = np.zeros((X.shape[1], X.shape[1]))
    # Of many classes, most rows are sure not to be of this one.
    rows = np.flatnonzero(weights > _NEGLIGIBLE_BEND * weights.mean())
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        weighted = X[block] * np.sqrt(weights[block, None])
        gram += weighted.T @ weighted
    return gram


def _times(matrices: _Curvature, vectors: np.ndarray, transposed: bool = False) -> np.ndarray:
    """Each output's vector times its matrix, which is a dense block and then a diagonal."""
    dense, rest = np.hsplit(vectors, [matrices.dense.shape[1]])
    product = dense[:, None] @ (matrices.dense if transposed else matrices.dense.mT)
    return np.hstack([product[:, 0], matrices.rest * rest])
