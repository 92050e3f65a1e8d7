"""The fitted model and its folder."""

from autoens.model.folder import load, save
from autoens.model.model import Model

__all__ = ["Model", "load", "save"]
