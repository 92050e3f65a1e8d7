"""One member of an ensemble: copied from its template, fitted, and asked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from autoens.deadline import Deadline
from autoens.ensemble.methods.base import Ensemble
from autoens.ensemble.methods.prefit import Prefit
from autoens.ensemble.methods.votes import ballots, one_hot
from autoens.features import Examples, Table
from autoens.learners.classes import among_classes, widened
from autoens.learners.members import fit_member, is_ours, predict_member
from autoens.storing import Stored


@dataclass(frozen=True)
class Unanimous(Stored):
    """Stands in for a classifier whose sample has one class, which many refuse to fit."""

    code: int


def template_for(ensemble: Ensemble, estimator: Any) -> Any:
    """A copy that is ready for classes given as codes, and for sharing the cores with other members."""
    template = clone(estimator)
    labels = ensemble._labels
    if isinstance(template, Ensemble):
        template._coded_labels = labels
    codes = {} if labels is None else {label: code for code, label in enumerate(labels.tolist())}
    for name, value in _parameters(template, "class_weight").items():
        if isinstance(value, Mapping) and value.keys() <= codes.keys():
            template.set_params(**{name: {codes[label]: weight for label, weight in value.items()}})
    names = (ensemble.features_ and ensemble.features_.names) or []
    if is_ours(template) and isinstance(
        directions := getattr(template, "monotone_constraints", None), Mapping
    ):
        # It will get bins, whose columns have only positions.
        by_position = {names.index(key) if key in names else key: each for key, each in directions.items()}
        template.set_params(monotone_constraints=by_position)
    if is_ours(template) and ensemble.n_jobs is not None:
        template.set_params(**dict.fromkeys(_parameters(template, "n_jobs"), 1))
    return template


def for_columns(member: Any, columns: np.ndarray | None) -> Any:
    """For a member that gets only these columns, so that each keeps its own direction."""
    if (
        columns is None
        or not is_ours(member)
        or (given := getattr(member, "monotone_constraints", None)) is None
    ):
        return member
    directions = given if isinstance(given, Mapping) else dict(enumerate(given))
    return member.set_params(monotone_constraints=[directions.get(at, 0) for at in columns.tolist()])


def seeded(member: Any, seed: int, keep_own: bool = False) -> Any:
    """Seed every random part of the member, or with `keep_own` those that have no seed."""
    own = _parameters(member, "random_state")
    names = [name for name, value in own.items() if value is None or not keep_own]
    return member.set_params(**{name: (seed + at) % 2**31 for at, name in enumerate(names)})


def _parameters(estimator: Any, name: str) -> dict[str, Any]:
    """Those of this name at any depth, but for an inner ensemble's members, which it sees to itself."""
    found = vars(estimator)  # `get_params` takes as long as some small fits
    has_parts = any(
        hasattr(value, "get_params") or isinstance(value, list | tuple) for value in found.values()
    )
    if has_parts and not isinstance(estimator, Ensemble):
        found = estimator.get_params()
    return {key: value for key, value in found.items() if key.rpartition("__")[2] == name}


def fit_voter(member: Any, train: Examples, deadline: Deadline, held: Examples | None = None) -> Any:
    y = train.truth.y
    if train.truth.classify and y.min() == y.max():
        return Unanimous(int(y[0]))
    return fit_member(member, train, deadline, held)


def resample(weight: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """How often each row comes up, in as many draws as there are rows with weight."""
    # Sums of exponentials are uniform draws that are already sorted, so the search stays in cache.
    ends, draws = weight.cumsum(), random.standard_exponential(np.count_nonzero(weight) + 1).cumsum()
    return np.bincount(ends.searchsorted(draws[:-1] * (ends[-1] / draws[-1])), minlength=len(weight))


def reweighted(examples: Examples, weight: np.ndarray | None) -> Examples:
    return replace(examples, truth=replace(examples.truth, weight=weight))


def ask(member: Any, table: Table, n_classes: int, hard: bool = False) -> np.ndarray:
    """Amounts, or a probability for each of the ensemble's classes: 0 for one that its sample lacked.

    If the vote is `hard`, or it has no probabilities, a classifier gives its class as a certainty.
    """
    if isinstance(member, Unanimous):
        return one_hot(np.full(len(table), member.code), n_classes)
    if isinstance(member, Prefit):
        predicted = member.predict(table.source, hard)
        return (
            predicted
            if member.codes is None
            else among_classes(predicted, member.codes, np.arange(n_classes))
        )
    if not n_classes:
        return np.asarray(predict_member(member, table), np.float64).reshape(len(table))
    if not is_ours(member) and (hard or not hasattr(member, "predict_proba")):
        return one_hot(np.asarray(member.predict(table.source), np.intp).reshape(len(table)), n_classes)
    probabilities = widened(predict_member(member, table), member.classes_, n_classes)
    return ballots(probabilities) if hard else probabilities
