"""Spend a budget on candidates: each learner's starts first, then what Optuna proposes."""

from autoens.search.record import Finalist, Record
from autoens.search.scheduler import Search
from autoens.search.space import check_learners

__all__ = ["Finalist", "Record", "Search", "check_learners"]
