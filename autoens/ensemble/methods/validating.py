"""Fit a member on all rows, and predict each row from a copy that did not see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from autoens.booster.threads import in_parallel
from autoens.deadline import Deadline
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.methods.voters import fit_voter
from autoens.ensemble.rounds import pool_rounds
from autoens.features import Table
from autoens.learners.members import is_boosted, was_hurried


class Validated(NamedTuple):
    member: Any
    predictions: np.ndarray | None  # for `Dataset.validated`; None if the time ran out before the last fold
    hurried: bool


@dataclass(frozen=True, eq=False)
class Validator:
    data: Dataset
    ask: Callable[[Any, Table], np.ndarray]
    n_threads: int

    def __call__(self, template: Any, allowance: Deadline, deadline: Deadline) -> Validated:
        """Fits that can hurry share the `allowance`. No fold is begun after the `deadline`."""
        folds, examples = self.data.folds, self.data.examples
        stops_early = is_boosted(template) and bool(template.early_stopping_rounds)

        def fit(index: int, template: Any = template) -> Any:
            """The last index stands for all rows."""
            member, n_waves = clone(template), (len(folds) + 1 - index) / self.n_threads
            limit = Deadline(allowance.remaining() / max(n_waves, 1), within=allowance)
            if index == len(folds):
                return fit_voter(member, examples, limit)
            if deadline.expired():
                return None
            held = examples[folds[index].valid] if stops_early else None
            return fit_voter(member, examples[folds[index].train], limit, held)

        def predict(index: int) -> np.ndarray:
            return self.ask(fitted[index], self.data.table[folds[index].valid])

        fitted = in_parallel(fit, range(len(folds) + (not stops_early)), self.n_threads)
        if stops_early:
            boosted = [each for each in fitted if is_boosted(each)]
            final = _stopping_at(pool_rounds(boosted), template) if boosted else template
            fitted.append(fit(len(folds), final))
        if any(each is None for each in fitted):
            return Validated(fitted[-1], None, True)
        predictions = self.data.out_of_fold(in_parallel(predict, range(len(folds)), self.n_threads))
        return Validated(fitted[-1], predictions, any(map(was_hurried, fitted)))


def _stopping_at(rounds: int, template: Any) -> Any:
    """A copy that needs no rows held out, since it knows when to stop."""
    wanted = {"n_estimators": rounds, "early_stopping_rounds": None}
    found = {
        key: wanted[name] for key in template.get_params() if (name := key.rpartition("__")[2]) in wanted
    }
    return clone(template).set_params(**found) if len(found) == len(wanted) else template
