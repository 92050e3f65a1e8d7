"""The search on a large table: scout on a small sample, then give the best learners growing ones.

    scouts    the usual candidates, all on the same few rows
    rung 1    the learners that earn weight, each on the rows that its measured cost affords
    rung 2    likewise, with all the time that is left

Where a rung shows that all rows are cheap, the usual search goes on with all rows instead.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autoens.config.learners import Params
from autoens.ensemble.dataset import Dataset
from autoens.learners import LEARNERS
from autoens.search.allowance import USUAL_PARTS, Allowance, Purse
from autoens.search.costs import Footprint, cells
from autoens.search.memory import MemoryGuard
from autoens.search.promotion import Promotion, rows_of
from autoens.search.record import Finalist, Record
from autoens.search.tuner import Tuner

# Shares of the search's time.
_SCOUTING, _FIRST_RUNG, _SHORTEST_RUNG = 0.12, 0.14, 0.08
_LAST_SCOUT = 0.3  # of the time for scouting, which a scout has however late it starts

_SCOUTED_CELLS_A_SECOND = 18_000  # of all work
_FEWEST_SCOUTED = 20_000
_WORTH_A_WORKER = 0.2  # in the blend's weight; below it, the booster makes more of another thread
_LARGEST_CLAIM = 0.75  # on the memory that is left, while another learner waits for its share
_UNTIMED_FITS = 2  # that are taken to run together
_FITTING_PART = 0.96  # of a rung; the rest is for drawing rows and predicting


@dataclass(frozen=True)
class _Planned:
    params: Params
    rows: int
    seconds: float  # for each fold
    threads: int


class Ladder:
    """With no clock nothing is promoted: each candidate gets the rows that the planned memory holds."""

    def __init__(
        self, data: Dataset, purse: Purse, record: Record, memory: MemoryGuard, shares_cores: bool = True
    ) -> None:
        """`shares_cores` if an idle worker can lend its core to another's fit, as a cluster's cannot."""
        self._shares_cores = shares_cores
        self._whole, self._record, self._memory = purse, record, memory
        self._footprint, self._all_rows = Footprint.of(data), max(len(fold.train) for fold in data.folds)
        self._held_rows = max(len(fold.valid) for fold in data.folds)  # which each fit holds too
        self._seconds = purse.total_work / purse.workers
        self._timed = math.isfinite(self._seconds)
        self._climbed, self._at_top = 0, not self._timed
        self._copies = bool(self._footprint.texts) or purse.folds > 1 or not self._timed
        self._waiting: list[Tuner] = []
        self._planned: dict[Tuner, _Planned] = {}
        self._reached: dict[Tuner, int] = {}  # rows
        self.purse = replace(purse, seconds_left=self._usual_seconds, total_work=_SCOUTING * purse.total_work)

    def next(self, usual: Tuner | None, tuners: Sequence[Tuner], running: int) -> Tuner | None:
        """`usual` is whose turn it would be on a small table."""
        if self._at_top:
            return usual
        if usual and not self._climbed and (self._scouting_left > 0 or _is_owed(usual)):
            return usual
        if not self._waiting and not running:  # a rung is planned from all that came before
            self._at_top = bool(self._reached) and all(map(self._is_cheap, self._promising(tuners)))
            if self._at_top:
                return usual
            self._plan(self._promising(tuners))
        if not self._waiting:
            return None
        tuner = self._waiting.pop(0)
        tuner.promote(self._planned[tuner].params)
        return tuner

    def size(self, tuner: Tuner, usual: Allowance) -> Allowance:
        """With its rows; and for a promoted candidate, with its time."""
        # Drawing and scoring many rows cannot be hurried, and is no reason to throw a fit away.
        required = usual.limits.required or (not self._at_top and _stops_in_time(tuner))
        if (planned := self._planned.pop(tuner, None)) is None:
            rows = self._limit(self._usual_rows(tuner, usual.params))
            return replace(usual, limits=replace(usual.limits, required=required), most_rows=rows)
        limits = replace(self._whole.limits(math.inf), fold_seconds=planned.seconds, required=required)
        work = planned.seconds * self._whole.folds
        return Allowance(limits, usual.params, work, self._limit(planned.rows), planned.threads)

    def _usual_rows(self, tuner: Tuner, params: Params) -> float:
        if self._timed:
            wanted = self._reached.get(tuner, self._scouted_rows)
            room = self._memory.present_room(idle=False, copies=self._copies) / self._whole.workers
        else:  # the result must not depend on the machine
            wanted, room = math.inf, self._memory.planned_room(self._copies) / _UNTIMED_FITS
        affordable = room / self._footprint.bytes_a_row(tuner.learner.kind, params) - self._held_rows
        rows = min(wanted, max(affordable, _FEWEST_SCOUTED))
        if self._at_top and rows < wanted:
            self._memory.tell_of_sample(tuner.name, int(rows), self._all_rows)
        return rows

    def _plan(self, promising: dict[Tuner, Finalist]) -> None:
        left, workers, folds = self._whole.seconds_left(), self._whole.workers, self._whole.folds
        if not promising or left < _SHORTEST_RUNG * self._seconds:
            return
        seconds = left if self._climbed else min(left, _FIRST_RUNG * self._seconds)
        self._climbed += 1
        waves = math.ceil(len(promising) * folds / workers) + (folds > 1)  # a first fold runs alone
        fold_seconds, spare = _FITTING_PART * seconds / waves, max(workers - len(promising) * folds, 0)
        side_by_side = folds == 1 and len(promising) <= workers  # else any fits may run together
        copies = self._copies or not all(each.follows_portfolio for each in promising)
        room = self._memory.present_room(idle=True, copies=copies) / (1 if side_by_side else workers)
        # The learner that needs the fewest bytes for a row, the booster, chooses first.
        for place, tuner in enumerate(sorted(promising, key=lambda each: not _takes_threads(each)), start=1):
            threads = 1 + spare // folds * (self._shares_cores and _takes_threads(tuner))
            spare -= (threads - 1) * folds
            promotion = Promotion(tuner, promising[tuner], self._all_rows, fold_seconds * threads)
            each_row = self._footprint.bytes_a_row(tuner.learner.kind, promotion.setting)
            claim = room * (_LARGEST_CLAIM if side_by_side and place < len(promising) else 1)
            rows = int(
                max(min(promotion.affordable_rows, claim / each_row - self._held_rows), _FEWEST_SCOUTED)
            )
            if rows < int(promotion.affordable_rows):
                self._memory.tell_of_sample(tuner.name, rows, self._all_rows)
            room -= (rows + self._held_rows) * each_row * side_by_side
            self._planned[tuner] = _Planned(promotion.params(rows), rows, fold_seconds, threads)
            self._reached[tuner] = rows
            self._waiting.append(tuner)

    def _promising(self, tuners: Sequence[Tuner]) -> dict[Tuner, Finalist]:
        """The learners for the next rung, and the fit of each to go by: its best on its most rows."""
        record, best = self._record, {}
        for tuner in tuners:
            own = [each for each in record.finalists if each.trial.learner == tuner.name]
            if own and not tuner.learner.fixed.get("max_rows"):
                latest = self._reached.get(tuner)
                climbed = [each for each in own if latest and rows_of(each, self._all_rows) >= latest]
                best[tuner] = min(climbed or own, key=lambda each: each.error)
        ranked = sorted(best, key=lambda tuner: (-record.weight_of(tuner.name), best[tuner].error))
        if not self._climbed:  # the runner-up may gain more from further rows than the winner
            chosen = [each for place, each in enumerate(ranked) if place < 2 or record.weight_of(each.name)]
        else:
            spare = self._whole.workers > 1
            chosen = ranked[:1] + [
                each
                for each in ranked[1:]
                if record.weight_of(each.name) >= _WORTH_A_WORKER or (spare and _takes_threads(each))
            ]
        return {tuner: best[tuner] for tuner in chosen[: max(self._whole.workers, 2)]}

    def _is_cheap(self, tuner: Tuner) -> bool:
        usual_work = self._whole.seconds_left() * self._whole.workers / USUAL_PARTS
        return self._reached.get(tuner, 0) >= self._all_rows and tuner.costs[-1] < usual_work / 2

    @property
    def _scouted_rows(self) -> float:
        work = self._whole.total_work / self._whole.folds
        return max(_SCOUTED_CELLS_A_SECOND * work / cells(1, self._footprint.columns), _FEWEST_SCOUTED)

    @property
    def _scouting_left(self) -> float:
        return self._whole.seconds_left() - (1 - _SCOUTING) * self._seconds

    def _usual_seconds(self) -> float:
        """What the candidates that are not promoted have left."""
        left = self._whole.seconds_left()
        if self._at_top:
            return left
        return min(left, max(self._scouting_left, _LAST_SCOUT * _SCOUTING * self._seconds))

    def _limit(self, rows: float) -> int | None:
        return None if rows >= self._all_rows else int(rows)


def _stops_in_time(tuner: Tuner) -> bool:
    estimator = LEARNERS[tuner.learner.kind].classifier()
    return estimator.boosted and not estimator.isolated


def _takes_threads(tuner: Tuner) -> bool:
    return tuner.learner.kind == "booster"


def _is_owed(tuner: Tuner) -> bool:
    """Each learner is tried once, and so is each variant that the user listed."""
    return bool(tuner.openings) and (
        bool(tuner.learner.each) or not (tuner.proposed or tuner.follows_portfolio)
    )
