"""Why an ensemble works: what its members' errors are made of, and how alike they are.

Errors are squared errors, or Brier scores for classes, as only these split cleanly:

    error = bias² + noise + variance

Fits on two disjoint halves of the rows are independent, so half of their squared difference is an
unbiased estimate of the variance. Bias cannot be told from noise without the truth, but the noise is
the same for every model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autoens.data.truth import Truth
from autoens.ensemble.nnls import error_products

ENSEMBLE = "(ensemble)"

Predictions = Mapping[str, np.ndarray]  # by model


@dataclass(frozen=True)
class Resample:
    """What the fits on two halves of a fold's training rows get wrong on its validated rows."""

    parts: pd.DataFrame  # by model: error and variance
    products: pd.DataFrame  # of each two members' errors
    disagreement: pd.DataFrame

    @classmethod
    def of(cls, halves: Sequence[Predictions], members: Sequence[str], truth: Truth) -> "Resample":
        first, second = halves
        parts = {
            name: {
                "error": np.mean([error_products([half[name]], truth).item() for half in halves]),
                "variance": _squared_distance(first[name], second[name], truth) / 2,
            }
            for name in first
        }
        groups = [[half[name] for name in members] for half in halves]
        products = np.mean([error_products(group, truth) for group in groups], axis=0)
        apart = np.mean([_disagreement(group, truth) for group in groups], axis=0)
        return cls(
            pd.DataFrame(parts).T, *(pd.DataFrame(each, members, members) for each in (products, apart))
        )


@dataclass(frozen=True)
class Diagnosis:
    resamples: Sequence[Resample]
    curves: Mapping[str, Mapping[str, object]]  # by title: each model's setting, from simple to complex
    classify: bool

    @property
    def error_name(self) -> str:
        return "Brier score" if self.classify else "squared error"

    @property
    def disagreement_name(self) -> str:
        return "share of rows given unlike classes" if self.classify else "mean distance between predictions"

    def bias_and_variance(self) -> pd.DataFrame:
        return self._parts().loc[[*self._products().index, ENSEMBLE]].reset_index(names="model")

    def complexity(self) -> pd.DataFrame:
        parts = self._parts()
        rows = [
            (title, str(value), *parts.loc[name])
            for title, curve in self.curves.items()
            for name, value in curve.items()
            if name in parts.index
        ]
        return pd.DataFrame(rows, columns=["curve", "value", *parts])

    def error_correlation(self) -> pd.DataFrame:
        """About zero, not about the mean error: an offset that two members share does not average out."""
        products = self._products()
        sizes = np.sqrt(np.diag(products))
        return products / np.outer(sizes, sizes)

    def disagreement(self) -> pd.DataFrame:
        return _mean([each.disagreement for each in self.resamples])

    def ensemble_size(self) -> pd.DataFrame:
        """The error of a plain mean of the best few members, and of a few drawn at random."""
        products = self._products().to_numpy()
        order, count = np.argsort(products.diagonal(), kind="stable"), len(products)
        own, shared = products.trace() / count, (products.sum() - products.trace()) / max(count**2 - count, 1)
        return pd.DataFrame(
            {
                "members": size,
                "best_first": products[np.ix_(order[:size], order[:size])].mean(),
                "at_random": shared + (own - shared) / size,
            }
            for size in range(1, count + 1)
        )

    def _parts(self) -> pd.DataFrame:
        parts = _mean([each.parts for each in self.resamples])
        return parts.assign(bias_and_noise=parts.error - parts.variance)[
            ["error", "bias_and_noise", "variance"]
        ]

    def _products(self) -> pd.DataFrame:
        return _mean([each.products for each in self.resamples])


def _mean(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames).groupby(level=0, sort=False).mean()


def _squared_distance(first: np.ndarray, second: np.ndarray, truth: Truth) -> float:
    return float(np.sum(truth.shares @ np.square(first - second)))


def _disagreement(predictions: Sequence[np.ndarray], truth: Truth) -> np.ndarray:
    answers = np.array([each.argmax(axis=1) if truth.classify else each for each in predictions])
    return np.array(
        [((answers != own) if truth.classify else abs(answers - own)) @ truth.shares for own in answers]
    )
