"""Voting: unlike learners, each fitted on all rows, joined by a fixed rule."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from autoens.deadline import Deadline
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.methods import votes
from autoens.ensemble.methods.named import Named, Pairs, kept
from autoens.ensemble.methods.panel import Panel, Seat
from autoens.ensemble.methods.prefit import refuse_seen_rows
from autoens.ensemble.methods.validating import Validator
from autoens.ensemble.methods.voters import ask
from autoens.errors import ConfigError
from autoens.features import Examples, Table
from autoens.learners.estimator import Classifier, Regressor
from autoens.learners.registry import register


@dataclass(repr=False, eq=False)
class _Voting(Named):
    estimators: Pairs | None = None
    _: KW_ONLY
    voting: str = "mean"
    weights: Sequence[float] | str | None = None
    cv: Any = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None

    _parameter_constraints: ClassVar = Named._parameter_constraints | {
        "weights": ["array-like", StrOptions({"learned"}), None]
    }

    @property
    def weights_(self) -> np.ndarray:
        """One for each of `estimators_`."""
        return self.panel_.weights

    @property
    def _members(self) -> Sequence[Any]:
        return self.panel_.members

    def _validate_params(self) -> None:
        super()._validate_params()
        self._given_weights()

    def _given_weights(self) -> dict[str, float]:
        names = [name for name, _ in self._groups[0]]
        if self.weights is None or isinstance(self.weights, str):
            return dict.fromkeys(names, 1.0)
        weights = np.asarray(self.weights, np.float64)
        if weights.shape != (len(names),) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ConfigError(f"weights must be {len(names)} numbers of 0 or more; got {self.weights}.")
        given = dict(zip(names, weights.tolist(), strict=True))
        if not any(given[name] for name, _ in kept(self._groups[0])):
            raise ConfigError(f"weights must be above 0 for some member that is kept; got {self.weights}.")
        return given

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        learns = isinstance(self.weights, str)
        if self._is_prefit:
            members, weights = self._take_fitted(train, learns)
        elif learns:
            members, weights = self._fit_and_validate(train, deadline)
        else:
            members, weights = self._fit_members(self._groups[0], train, deadline), self._given_weights()
        self.names_, merits = list(members), [weights[name] for name in members]
        final_weights = votes.shares(merits) if learns or not any(merits) else np.array(merits)
        self.panel_ = Panel.of(list(map(Seat, members.values())), self._n_classes, self.voting, final_weights)
        self._adopt(members.values())

    def _fit_and_validate(
        self, train: Examples, deadline: Deadline
    ) -> tuple[dict[str, Any], dict[str, float]]:
        data = Dataset(train.table, train.truth, self._folds(train))
        validated = self._validate_members(
            self._groups[0], Validator(data, self._ask, self._n_threads), deadline
        )
        merits = {
            name: 0.0 if each.predictions is None else votes.merit(each.predictions, data.validated_truth)
            for name, each in validated.items()
        }
        return {name: each.member for name, each in validated.items()}, merits

    def _take_fitted(self, train: Examples, learns: bool) -> tuple[dict[str, Any], dict[str, float]]:
        members, weights = self._prefit_members(need_all_classes=True), self._given_weights()
        for name, member in members.items() if learns else ():
            refuse_seen_rows(name, member.model, train.table.source)
            weights[name] = votes.merit(self._ask(member, train.table), train.truth)
        return members, weights

    @property
    def _ask(self) -> Any:
        return partial(ask, n_classes=self._n_classes, hard=votes.RULES[self.voting] is votes.majority)

    def _predict(self, table: Table) -> np.ndarray:
        return self.panel_.vote(table, self._n_threads)

    def transform(self, X: Any) -> np.ndarray:
        """The members' amounts, probabilities, or in a hard vote classes (as places), side by side."""
        check_is_fitted(self)
        each = list(self.panel_.each(self._table(X), self._n_threads))
        if votes.RULES[self.voting] is votes.majority:
            each = [predicted.argmax(axis=1) for predicted in each]
        return np.column_stack(each)


@dataclass(kw_only=True, repr=False, eq=False)
class VotingClassifier(Classifier, _Voting):
    """A "hard" (majority) or "soft" vote. Probabilities of a hard vote are each class's share of it."""

    voting: str = "hard"

    _parameter_constraints: ClassVar = _Voting._parameter_constraints | {
        "voting": [StrOptions({"hard", "majority", "soft", "mean"})]
    }


class VotingRegressor(Regressor, _Voting):
    """The members' "mean" or "median"."""

    _parameter_constraints: ClassVar = _Voting._parameter_constraints | {
        "voting": [StrOptions({"soft", "mean", "median"})]
    }


register("voting", VotingClassifier, VotingRegressor)
