"""A model that was trained elsewhere, as a learner that has nothing left to learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from autoens.data import select
from autoens.data.column import Column
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.features import Examples, Table
from autoens.learners.classes import among_classes
from autoens.learners.estimator import Classifier, Regressor, TableEstimator
from autoens.learners.members import was_fitted_on
from autoens.learners.registry import register
from autoens.storing import Stored


@dataclass(frozen=True, eq=False)
class Adopted(Stored):
    """A fitted model that reads its own columns from a run's raw rows, and names classes by their codes."""

    model: Any
    columns: Sequence[str]
    classes_: Sequence[int]  # -1 for one that the run lacks; none for amounts
    missing: Mapping[str, Sequence[str]] | None = None  # by column: what the run reads as blank

    isolated = False

    @property
    def holds_rows(self) -> bool:
        return getattr(self.model, "holds_rows", True)

    def read(self, rows: Any) -> Any:
        cells = select(rows, self.columns).set_axis(list(self.columns), axis=1)
        for name, blanks in (self.missing or {}).items():
            cells[name] = Column(name, "number", missing=tuple(blanks)).blanked(cells[name])
        return cells

    def was_fitted_on(self, rows: Any) -> bool:
        return was_fitted_on(self.model, self.read(rows))

    def predict(self, rows: Any) -> np.ndarray:
        if self.classes_:
            return np.take(self.classes_, self.predict_proba(rows).argmax(axis=1))
        return self.model.predict(self.read(rows))

    def predict_proba(self, rows: Any) -> np.ndarray:
        return self.model.predict_proba(self.read(rows))


class Loaded(str, Stored):
    """A model's address that carries the model: a trial's parameters stay text to all who only show them."""

    adopted: Adopted

    @classmethod
    def of(cls, address: str, adopted: Adopted) -> Self:
        loaded = cls(address)
        loaded.adopted = adopted
        return loaded

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def to_state(self) -> dict[str, Any]:
        return {"address": str(self), "adopted": self.adopted}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls.of(**state)


@dataclass(kw_only=True, repr=False, eq=False)
class _Pretrained(TableEstimator):
    model: Any = None

    @property
    def holds_rows(self) -> bool:  # type: ignore[override]
        return isinstance(self.model, Loaded) and self.model.adopted.holds_rows

    @property
    def _reads_numbers(self) -> bool:
        return False

    def _validate_params(self) -> None:
        if not (isinstance(self.model, str) and self.model):
            raise ConfigError(f"model must be a model's folder or its MLflow URI; got {self.model!r}.")

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        if not isinstance(self.model, Loaded):
            raise ConfigError(
                "Only a run loads a pretrained member. In Python, use Stacking with cv='prefit'."
            )

    def _predict(self, table: Table) -> np.ndarray:
        """Every fold has the same model, so they ask it once."""
        adopted = self.model.adopted
        ask = adopted.predict_proba if adopted.classes_ else adopted.predict
        return table.once(adopted, lambda: ask(table.source))


class PretrainedClassifier(Classifier, _Pretrained):
    def _predict(self, table: Table) -> np.ndarray:
        return among_classes(super()._predict(table), self.model.adopted.classes_, self.classes_)


class PretrainedRegressor(Regressor, _Pretrained):
    pass


register("pretrained", PretrainedClassifier, PretrainedRegressor)
