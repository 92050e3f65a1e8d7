"""Log a run to MLflow, from a process of its own."""

from autoens.tracking.process import TrackingError
from autoens.tracking.tracker import Logged, Tracker

__all__ = ["Logged", "Tracker", "TrackingError"]
