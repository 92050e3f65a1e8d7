"""What voting and stacking share: their members are (name, estimator) pairs, which may be validated."""

from collections.abc import Iterable, Sequence
from copy import copy
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Bunch, Tags
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

from autoens import booster
from autoens.data.folds import Fold
from autoens.deadline import Deadline
from autoens.ensemble.methods.base import Ensemble
from autoens.ensemble.methods.prefit import Prefit
from autoens.ensemble.methods.validating import Validated, Validator
from autoens.ensemble.methods.voters import fit_voter, seeded, template_for
from autoens.errors import ConfigError, DataError
from autoens.features import Examples
from autoens.learners import LEARNERS
from autoens.learners.sampling import draw_seed

Pairs = Sequence[tuple[str, Any]]

_DEFAULT_FOLDS = 5
_SEEDS_A_MEMBER = 1000


class Named(TransformerMixin, Ensemble):
    estimators: Pairs | None
    cv: Any
    names_: list[str]  # of the members that were fitted

    _parameter_constraints: ClassVar = Ensemble._parameter_constraints | {
        "estimators": [list, tuple, None],
        "cv": [
            Interval(Integral, 2, None, closed="left"),
            StrOptions({"prefit"}),
            HasMethods(["split"]),
            list,
            tuple,
            None,
        ],
    }

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members. Unless they came fitted, a classifier's classes are places in `classes_`."""
        return [each.model if isinstance(each, Prefit) else each for each in self._members]

    @property
    def named_estimators(self) -> Bunch:
        return Bunch(**dict(self._groups[0]))

    @property
    def named_estimators_(self) -> Bunch:
        """A member that was dropped, or that the deadline left no time for, is "drop"."""
        fitted = dict(zip(self.names_, self.estimators_, strict=True))
        return Bunch(**{name: fitted.get(name, "drop") for name, _ in self._groups[0]})

    @property
    def _members(self) -> Sequence[Any]:
        raise NotImplementedError

    @property
    def _groups(self) -> list[Pairs]:
        """Every list of pairs among the parameters."""
        if self.estimators is not None:
            return [self.estimators]
        classify = self._classifies
        forest = booster.ExtraTreesClassifier if classify else booster.ExtraTreesRegressor
        boosted = booster.BoosterClassifier if classify else booster.BoosterRegressor
        return [[("linear", default_linear(classify)), ("forest", forest()), ("booster", boosted())]]

    def _replace_member(self, name: str, member: Any) -> None:
        self.estimators = self.estimators and swapped(self.estimators, name, member)

    @property
    def _templates(self) -> list[Any]:
        return [member for group in self._groups for _, member in kept(group)]

    @property
    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    @property
    def _reads_numbers(self) -> bool:
        return not self._is_prefit and super()._reads_numbers

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        for name, member in self._given_members() if deep else ():
            params[name] = member
            if hasattr(member, "get_params") and not isinstance(member, type):
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """`name=` replaces or drops a member, and `name__parameter=` changes it."""
        for key in params.keys() & self._get_param_names():
            setattr(self, key, params.pop(key))
        for name, _ in self._given_members():
            if name in params:
                self._replace_member(name, params.pop(name))
        return super().set_params(**params)

    def _given_members(self) -> list[tuple[str, Any]]:
        groups = self._groups[self.estimators is None :]
        return [pair for group in groups if _are_pairs(group) for pair in group]

    def __sklearn_clone__(self) -> Self:
        """Members that came fitted stay so."""
        if not self._is_prefit:
            return super().__sklearn_clone__()
        bare = copy(self)
        bare.estimators, bare.cv = None, None
        return clone(bare).set_params(estimators=copy(self.estimators), cv=self.cv)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _validate_params(self) -> None:
        super()._validate_params()
        taken = set(self._get_param_names())
        for depth, group in enumerate(self._groups):
            if not _are_pairs(group) or not kept(group):
                raise ConfigError(f"Members must be (name, estimator) pairs, not all 'drop'; got {group!r}.")
            for name, _ in group:
                if name in taken or "__" in name:
                    raise ConfigError(
                        f"A member's name must differ from other members' and parameters', "
                        f"and hold no '__'; got {name!r}."
                    )
                taken.add(name)
            for _, member in [] if self._is_prefit and depth == 0 else kept(group):
                self._check_member(member)

    def _prefit_members(self, need_all_classes: bool) -> dict[str, Prefit]:
        members = {name: Prefit.of(name, model, self._labels) for name, model in kept(self._groups[0])}
        for name, member in members.items():
            if need_all_classes and not member.knows_all(self._n_classes):
                raise ConfigError(
                    f"The member {name!r} knows only some of the classes, so it cannot vote on the others. "
                    "Use a StackingClassifier that ends in a meta-learner."
                )
        return members

    def _member_from(self, estimator: Any, seed: int, number: int = 0) -> Any:
        return seeded(template_for(self, estimator), seed + _SEEDS_A_MEMBER * number, keep_own=True)

    def _fit_members(self, pairs: Pairs, train: Examples, deadline: Deadline) -> dict[str, Any]:
        pairs, seed = kept(pairs), draw_seed(self.random_state)

        def fit(number: int) -> tuple[str, Any]:
            name, member = pairs[number][0], self._member_from(pairs[number][1], seed, number)
            limit = turn(deadline, (len(pairs) - number) / self._n_threads)
            return name, fit_voter(member, train, limit)

        return dict(self._while_time_lasts(fit, len(pairs), deadline).values())

    def _validate_members(
        self, pairs: Pairs, validator: Validator, deadline: Deadline
    ) -> dict[str, Validated]:
        """Those that were begun before the deadline, and always the first."""
        pairs, seed, done = kept(pairs), draw_seed(self.random_state), {}
        for number, (name, estimator) in enumerate(pairs):
            if number and deadline.expired():
                break
            allowance = turn(deadline, len(pairs) - number)
            done[name] = validator(self._member_from(estimator, seed, number), allowance, deadline)
        self.stopped_by_deadline_ |= len(done) < len(pairs) or any(each.hurried for each in done.values())
        return done

    def _folds(self, train: Examples) -> list[Fold]:
        if len(train) < 2:
            raise DataError("Members cannot be validated on one sample.")
        if hasattr(self.cv, "split") and not self._is_prefit:
            groups = train.table.structure.groups if "Group" in type(self.cv).__name__ else None
            if groups is None and "Group" in type(self.cv).__name__:
                raise ConfigError("fit takes no groups. Set cv=list(splitter.split(X, y, groups)).")
            splits = self.cv.split(np.empty((len(train), 1)), train.truth.y, groups)
        elif isinstance(self.cv, list | tuple):
            splits = self.cv
        else:
            count = self.cv if isinstance(self.cv, Integral) else _DEFAULT_FOLDS
            return train.folds(
                int(count), seed=0 if self.random_state is None else draw_seed(self.random_state)
            )
        rows = np.arange(len(train))
        folds = [Fold(rows[fitted], rows[validated]) for fitted, validated in splits]
        if not folds or any(np.isin(fold.valid, fold.train).any() for fold in folds):
            raise ConfigError("cv must give folds, none of which validates a row that it trains on.")
        return folds


def kept(pairs: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
    return [(name, member) for name, member in pairs if not (isinstance(member, str) and member == "drop")]


def swapped(pairs: Pairs, name: str, member: Any) -> Pairs:
    return [(own, member if own == name else old) for own, old in pairs]


def default_linear(classify: bool) -> Any:
    return (LEARNERS["linear"].classifier if classify else LEARNERS["linear"].regressor)()


def turn(deadline: Deadline, n_waiting: float) -> Deadline:
    """The time for one of several fits. It may take twice an even share, since others often need less."""
    return Deadline(deadline.remaining() * 2 / (max(n_waiting, 1) + 1), within=deadline)


def _are_pairs(group: Any) -> bool:
    return isinstance(group, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in group
    )
