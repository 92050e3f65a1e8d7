"""Sample, shuffle, search the sample, fit the partitions. The rest is an ordinary run."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from autoens.automl.outcome import Outcome
from autoens.automl.problem import Problem
from autoens.automl.training import Surroundings, train
from autoens.config.executor import ExecutorSettings
from autoens.config.settings import Settings
from autoens.data.wording import counted, listing
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFitter
from autoens.events import Event, Listener, Note, SearchStarted
from autoens.metrics import Metric
from autoens.partitioned.cluster import Cluster, result_of
from autoens.partitioned.dealing import COPIED, Dealer, Dealt, deal
from autoens.partitioned.fitting import SUFFIX, PartitionFitter
from autoens.partitioned.pieces import ParquetTable
from autoens.partitioned.sizing import count_partitions
from autoens.search import Context, Record, Search

# Of the time that is left.
_SHUFFLE_SHARE = 0.6  # after which the search starts all the same, so that there is a model
_SEARCH_SHARE = 0.12


@dataclass(frozen=True)
class Partitioned:
    table: ParquetTable
    cluster: Cluster

    def train(
        self,
        problem: Problem,
        settings: Settings,
        deadline: Deadline,
        listener: Listener,
        around: Surroundings,
    ) -> Outcome:
        """`problem` is the sample's. It is small, so the client's threads search it."""

        def tell(event: Event) -> None:
            listener(replace(event, rows=self.table.rows) if isinstance(event, SearchStarted) else event)

        on_threads = replace(
            settings, executor=ExecutorSettings("threads", partitions=settings.executor.partitions)
        )
        outcome = train(
            problem,
            on_threads,
            deadline,
            tell,
            replace(around, cache=None, search=partial(self._search, problem)),
        )
        model = outcome.model
        if not any(name.endswith(SUFFIX) for name in model.weights):
            fitted = any(
                each.name.endswith(SUFFIX) and each.score is not None for each in outcome.record.trials
            )
            why = "no fit on the partitions helped" if fitted else "no fit on the partitions was finished"
            advice = " Raise budget.seconds." if settings.budget.seconds else ""
            listener(Note(f"The model has learned from the sample alone: {why}.{advice}"))
        model = replace(model, sketch=model.sketch and replace(model.sketch, n_rows=self.table.rows))
        return replace(outcome, model=model, plan=None, row_numbers=problem.table.index.to_numpy())

    def _search(
        self, problem: Problem, settings: Settings, fitter: CrossFitter, metric: Metric, context: Context
    ) -> Record:
        deadline, dealer = context.deadline, Dealer.of(problem, settings)
        if (count := settings.executor.partitions) == "auto":
            count = count_partitions(
                self.table.rows, dealer.row_bytes, len(problem.table), self.cluster.worker_sizes()
            )
        dealt = deal(self.table, count, problem, dealer, self.cluster)
        self._await(dealt, Deadline(_SHUFFLE_SHARE * deadline.remaining(), deadline))

        started, limit = time.monotonic(), Deadline(_SEARCH_SHARE * deadline.remaining(), deadline)
        record = Search(
            settings, fitter, metric, replace(context, deadline=limit, reserve=lambda _: 0.0)
        ).run()
        if baseline := record.baseline:
            caveat = ", ".join(filter(None, ["trained on the sample alone", baseline.trial.detail]))
            record.baseline = replace(baseline, trial=replace(baseline.trial, detail=caveat))

        if self._await(dealt, Deadline(deadline.remaining() - context.reserve(record), deadline)):
            rows = self._account(dealt, dealer, context.listener) / count
            held = self.cluster.share(dealer.held)
            partitions = PartitionFitter(
                self.cluster, dealt.partitions, held, rows, problem.data, metric, settings, context
            )
            partitions.extend(record, started)
        return record

    def _await(self, dealt: Dealt, deadline: Deadline) -> bool:
        """Gives whether the partitions are ready. A row that cannot be read ends the run."""
        for futures in dealt.accounts, dealt.copies:
            self.cluster.wait(futures, deadline)
            for future in futures:
                if future.status in ("error", "cancelled"):
                    result_of(future)
        return all(future.status == "finished" for future in dealt.summaries)

    def _account(self, dealt: Dealt, dealer: Dealer, listener: Listener) -> int:
        """Tell what became of the table's rows. Gives how many are in the partitions."""
        tally, left_out = dealer.new_tally(), Counter[str]()
        for each, counts in map(result_of, dealt.accounts):
            tally.merge(each)
            left_out += counts
        left_out[COPIED] = sum(map(result_of, dealt.copies))
        rows = self.table.rows - left_out.total()
        others = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
        partitions = counted(len(dealt.partitions), "partition")
        notes = [f"Shuffled {counted(rows, 'row')} into {partitions}, and left {others}."]
        if dealer.past:
            notes.append(f"The model does not learn from the latest rows by {dealer.past.column.name!r}.")
        notes += [
            f"Column {name!r} has {counted(levels.total(), 'row')} of a level that the sample lacks, which "
            f"counts as blank: {listing(level for level, _ in levels.most_common())} (executor.sample_rows)."
            for name, levels in tally.watch.unseen.items()
        ]
        for note in (*notes, *tally.notes):
            listener(Note(note))
        return rows
