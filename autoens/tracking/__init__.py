"""Log a run to MLflow, from a process of its own."""

from autoens.tracking.tracker import Logged, Tracker, TrackingError

__all__ = ["Logged", "Tracker", "TrackingError"]
