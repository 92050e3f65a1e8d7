"""Members that were trained elsewhere, on labels of their own."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from autoens.data.levels import LevelIndex, spell
from autoens.errors import ConfigError, DataError
from autoens.learners.members import was_fitted_on
from autoens.storing import Stored


@dataclass(frozen=True, eq=False)
class Prefit(Stored):
    """A fitted model, which reads the user's own rows."""

    model: Any
    codes: np.ndarray | None  # each of its classes' place among the ensemble's; -1 if it has none

    @classmethod
    def of(cls, name: str, model: Any, classes: np.ndarray | None) -> Self:
        try:
            if hasattr(model, "fit"):
                check_is_fitted(model)
        except NotFittedError:
            raise ConfigError(f"cv='prefit' needs fitted members, but {name!r} is not fitted.") from None
        own = getattr(model, "classes_", ())
        if not hasattr(model, "predict") or bool(len(own)) != (classes is not None):
            raise ConfigError(
                f"The member {name!r} must predict {'amounts' if classes is None else 'classes'}."
            )
        return cls(model, None if classes is None else class_codes(name, own, classes))

    def knows_all(self, n_classes: int) -> bool:
        return self.codes is None or np.isin(np.arange(n_classes), self.codes).all().item()

    def absent_classes(self) -> list[Any]:
        """Those of its own that the ensemble lacks."""
        return [] if self.codes is None else np.asarray(self.model.classes_)[self.codes < 0].tolist()

    def read(self, rows: Any) -> Any:
        """In the model's own order, as LightGBM goes by position whatever the names."""
        names = list(getattr(self.model, "feature_names_in_", ()))
        return rows[names] if names and set(names) <= set(getattr(rows, "columns", ())) else rows

    def predict(self, rows: Any, hard: bool = False) -> np.ndarray:
        """Amounts, or a probability for each of its own classes."""
        rows = self.read(rows)
        if self.codes is None:
            return np.asarray(self.model.predict(rows), np.float64).ravel()
        if hard or not hasattr(self.model, "predict_proba"):
            return (np.reshape(self.model.predict(rows), (-1, 1)) == self.model.classes_).astype(np.float64)
        return np.asarray(self.model.predict_proba(rows), np.float64)


def class_codes(name: str, own: Any, classes: Any) -> np.ndarray:
    """The place in `classes` of each of a model's `own`, or -1. Labels match by value: 1 is 1.0 and "1"."""
    own, classes = np.asarray(own).tolist(), np.asarray(classes).tolist()
    exact = {label: code for code, label in enumerate(classes)}
    near = LevelIndex([spell(label) for label in classes]).codes(own)
    codes = np.array([exact.get(label, code) for label, code in zip(own, np.fmax(near, -1), strict=True)])
    if (codes < 0).all():
        raise DataError(
            f"The member {name!r} knows none of the target's classes: "
            f"it has {own[:5]}, and the target has {classes[:5]}."
        )
    return codes.astype(np.intp)


def refuse_seen_rows(name: str, model: Any, rows: Any) -> None:
    """On its own training rows a model looks better than it is. Only ours remember which those were."""
    if was_fitted_on(model, rows):
        raise DataError(
            f"The member {name!r} was trained on rows that are now to be used for combining, "
            "so it would get too much weight. Combine on rows that no member has seen."
        )
