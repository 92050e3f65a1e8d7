"""Spend a budget on candidates: the portfolio first, then what Optuna proposes."""

import warnings

with warnings.catch_warnings():  # Optuna's progress bar, which is never shown, warns in some notebooks
    warnings.filterwarnings("ignore", "IProgress not found")
    import optuna  # noqa: F401

from autoens.search.cache import Cache
from autoens.search.journal import Entry, Journal
from autoens.search.plan import Plan, Step
from autoens.search.record import Finalist, Record
from autoens.search.scheduler import Context, Search
from autoens.search.space import check_learners

__all__ = [
    "Cache",
    "Context",
    "Entry",
    "Finalist",
    "Journal",
    "Plan",
    "Record",
    "Search",
    "Step",
    "check_learners",
]
