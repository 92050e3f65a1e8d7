"""What each lever is worth: the error of the pool's blend without it, over the error with everything.

python -m experiments.accuracy.ablation STORE
"""

import sys
from pathlib import Path

import pandas as pd

from experiments.accuracy.compare import geometric_mean
from experiments.accuracy.store import POOL
from experiments.accuracy.stored import read_store


def levers(entry: dict) -> set[str]:
    features = {"target" if name == "pairs" else name for name in entry["features"]} | set(entry["features"])
    used = {f"features: {name}" for name in features - {"dates", "words"}}
    used |= {"transformed target"} if "target" in entry else set()
    used |= {"random thresholds"} if entry.get("extra_trees") else set()
    return used if entry["kind"] == "booster" else used | {f"kind: {entry['kind']}"}


def main(store: Path) -> None:
    without = {
        "all but one plain booster": ["plain"],
        "all but boosters": [name for name in POOL if POOL[name]["kind"] == "booster"],
    }
    for lever in sorted(set().union(*map(levers, POOL.values()))):
        without[lever] = [name for name, entry in POOL.items() if lever not in levers(entry)]
    ratios = pd.DataFrame(
        {
            table.name: pd.Series({lever: table.error(names) for lever, names in without.items()})
            / table.error(list(POOL))
            for table in read_store(store)
        }
    ).T
    ratios["dates and words, for one booster"] = [
        table.error(["plain"]) / table.error(["dated"]) for table in read_store(store)
    ]
    summary = pd.DataFrame({"mean": geometric_mean(ratios), "worst": ratios.max(), "on": ratios.idxmax()})
    print(summary.sort_values("mean", ascending=False).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
