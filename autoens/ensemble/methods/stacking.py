"""Stacking: layers of learners, each fitted on what the layer before it says of rows that it has not seen."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import HasMethods, StrOptions
from sklearn.utils.validation import check_is_fitted

from autoens.booster import ExtraTreesClassifier
from autoens.data.levels import spell
from autoens.deadline import Deadline
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.methods.layer import Layer, evidence, next_table
from autoens.ensemble.methods.meta import NonNegativeRegressor
from autoens.ensemble.methods.named import Named, Pairs, default_linear, kept, swapped, turn
from autoens.ensemble.methods.prefit import Prefit, refuse_seen_rows
from autoens.ensemble.methods.validating import Validator
from autoens.ensemble.methods.voters import ask, fit_voter
from autoens.ensemble.methods.voting import VotingClassifier
from autoens.features import Examples, Table
from autoens.learners.estimator import Classifier, Regressor
from autoens.learners.members import was_hurried
from autoens.learners.registry import register
from autoens.learners.sampling import draw_seed

_LAYERS_PART = 0.85  # of the time; the rest is for the meta-learner


@dataclass(repr=False, eq=False)
class _Stacking(Named):
    estimators: Pairs | None = None
    final_estimator: Any = None
    _: KW_ONLY
    layers: Sequence[Pairs] | None = None
    cv: Any = None
    passthrough: bool | str = "auto"
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None

    _parameter_constraints: ClassVar = Named._parameter_constraints | {
        "final_estimator": [HasMethods(["fit"]), StrOptions({"mean"}), None],
        "layers": [list, tuple, None],
        "passthrough": ["boolean", StrOptions({"auto"})],
    }

    @property
    def _members(self) -> Sequence[Any]:
        return self.layers_[0].members

    @property
    def _groups(self) -> list[Pairs]:
        return [*super()._groups, *(self.layers if isinstance(self.layers, list | tuple) else ())]

    def _replace_member(self, name: str, member: Any) -> None:
        super()._replace_member(name, member)
        self.layers = self.layers and [swapped(layer, name, member) for layer in self.layers]

    @property
    def _templates(self) -> list[Any]:
        return super()._templates + ([self.final_estimator] if self._is_given_meta_learner else [])

    @property
    def _is_given_meta_learner(self) -> bool:
        return not isinstance(self.final_estimator, str | None)

    @property
    def _reads_numbers(self) -> bool:
        return self._wants_columns or super()._reads_numbers

    @property
    def _wants_columns(self) -> bool:
        """Specialists cannot tell whose row it is, so by default the meta-learner sees the columns too."""
        if not isinstance(self.passthrough, str):
            return bool(self.passthrough)
        models = [model for _, model in kept(self._groups[0])] if self._is_prefit else []
        return len({frozenset(map(spell, getattr(model, "classes_", ()))) for model in models}) > 1

    def _learn_table(self, X: Any) -> Table:
        self.passthrough_ = self._wants_columns
        try:
            return super()._learn_table(X)
        except ValueError as error:
            if not (self.passthrough_ and self.passthrough == "auto"):
                raise
            warnings.warn(f"The specialists are stacked without the original columns. {error}", stacklevel=3)
        self.passthrough_ = False
        return self._learn_source(X)

    def _validate_params(self) -> None:
        super()._validate_params()
        if self._is_given_meta_learner:
            self._check_member(self.final_estimator)

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self.layers_: list[Layer] = []
        self.final_estimator_: Any = "mean"
        inputs = self._fit_layers(train, Deadline(_LAYERS_PART * deadline.remaining(), within=deadline))
        self._adopt(self.layers_[0].members)
        self.unvalidated_ = None
        if inputs is None:
            return
        meta_learner = self.final_estimator if self._is_given_meta_learner else self._default_meta_learner()
        self.final_estimator_ = fit_voter(
            self._member_from(meta_learner, draw_seed(self.random_state)), inputs, deadline
        )
        self.stopped_by_deadline_ |= was_hurried(self.final_estimator_)
        if self._n_classes:  # a class too rare to be validated is still possible
            unvalidated = ~np.isin(train.truth.y, inputs.truth.y)
            self.unvalidated_ = np.bincount(train.truth.y, train.truth.shares * unvalidated, self._n_classes)

    def _fit_layers(self, train: Examples, deadline: Deadline) -> Examples | None:
        """The meta-learner's rows; None if the stack ends in a mean, as it does when the time runs out."""
        groups, inputs = self._groups, train
        for depth, pairs in enumerate(groups):
            ends_in_mean = depth + 1 == len(groups) and isinstance(self.final_estimator, str)
            if depth and deadline.expired():
                self.stopped_by_deadline_ = True
                break
            limit = turn(deadline, len(groups) - depth)
            if self._is_prefit and depth == 0:
                said = self._take_fitted(train, ends_in_mean)
            elif ends_in_mean:
                self._add_layer(self._fit_members(pairs, inputs, limit))
                return None
            else:
                train, said = self._fit_and_validate(pairs, train, inputs, limit)
            if not said:
                return None
            inputs = Examples(next_table(said, train.table, self.passthrough_), train.truth)
        return inputs

    def _fit_and_validate(
        self, pairs: Pairs, train: Examples, inputs: Examples, deadline: Deadline
    ) -> tuple[Examples, list[np.ndarray]]:
        """Add a layer. Returns the rows of `train` that were validated, and what it said of them."""
        data = Dataset(inputs.table, inputs.truth, self._folds(inputs))
        validator = Validator(data, partial(evidence, n_classes=self._n_classes), self._n_threads)
        done = self._validate_members(pairs, validator, deadline)
        order = np.argsort(data.validated)
        said = {name: each.predictions[order] for name, each in done.items() if each.predictions is not None}
        self._add_layer({name: done[name].member for name in said or done})
        return train[data.validated[order]], list(said.values())

    def _take_fitted(self, train: Examples, ends_in_mean: bool) -> list[np.ndarray]:
        members = self._prefit_members(need_all_classes=ends_in_mean)
        self._add_layer(members)
        if ends_in_mean:
            return []
        for name, member in members.items():
            refuse_seen_rows(name, member.model, train.table.source)
            if absent := member.absent_classes():
                warnings.warn(
                    f"The member {name!r} knows {absent}, which the rows for combining lack; "
                    "the stack will never predict them.",
                    stacklevel=5,
                )
        return self.layers_[0].evidence(train.table, self._n_threads)

    def _add_layer(self, members: dict[str, Any]) -> None:
        if not self.layers_:
            self.names_ = list(members)
        self.layers_.append(Layer(list(members.values()), self._n_classes))
        self.stopped_by_deadline_ |= any(map(was_hurried, members.values()))

    def _default_meta_learner(self) -> Any:
        members = self.layers_[-1].members
        if not all(each.knows_all(self._n_classes) for each in members if isinstance(each, Prefit)):
            # Trees find whose row it is. Alone, they would call a class impossible wherever none chose it.
            judges = [("trees", ExtraTreesClassifier(n_estimators=200)), ("linear", default_linear(True))]
            return VotingClassifier(judges, voting="soft", weights=[3, 1])
        if self._classifies or self.passthrough_:
            return default_linear(self._classifies)
        return NonNegativeRegressor()

    def _through(self, layers: Sequence[Layer], table: Table) -> Table:
        inputs = table
        for layer in layers:
            inputs = next_table(layer.evidence(inputs, self._n_threads), table, self.passthrough_)
        return inputs

    def _predict(self, table: Table) -> np.ndarray:
        if isinstance(self.final_estimator_, str):
            return self.layers_[-1].mean(self._through(self.layers_[:-1], table))
        predicted = ask(self.final_estimator_, self._through(self.layers_, table), self._n_classes)
        if self.unvalidated_ is None:
            return predicted
        return predicted * (1 - self.unvalidated_.sum()) + self.unvalidated_

    def transform(self, X: Any) -> np.ndarray:
        """The meta-learner's columns: what the last layer says, and then any that pass through."""
        check_is_fitted(self)
        return self._through(self.layers_, self._table(X)).matrix.values


class StackingClassifier(Classifier, _Stacking):
    """`estimators`, then any further `layers`, then `final_estimator`: a meta-learner, or "mean"."""


class StackingRegressor(Regressor, _Stacking):
    """`estimators`, then any further `layers`, then `final_estimator`: a meta-learner, or "mean"."""


register("stacking", StackingClassifier, StackingRegressor)
