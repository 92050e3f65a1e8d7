"""Read the store, and blend its candidates as a run would."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.blend import Blend
from autoens.metrics import choose_metric
from autoens.model.calibration import Calibration


@dataclass(frozen=True)
class StoredTable:
    name: str
    traits: set[str]
    truths: dict[str, np.ndarray]  # `valid` and `test`, as in each candidate
    candidates: dict[str, dict[str, np.ndarray]]

    def error(self, names: Sequence[str]) -> float:
        """On the test rows, of a blend that the out-of-fold predictions chose: 1 - AUC, log loss or RMSE."""
        valid, test = (
            [self.candidates[name][part] for name in names if name in self.candidates] for part in self.truths
        )
        outputs, truth = valid[0].shape[1:], Truth(self.truths["valid"])
        metric = choose_metric("auto", {(): "regression", (2,): "binary"}.get(outputs, "multiclass"))
        blend = Blend.fit(valid, truth, metric.loss, Deadline(), rounds=10)
        predicted = blend(test)
        if metric.name == "log_loss":
            predicted = Calibration.fit(blend(valid), truth)(predicted)
        score = metric.score(self.truths["test"], predicted, None)
        return 1 - score if metric.higher_is_better else score


def read_store(store: Path) -> list[StoredTable]:
    tables = []
    for folder in sorted(store.iterdir()):
        files = {file.stem: dict(np.load(file)) for file in folder.glob("*.npz")}
        truth = files.pop("_truth")
        truths = {part: truth[part] for part in ("valid", "test")}
        tables.append(StoredTable(folder.name, set(truth["traits"].tolist()), truths, files))
    return tables
