"""The table in the form that a learner wants."""

from autoens.features.scaler import Scaler
from autoens.features.table import Encoder, Examples, Table

__all__ = ["Encoder", "Examples", "Scaler", "Table"]
