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

from autoens.config.parse import compose
from autoens.search.portfolio import PORTFOLIO_FILE
from autoens.search.tuner import pace
from experiments.accuracy.store import POOL
from experiments.accuracy.stored import StoredTable, read_store

FIRST = "first"  # a run's first model, at a rate that takes it a moment
_KINDS = set(compose().learners)
_RATE_WITH_TIME = 0.5  # times the pool's; the scheduler raises it where time is short
_KINDS_OF_TABLE = [("many classes",), *product(("small", "large"), ("classes", "amounts"))]
_LENGTH = 14
_LARGEST_GAIN = 0.15  # that one table can count for, in one step
_SMALLEST_GAIN = 1e-4
_OTHER_TASK = 0.5  # the weight of tables of the same size but the other task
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
    left = [name for name, each in POOL.items() if each["kind"] in _KINDS and name not in (FIRST, "plain")]
    left = [name for name in left if any(name in table.candidates for table in tables)]
    costs, order = {name: 1 + relative_cost(tables, name, "coded") for name in left}, [FIRST]

    def log_errors(names: list[str]) -> np.ndarray:
        return np.log([table.error(names) for table in tables])

    while left and len(order) < _LENGTH:
        before = log_errors(order)
        gains = {
            name: np.average(np.minimum(before - log_errors([*order, name]), _LARGEST_GAIN), weights=weights)
            for name in left
        }
        best = max(left, key=lambda name: gains[name] / np.sqrt(costs[name]))
        if gains[best] < _SMALLEST_GAIN:
            break
        order.append(left.pop(left.index(best)))
        print(f"  {best:16} {gains[best]:7.2%}", flush=True)
    return order


def entry(name: str, tables: Sequence[StoredTable]) -> dict:
    params = {key: value for key, value in POOL[name].items() if key not in _SET_BY_THE_KIND}
    if params["kind"] != "booster":
        return params | {"cost": 1.0}
    rate = params["learning_rate"]
    large = [table for table in tables if "large" in table.traits and name in table.candidates]
    cost = float(np.median([_pace(table, name) / _pace(table, FIRST) for table in large]))
    return params | {
        "learning_rate": rate if name == FIRST else rate * _RATE_WITH_TIME,
        "cost": round(cost, 2),
    }


def _pace(table: StoredTable, name: str) -> float:
    stored, params = table.candidates[name], POOL[name]
    return pace(stored["fold_seconds"], stored["rounds"], params)


def main(store: Path) -> None:
    tables, orders = read_store(store), []
    for needs in _KINDS_OF_TABLE:
        print(*needs)
        alike = [table for table in tables if needs[0] in table.traits]
        order = learn_order(alike, [1.0 if needs[-1] in table.traits else _OTHER_TASK for table in alike])
        orders.append({"needs": list(needs), "order": order})
    used = dict.fromkeys(name for each in orders for name in each["order"])
    portfolio = {"orders": orders, "candidates": {name: entry(name, tables) for name in used}}
    yaml.SafeDumper.ignore_aliases = lambda *_: True
    text = yaml.safe_dump(portfolio, sort_keys=False, default_flow_style=None, width=100)
    PORTFOLIO_FILE.write_text(_HEADING + text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
