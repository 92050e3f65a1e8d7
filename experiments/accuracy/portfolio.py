"""Learn conf/portfolio.yaml from the store.

    python -m experiments.accuracy.portfolio STORE

For each kind of table, add the candidate that most lowers the blends' errors for its cost, again and again.
"""

import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import yaml

from autoens.search.portfolio import PORTFOLIO_FILE
from experiments.accuracy.store import POOL
from experiments.accuracy.stored import StoredTable, read_store

FIRST = "coded"  # a run's first model, at a rate that takes it a moment
_FIRST_RATE = 0.25
_RATE_WITH_TIME = 0.5  # times the pool's; the scheduler raises it where time is short
_LENGTH = 14
_LARGEST_GAIN = 0.15  # that one table can count for, in one step
_OTHER_TASK = 0.3  # the weight of tables of the same size but the other task
_SET_BY_THE_KIND = ("n_estimators", "early_stopping_rounds")
_HEADING = "# Written by `python -m experiments.accuracy.portfolio`. `needs` lists what a table must be.\n"


def relative_cost(tables: Sequence[StoredTable], name: str, reference: str) -> float:
    pairs = [
        [table.candidates[each]["fold_seconds"] for each in (name, reference)]
        for table in tables
        if name in table.candidates
    ]
    return float(np.exp(np.mean([np.log(own / other) for own, other in pairs])))


def learn_order(tables: Sequence[StoredTable], weights: Sequence[float]) -> list[str]:
    left = [name for name in POOL if any(name in table.candidates for table in tables) and name != "plain"]
    costs = {name: 1 + relative_cost(tables, name, FIRST) for name in left}
    order, errors = ["plain"], {}  # the plain booster stands in for the hasty first model

    def log_errors(names: list[str]) -> np.ndarray:
        return np.log([table.error(names) for table in tables])

    while left and len(order) <= _LENGTH:
        before = errors.get(order[-1], log_errors(order))
        errors = {name: log_errors([*order, name]) for name in left}
        gains = {name: np.dot(weights, np.minimum(before - errors[name], _LARGEST_GAIN)) for name in left}
        order.append(max(left, key=lambda name: gains[name] / np.sqrt(costs[name])))
        left.remove(order[-1])
        print(f"  {order[-1]:16} {gains[order[-1]] / sum(weights):7.2%}", flush=True)
    return ["first", *order[1:]]


def entry(name: str, tables: Sequence[StoredTable]) -> dict:
    source = FIRST if name == "first" else name
    params = {key: value for key, value in POOL[source].items() if key not in _SET_BY_THE_KIND}
    if params["kind"] != "booster":
        return params | {"cost": 1.0}
    rate, first_rate = params["learning_rate"], POOL[FIRST]["learning_rate"]
    cost = relative_cost(tables, source, FIRST) * rate / first_rate
    return params | {
        "learning_rate": _FIRST_RATE if name == "first" else rate * _RATE_WITH_TIME,
        "cost": round(cost, 2),
    }


def main(store: Path) -> None:
    tables, orders = read_store(store), []
    for size, task in product(("small", "large"), ("classes", "amounts")):
        print(size, task)
        alike = [table for table in tables if size in table.traits]
        order = learn_order(alike, [1.0 if task in table.traits else _OTHER_TASK for table in alike])
        orders.append({"needs": [size, task], "order": order})
    used = dict.fromkeys(name for each in orders for name in each["order"])
    portfolio = {"orders": orders, "candidates": {name: entry(name, tables) for name in used}}
    yaml.SafeDumper.ignore_aliases = lambda *_: True
    text = yaml.safe_dump(portfolio, sort_keys=False, default_flow_style=None, width=100)
    PORTFOLIO_FILE.write_text(_HEADING + text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
