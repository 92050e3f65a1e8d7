"""The ways of a large table, tried on small ones by lowering the size from which they apply."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from autoens.automl.problem import problem_from_arrays, problem_from_files
from autoens.automl.training import train
from autoens.booster import Binner
from autoens.config.parse import compose
from autoens.data import blocks, layout, limits, scratch, spilled
from autoens.data.folds import Fold
from autoens.data.lazy import LargeFrame
from autoens.data.matrix import Matrix
from autoens.data.spilled import Spilled
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.member import Candidate, Member
from autoens.errors import DataError
from autoens.events import TrialFinished
from autoens.features import Table, large
from autoens.features.calendar import Calendar
from autoens.learners.net.encoder import NetEncoder
from autoens.search.allowance import Allowance, Purse
from autoens.search.ladder import Ladder
from autoens.search.portfolio import Opening
from autoens.search.record import Finalist, Record
from autoens.search.tuner import Tuner, create_study

ROWS = 9000


@pytest.fixture
def lower_the_bar(monkeypatch):
    def lower():
        monkeypatch.setattr(limits, "_LARGE_ROWS", 3000)
        monkeypatch.setattr(large, "_LOADED_CELLS", 20_000)
        monkeypatch.setattr(spilled, "_BLOCK_CELLS", 1)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**14)
        monkeypatch.setattr(layout, "_GRIDS_A_BATCH", 2)

    return lower


@pytest.fixture(scope="module")
def export():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "customer": [f"C{number:05}" for number in random.integers(0, 3000, ROWS)],
            "single": random.normal(size=ROWS).astype(np.float32),
            "amount": (1e9 + random.normal(size=ROWS)).round(2),
            "count": pd.array(random.integers(0, 9, ROWS), "Int64"),
            "seen": np.datetime64("2024-01-01") + random.integers(0, 10**7, ROWS).astype("timedelta64[s]"),
            "plan": random.choice(["basic", "plus", "pro"], ROWS),
            "row_no": np.arange(ROWS),
        }
    )
    table["y"] = 50 + table.single.astype(float) + 2 * (table.plan == "pro") + random.normal(0, 0.3, ROWS)
    table.loc[::7, "count"], table.loc[::50, "y"], table.loc[ROWS - 1, "plan"] = None, None, "last of all"
    return table


def posed(path):
    notes = []
    settings = compose([f"data.path={path}", "data.target=y", "data.id=customer", "budget.seconds=1"])
    return problem_from_files(settings, lambda note: notes.append(note.text)), notes


@pytest.mark.parametrize("name", ["plain.parquet", "indexed.parquet", "spaced.parquet", "messy.csv"])
def test_a_table_on_disk_poses_the_problem_that_it_does_in_memory(name, export, tmp_path, lower_the_bar):
    path = tmp_path / name
    if name == "messy.csv":
        total = f",{export.single.sum()},{export.amount.sum()},,,,,{export.y.sum()},\n"
        path.write_text(f"Export\n\n{export.assign(**{'': None}).to_csv(index=False)}{total}\nThe end\n")
    elif name == "spaced.parquet":
        export.drop(columns="row_no").rename_axis("row_no").to_parquet(path)
    else:
        (export.set_index("customer") if name == "indexed.parquet" else export).to_parquet(path)
    small, said = posed(path)
    lower_the_bar()
    big, notes = posed(path)
    assert isinstance(big.table, LargeFrame) and isinstance(big.data.table.matrix.values, Spilled)
    assert (notes, big.schema, big.data_hash) == (said, small.schema, small.data_hash)
    assert any("totals row" in note for note in notes) == (name == "messy.csv")
    rows = np.array([5, 8000, 3])
    ours, theirs = (each.data.table[rows].source for each in (big, small))
    pd.testing.assert_frame_equal(ours[["customer", "amount"]], theirs[["customer", "amount"]])


def test_a_column_of_spilled_text_takes_only_its_own_room():
    part = pd.DataFrame({at: np.arange(5000) + at for at in range(50)}).astype("str")
    frame, before = LargeFrame.spill([part] * 4, "the table"), pa.total_allocated_bytes()
    column = frame.iloc[:, 7]
    assert 0 < pa.total_allocated_bytes() - before < 3 * column.memory_usage(index=False)
    assert column.tolist() == 4 * part[7].tolist()


def test_views_made_by_blocks_equal_those_made_whole_also_in_another_process(export, lower_the_bar):
    lower_the_bar()
    settings = compose(["data.target=y", "data.drop=customer", "budget.seconds=1"])
    table = problem_from_arrays(export, None, None, "regression", settings, lambda note: None).data.table
    rows = np.random.default_rng(0).permutation(len(table))[:8500]
    matrix = table.matrix[rows]
    for drawn in (table[rows], pickle.loads(pickle.dumps(table))[rows]):
        binner, net, calendar = map(drawn.encoder, (Binner, NetEncoder, Calendar))
        np.testing.assert_array_equal(drawn.view(binner).codes, binner.transform(matrix.values).codes)
        np.testing.assert_array_equal(drawn.view(net), net.transform(matrix))
        dated = calendar.transform(matrix).matrix.values
        np.testing.assert_array_equal(drawn.view(calendar).matrix.values, dated)
        assert "matrix" not in drawn._made and dated.shape[1] > matrix.values.shape[1]


def test_spilled_values_keep_every_digit_under_any_index():
    values = np.random.default_rng(0).normal(size=(50, 4)) * [1, 1e300, 2**60, 1]
    values[:, 0], values[3] = values[:, 0].astype(np.float32), np.nan
    stored, rows = Spilled.of(values.T), np.array([7, 3, 3, -1])
    for key in (
        rows,
        slice(3, None, 7),
        (rows, 2),
        (slice(None), 0),
        (slice(None), [3, 1]),
        values[:, 0] > 0,
    ):
        np.testing.assert_array_equal(np.asarray(stored[key]), values[key], strict=True)


def test_a_lack_of_scratch_space_and_too_many_cells_are_refused_in_a_line(monkeypatch):
    with pytest.raises(DataError, match="limit of 3,000,000,000 cells"):
        limits.check_shape("The table", 10**7, 1000)
    full = SimpleNamespace(TemporaryFile=lambda dir: Path("/dev/full").open("r+b", buffering=0))  # noqa: SIM115
    monkeypatch.setattr(scratch, "tempfile", full)
    with pytest.raises(DataError, match=r"No space left.*TMPDIR"):
        Spilled.of([np.zeros(9)])


def test_a_run_on_a_table_on_disk_scores_its_rows_as_its_model_does(export, tmp_path, lower_the_bar):
    lower_the_bar()
    export.to_parquet(tmp_path / "train.parquet")
    table = [f"data.{key}={tmp_path / 'train.parquet'}" for key in ("path", "test_path")]
    keys = ["budget.seconds=null", "budget.trials=2", "validation.holdout=0.1", "baseline=null"]
    settings = compose([*table, *keys, "data.target=y", "data.id=customer"])
    problem = problem_from_files(settings, print)
    (tmp_path / "train.parquet").write_text("written over")
    outcome = train(problem, settings, Deadline(), print)
    scored = outcome.out_of_fold()
    assert scored.customer.tolist() == export.customer[scored.row].tolist()
    assert outcome.scores.test < 0.35
    held = outcome.model.predict(export.iloc[scored.row])
    assert np.sqrt(np.mean(np.square(held - scored.prediction))) < 0.05  # the weights are cross-fitted


def test_a_large_table_with_few_labelled_rows_is_a_small_one(export, lower_the_bar):
    lower_the_bar()
    y, settings = export.y.where(export.index < 500), compose(["budget.seconds=1"])
    table = problem_from_arrays(export.drop(columns="y"), y, None, "regression", settings, print).data.table
    assert not table.is_large and isinstance(table.source, pd.DataFrame) and len(table.source) == 490


def climb(seconds_a_row, bytes_free=2e9, net_weight=0.5):
    """The candidates of a pretended 300 s search of ten million rows, by their learner."""
    left, record, rows = [300.0], Record(keep=3), 10**7
    table = Table(Matrix(np.broadcast_to(0.0, (rows, 30)), np.zeros(30, bool)))
    data = SimpleNamespace(
        table=table, truth=Truth(np.broadcast_to(0.0, rows)), folds=[Fold(range(rows), [])]
    )
    memory = SimpleNamespace(present_room=lambda idle, copies: bytes_free, tell_of_sample=print)
    ladder = Ladder(data, Purse(Deadline(), lambda: left[0], 600, workers=2, folds=1), record, memory)
    settings, given = compose([]), {"booster": [], "mlp": []}
    starts = {"booster": {"learning_rate": 0.1, "early_stopping_rounds": 1}, "mlp": {"duration": 1.0}}
    tuners = [
        Tuner(
            name,
            settings.learners[name],
            [Opening(start, 0, kind=name)],
            dict,
            create_study(settings.search, 0),
        )
        for name, start in starts.items()
    ]

    def fit(tuner):
        usual = Allowance(ladder.purse.limits(10), tuner.ask().params, 10)
        granted = ladder.size(tuner, usual)
        count = granted.most_rows or rows
        seconds = min(count * seconds_a_row / granted.threads, granted.limits.fold_seconds)
        member = Member(
            Candidate("", tuner.name, granted.params, 0, granted.most_rows, granted.threads),
            [SimpleNamespace(epochs_=3)],
        )
        trial = TrialFinished("", tuner.name, granted.params, "complete", seconds, rounds=500)
        record.finalists.append(Finalist(trial, member, np.empty(0), 1 / count, 0, True))
        record.weights[record.finalists[-1]] = net_weight if tuner.name == "mlp" else 1 - net_weight
        tuner.costs.append(seconds)
        given[tuner.name].append((count, granted.threads))
        return seconds

    left[0] -= max(map(fit, tuners)) + 36
    while (first := ladder.next(None, tuners, running=0)) is not None:
        rung = [first, *iter(lambda: ladder.next(None, tuners, running=1), None)]
        record.weights.clear()
        left[0] -= max(map(fit, rung))
    return given, ladder.next("the usual turn", tuners, running=0)


def test_samples_grow_as_far_as_the_measured_cost_and_the_memory_allow():
    (dear, _), (cheap, then) = climb(1e-4), climb(1e-7, bytes_free=1e10)
    sizes = [count for count, _ in dear["booster"]]
    assert sizes[0] < sizes[1] < sizes[2] < 10**7
    assert [count for count, _ in cheap["booster"][1:]] == [10**7] and then == "the usual turn"
    tight, _ = climb(1e-7, bytes_free=3e8)
    assert 150 * tight["booster"][1][0] + 180 * tight["mlp"][1][0] <= 3e8


def test_the_booster_gets_the_worker_of_a_learner_that_earns_no_weight():
    given, _ = climb(1e-4, net_weight=0)
    assert len(given["mlp"]) == 2 and [threads for _, threads in given["booster"][:3]] == [1, 1, 2]
