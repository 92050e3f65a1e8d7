"""Why a model predicts what it does, in the user's own column names."""

from autoens.explain.reasons import contributions, explain

__all__ = ["contributions", "explain"]
