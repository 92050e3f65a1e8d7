"""Bagging: copies of one learner, each fitted on its own sample of rows and columns."""

from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from autoens.booster import DecisionTreeClassifier, DecisionTreeRegressor
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.methods import votes
from autoens.ensemble.methods.copies import Copies
from autoens.ensemble.methods.panel import Seat
from autoens.ensemble.methods.sampling import Sampler, dealing_order
from autoens.ensemble.methods.voters import reweighted
from autoens.errors import ConfigError
from autoens.features import Examples, Table
from autoens.learners.constraints import COUNT
from autoens.learners.estimator import Classifier, Regressor
from autoens.learners.registry import register
from autoens.learners.sampling import draw_seed

_SUBSAMPLE_SHARE = 0.5
_COUNT_OR_SHARE = [COUNT, Interval(RealNotInt, 0, 1, closed="right")]


class _Bagged(NamedTuple):
    seat: Seat
    columns: np.ndarray | None  # that it drew; None is all
    unseen: np.ndarray  # the rows out of its bag, if they are to be scored
    predicted: np.ndarray  # for those


class Share(NamedTuple):
    """One worker's part in a fit that several share. With no `numbers`, all the work has been done."""

    numbers: range  # of the copies to fit
    copies: dict[int, _Bagged]  # by number, which the fit adds to


