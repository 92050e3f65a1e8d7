"""Views: the table in the form that a learner wants, made once and shared by all folds.

No view reads the target, so sharing one leaks nothing.
"""

from autoens.features.matrix import Matrix
from autoens.features.views import ENCODERS, Encoder, Views

__all__ = ["ENCODERS", "Encoder", "Matrix", "Views"]
