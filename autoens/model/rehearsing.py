"""Try a model as it is loaded, so that it fails there and not in service."""

from dataclasses import replace

import numpy as np
import pandas as pd

from autoens.ensemble.member import Member, has_pretrained
from autoens.errors import ModelError
from autoens.features import Table
from autoens.learners.members import predict_member
from autoens.model.drift import FEWEST_ROWS, Watch
from autoens.model.model import Model

_OF_SPREAD, _OF_SIZE = 0.01, 1e-5  # by which another machine's rounding may move the answers


def answers(model: Model) -> dict[str, np.ndarray]:
    """What one fold of each member predicts for the background rows."""
    if model.background is None:
        return {}
    table = model.background.table(model.schema)
    members = filter(_reads_only_numbers, model.members)
    return {each.candidate.name: predict_member(each.estimators[0], table) for each in members}


def rehearse(model: Model, saved_answers: dict[str, np.ndarray]) -> None:
    blank = pd.DataFrame({column.name: [None] for column in model.schema.features})
    predicted = model.predict_table(Table(model.schema.encode(blank).matrix, blank))
    if predicted.size != max(1, len(model.target.classes)) or not np.isfinite(predicted).all():
        raise ValueError("its predictions do not fit its target")
    watch = Watch(model.schema, model.profile)
    watch.add(np.ones((FEWEST_ROWS, len(model.schema.features))))
    watch.alarms()
    replace(model, ids=()).tabulate(blank, predicted)
    for name, now in answers(model).items():
        then = saved_answers[name]
        allowed = _OF_SPREAD * then.std(axis=0).mean() + _OF_SIZE * np.abs(then).mean()
        if not np.abs(now - then).mean() <= allowed:
            raise ModelError(
                f"The model's member {name} does not predict as it did when it was saved. "
                "Use the versions of autoens and its libraries that saved it, or train it again."
            )


def _reads_only_numbers(member: Member) -> bool:
    """Others' code, and a pretrained model, may refuse made-up cells or warn of them."""
    candidate = member.candidate
    return not member.estimators[0].isolated and not has_pretrained(candidate.kind, candidate.params)