@dataclass(repr=False, eq=False)
class _Bagging(Copies):
    estimator: Any = None
    n_estimators: int = 10
    _: KW_ONLY
    sampling: str | None = None
    vote: str = "mean"
    max_samples: float | None = None
    max_features: float = 1.0
    bootstrap: bool = True
    bootstrap_features: bool = False
    oob_score: bool = False
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    _share: Share | None = field(default=None, init=False)

    _parameter_constraints: ClassVar = Copies._parameter_constraints | {
        "sampling": [StrOptions({"bootstrap", "subsample", "disjoint"}), None],
        "max_samples": [*_COUNT_OR_SHARE, None],
        "max_features": _COUNT_OR_SHARE,
        "bootstrap": ["boolean"],
        "bootstrap_features": ["boolean"],
        "oob_score": ["boolean"],
    }

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin._share = self._share
        return twin

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each member drew. A saved model does not keep them."""
        return [self._sampler(number).rows for number in self._numbers]

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self._sampler = sampler = self._plan(train)
        trainer = self._trainer(train if sampler.chances is None else reweighted(train, None), self._rule)
        scored = self.oob_score or self.vote == "weighted"

        def bag(number: int) -> _Bagged:
            rows, columns, seed = sampler(number)
            times_drawn = np.bincount(rows, minlength=len(train))
            seat = trainer.fit(times_drawn, columns, seed, deadline)
            unseen = np.flatnonzero(times_drawn == 0) if scored else rows[:0]
            return _Bagged(seat, columns, unseen, trainer.predict(seat, unseen) if len(unseen) else unseen)

        numbers, copies = self._share or Share(range(self.n_estimators), {})
        done = self._while_time_lasts(lambda at: bag(numbers[at]), len(numbers), deadline)
        copies |= {numbers[at]: each for at, each in done.items()}
        self.stopped_by_deadline_ |= not numbers and len(copies) < self.n_estimators
        self._numbers = sorted(copies)
        bags = [copies[number] for number in self._numbers]
        every_column = np.arange(sampler.n_columns)
        self.estimators_features_ = [every_column if each.columns is None else each.columns for each in bags]
        weights = np.ones(len(bags))
        if self.vote == "weighted":
            weights = votes.shares([votes.merit(each.predicted, train.truth[each.unseen]) for each in bags])
        self._seat(trainer, [each.seat for each in bags], weights)
        if self.oob_score:
            self._score_out_of_bag(bags, train.truth)

    @property
    def _rule(self) -> str:
        if self.vote == "weighted":
            return "majority" if self._n_classes else "mean"
        return self.vote

    def _plan(self, train: Examples) -> Sampler:
        sampling, seed = (
            self.sampling or ("bootstrap" if self.bootstrap else "subsample"),
            draw_seed(self.random_state),
        )
        rows, n_columns = np.flatnonzero(train.truth.weight_or_ones), self._count_columns(train.table)
        n_draws = _count(
            self.max_samples or (_SUBSAMPLE_SHARE if self.sampling == "subsample" else 1.0), len(rows)
        )
        n_drawn_columns = _count(self.max_features, n_columns)
        if sampling != "bootstrap" and n_draws > len(rows):
            raise ConfigError(f"max_samples must be at most the {len(rows)} rows; got {n_draws}.")
        if n_drawn_columns > n_columns:
            raise ConfigError(f"max_features must be at most the {n_columns} columns; got {n_drawn_columns}.")
        if sampling == "disjoint":
            if self.n_estimators > len(rows):
                raise ConfigError(
                    f"n_estimators must be at most n_samples={len(rows)} for disjoint parts; "
                    f"got {self.n_estimators}."
                )
            rows = dealing_order(rows, train.truth.strata, seed)
        if sampling == "subsample" and n_draws == len(rows) and (self.oob_score or self.vote == "weighted"):
            raise ConfigError("oob_score and vote='weighted' need rows out of the bag; lower max_samples.")
        drawn_by_weight = sampling == "bootstrap" and np.ptp(train.truth.shares[rows]) > 0
        return Sampler(
            sampling,
            rows,
            train.truth.shares[rows] if drawn_by_weight else None,
            n_draws,
            self.n_estimators,
            n_columns,
            n_drawn_columns,
            self.bootstrap_features,
            seed,
        )

    def _count_columns(self, table: Table) -> int:
        """A list of texts, say, is one column."""
        row = table[:1]
        shape: tuple[int, ...] = getattr(
            row.matrix.values if self._reads_numbers else row.source, "shape", ()
        )
        return shape[1] if len(shape) > 1 else 1

    def _score_out_of_bag(self, bags: list[_Bagged], truth: Truth) -> None:
        from sklearn.metrics import accuracy_score, r2_score  # slow to import, and predicting needs neither

        predicted = self._out_of_bag(bags, len(truth))
        known = ~np.isnan(predicted.reshape(len(truth), -1)[:, 0]) & (truth.weight_or_ones > 0)
        if not known.any():
            raise ConfigError("oob_score needs rows that some member did not draw; raise n_estimators.")
        y, weight = truth.y[known], truth[known].weight
        if self._n_classes:
            self.oob_decision_function_ = predicted
            self.oob_score_ = accuracy_score(y, predicted[known].argmax(axis=1), sample_weight=weight)
        else:
            self.oob_prediction_ = predicted
            self.oob_score_ = r2_score(y, predicted[known], sample_weight=weight)

    def _out_of_bag(self, bags: list[_Bagged], n_rows: int) -> np.ndarray:
        """Each row's vote among the members that did not draw it; NaN if all did."""
        if self._rule == "median":
            amounts = np.full((n_rows, len(bags)), np.nan)
            for column, each in zip(amounts.T, bags, strict=True):
                column[each.unseen] = each.predicted
            return np.ma.median(np.ma.masked_invalid(amounts), axis=1).filled(np.nan)
        sums, totals = np.zeros((n_rows, self._n_classes) if self._n_classes else n_rows), np.zeros(n_rows)
        for weight, (_, _, unseen, predicted) in zip(self.panel_.weights, bags, strict=True):
            if len(unseen):
                sums[unseen] += weight * (votes.ballots(predicted) if self._rule == "majority" else predicted)
                totals[unseen] += weight
        return (sums.T / np.where(totals > 0, totals, np.nan)).T


def _count(amount: float, total: int) -> int:
    """A whole number is a count, and a fraction is a share of `total`."""
    return int(amount) if isinstance(amount, Integral) else max(int(amount * total), 1)


@dataclass(kw_only=True, repr=False, eq=False)
class BaggingClassifier(Classifier, _Bagging):
    """Copies of `estimator`, by default a full tree, that vote: "soft", "majority" or "weighted"."""

    vote: str = "soft"

    _parameter_constraints: ClassVar = _Bagging._parameter_constraints | {
        "vote": [StrOptions({"soft", "mean", "majority", "weighted"})]
    }

    def _default_estimator(self) -> Any:
        return DecisionTreeClassifier()


class BaggingRegressor(Regressor, _Bagging):
    """Copies of `estimator`, by default a full tree, joined by their "mean", "median" or "weighted" mean."""

    _parameter_constraints: ClassVar = _Bagging._parameter_constraints | {
        "vote": [StrOptions({"soft", "mean", "median", "weighted"})]
    }

    def _default_estimator(self) -> Any:
        return DecisionTreeRegressor()


register("bagging", BaggingClassifier, BaggingRegressor)
