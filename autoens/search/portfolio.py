"""What a run tries first: an order of candidates learned on other tables, chosen by what this one is like."""

from dataclasses import dataclass

import numpy as np

from autoens.config.files import CONF, read_built_in
from autoens.config.learners import Params
from autoens.data.limits import SMALL_TABLE
from autoens.features import Examples

PORTFOLIO_FILE = CONF / "portfolio.yaml"
_MANY_CLASSES = 6
_SKEWED = 1.0


@dataclass(frozen=True)
class Opening:
    """A setting to try before any is proposed."""

    params: Params
    rank: float  # among those of all learners; the portfolio's leave gaps for the user's
    cost: float = 1.0  # of a fit, beside others of its kind at the same learning rate
    kind: str = ""  # named only by the portfolio


def traits(examples: Examples) -> set[str]:
    """What an order or a candidate can ask of a table."""
    truth, size = examples.truth, "small" if len(examples) < SMALL_TABLE else "large"
    if truth.classify:
        return {size, "classes", "many classes"} if truth.y.max() >= _MANY_CLASSES - 1 else {size, "classes"}
    centred = truth.y - truth.y.mean()
    skewed = truth.y.min() >= 0 and np.mean(centred**3) > _SKEWED * centred.std() ** 3
    return {size, "amounts", "skewed"} if skewed else {size, "amounts"}


def openings(examples: Examples) -> list[Opening]:
    portfolio, has = read_built_in(PORTFOLIO_FILE), traits(examples)
    order = next(each["order"] for each in portfolio["orders"] if has.issuperset(each["needs"]))
    entries = [dict(portfolio["candidates"][name]) for name in order]
    suited = [entry for entry in entries if has.issuperset(entry.pop("needs", ()))]
    return [
        Opening(entry, 3 * rank, entry.pop("cost"), entry.pop("kind")) for rank, entry in enumerate(suited)
    ]


def portfolio_kinds() -> set[str]:
    return {entry["kind"] for entry in read_built_in(PORTFOLIO_FILE)["candidates"].values()}
