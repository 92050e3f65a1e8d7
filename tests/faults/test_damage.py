"""Damage a model at random. The fuzzing runs in a process whose kernels check every index."""

import json
import os
import random
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from autoens import AutoEnsembleClassifier, load, save
from autoens.errors import AutoensError
from autoens.model.squeezing import expand, squeeze

KINDS = "booster", "forest", "extra_trees", "tree", "mlp", "kernel", "spline", "linear", "knn", "naive_bayes"
EXTREMES = -1, 0, 1, 7, 255, 2**31 - 1


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


def damage(folder, manifest, arrays, chance):
    """Change one value of the manifest, or one number of an array."""
    manifest, arrays = json.loads(manifest), dict(arrays)
    everywhere = list(places(manifest["objects"]))
    if chance.random() < 0.5:
        node, key = chance.choice(everywhere)
        node[key] = chance.choice([*EXTREMES, None, "text", []])
    else:
        node = chance.choice([node for node, key in everywhere if key == "$array" and all(node["shape"])])
        name = node["$array"][1:]
        flat = expand(arrays[name], *manifest["arrays"][name])
        at = node["start"] + chance.randrange(int(np.prod(node["shape"])))
        flat[at] = np.array(chance.choice(EXTREMES)).astype(flat.dtype)
        arrays[name] = squeeze(flat)
    (folder / "model.json").write_text(json.dumps(manifest))
    np.savez(folder / "arrays.npz", **arrays)


def fuzz(folder, rows, rounds=150):
    manifest, arrays = (folder / "model.json").read_text(), dict(np.load(folder / "arrays.npz"))
    refused = 0
    for seed in range(rounds):
        damage(folder, manifest, arrays, random.Random(seed))
        try:
            load(folder).predict_proba(rows)
        except Exception as error:
            if not isinstance(error, AutoensError):
                print(f"seed {seed}: {error!r}")
            assert "index is out of bounds" not in str(error), seed  # numba's words, not NumPy's
            refused += 1
    assert 0 < refused < rounds


def test_a_damaged_model_predicts_or_gets_a_clear_error(make_table, tmp_path):
    X, y = make_table(rows=150)
    learners = ["learners=booster", *(f"learners.{kind}.kind={kind}" for kind in KINDS)]
    others = [
        "ensemble=vote",
        "collapse=true",
        "baseline=null",
        "validation.folds=2",
        "search.portfolio=false",
    ]
    overrides = [*learners, "learners.booster.features=[pairs,ratios,linear]", *others]
    model = AutoEnsembleClassifier(None, trials=len(KINDS), overrides=overrides).fit(X, y)
    assert {member.candidate.kind for member in model.model_.members} == set(KINDS)
    save(model, tmp_path / "model")
    X[:30].to_parquet(tmp_path / "rows.parquet")
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, __file__, tmp_path], env=checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1500:]
    assert not done.stdout


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    fuzz(Path(sys.argv[1], "model"), pd.read_parquet(Path(sys.argv[1], "rows.parquet")))
