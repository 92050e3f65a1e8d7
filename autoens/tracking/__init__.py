"""Log a run to MLflow, from a process of its own."""

from autoens.tracking.process import SHARED_LOGGER, TrackingError
from autoens.tracking.tracker import Logged, Tracker

__all__ = ["SHARED_LOGGER", "Logged", "Tracker", "TrackingError"]
