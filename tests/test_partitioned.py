"""Partitioned training and prediction, on a real cluster of two worker processes."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.metrics import log_loss, roc_auc_score

from autoens import load
from autoens.cli.main import main
from autoens.config.parse import compose
from autoens.partitioned.choosing import pose_problem
from autoens.partitioned.pieces import ParquetTable
from autoens.partitioned.sizing import count_partitions, fits_in_memory

distributed = pytest.importorskip("distributed")

WORKER_BYTES = 750e6
QUICK = ["learners=booster", "baseline=null", "budget.seconds=null", "budget.trials=1"]
SMALL = ["data.target=y", "executor.partitions=2", "executor.sample_rows=1000"]


@pytest.fixture(scope="module")
def client(kernels):
    options = {"threads_per_worker": 1, "memory_limit": WORKER_BYTES, "dashboard_address": None}
    with distributed.Client(n_workers=2, set_as_default=False, silence_logs=100, **options) as client:
        yield client


@pytest.fixture
def run(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main(["tracking=none", f"executor.address={client.scheduler.address}", *arguments])
        return status, *capsys.readouterr()

    return call


def numbers(rows, seed=0):
    """Sorted by the target, which follows from `a` and `b` with some noise."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)).astype(np.float32), columns=["a", "b", "c"])
    table["y"] = (np.sin(3 * table.a) * table.b + random.normal(0, 0.3, rows) > 0).astype(int)
    return table.sort_values("y", ignore_index=True)


def fit(run, table, *overrides):
    table.to_parquet("table.parquet", row_group_size=2000)
    return run("data.path=table.parquet", "hydra.run.dir=RUN", *QUICK, *SMALL, *overrides)


def test_table_larger_than_any_worker_or_the_client(client, tmp_path):
    table, wide = numbers(1_000_000), np.random.default_rng(1).integers(0, 4, 50_000 + 96).astype(float)
    size, writer = 0, None
    with ExitStack() as stack:
        for start in range(0, len(table), 50_000):
            more = {f"x{at}": wide[at : at + 50_000] for at in range(96)}
            group = pa.table(
                {name: cells.to_numpy() for name, cells in table[start : start + 50_000].items()} | more
            )
            writer = writer or stack.enter_context(
                parquet.ParquetWriter(tmp_path / "big.parquet", group.schema)
            )
            writer.write_table(group)
            size += group.nbytes
    assert size > WORKER_BYTES

    workers, address = set(client.nthreads()), f"executor.address={client.scheduler.address}"
    arguments = ["data.path=big.parquet", "data.target=y", "hydra.run.dir=RUN", "tracking=none", address]
    arguments += [*QUICK, "learners.booster.n_estimators=10", "executor.sample_rows=10000"]
    command, peak = [sys.executable, "-m", "autoens", *arguments], 0
    with psutil.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:  # watched, as the system's own peak starts from that of this process
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        out = process.stdout.read()
    assert "too large to be held whole" in out and "1,000,000 rows in" in out
    assert 0 < peak < size and set(client.nthreads()) == workers
    assert any(name.endswith("_partitioned") for name in load(tmp_path / "RUN/model").weights)


def test_an_ordinary_run_that_beats_its_sample(run):
    table = numbers(20_000).assign(serial=lambda table: table.index + 5000)
    status, out, err = fit(run, table, "metric=log_loss")
    assert (status, err) == (0, "") and "(id): 'serial'" in out
    assert {"report.html", "config.yaml", "importance.csv"} < {file.name for file in Path("RUN").iterdir()}

    oof, model = pd.read_parquet("RUN/oof.parquet"), load("RUN/model")
    held = table.iloc[oof.row]
    assert oof.target.tolist() == held.y.tolist() and 0.35 < oof.target.mean() < 0.65
    assert np.corrcoef(oof.proba_1, model.predict_proba(held)[:, 1])[0, 1] > 0.99
    scores = pd.read_csv("RUN/leaderboard.csv", index_col="candidate").score
    assert scores["booster_1_partitioned"] < scores["booster_1"] - 0.02
    new, (low, high) = numbers(20_000, seed=1), json.loads(Path("RUN/metrics.json").read_text())["interval"]
    assert low < log_loss(new.y, model.predict_proba(new)) < high


def test_too_short_a_budget_leaves_the_samples_model_and_says_so(run):
    status, out, _ = fit(run, numbers(4000), "budget.seconds=0.01")
    assert status == 0 and "from the sample alone" in out and "Raise budget.seconds" in out


def test_each_row_is_held_out_left_out_or_in_one_partition(client, tmp_path):
    from autoens.partitioned.dealing import Dealer, deal
    from autoens.partitioned.sampling import row_numbers

    random, rows = np.random.default_rng(0), 12_000
    table = numbers(rows).assign(
        a=random.permutation(rows) + 0.5,  # names the row
        y=lambda table: np.where(table.index % 50, table.y.map({0: "no", 1: "yes"}), None),
        weight=np.repeat([0.0, 1.0, 3.0], rows // 3),
        owner=random.integers(0, 3000, rows).astype(str),
        remark=[
            f"it was said that {n} or so and {n % 7} of them came" for n in random.integers(0, 10**6, rows)
        ],
    )
    table.loc[rows - 1, "y"] = "rare"
    for number, part in enumerate(np.split(table.index, 3)):
        table.loc[part].to_parquet(tmp_path / f"{number}.parquet")
    overrides = [f"data.path={tmp_path}", "data.weight=weight", "validation.group=owner", *SMALL]
    settings = compose([*overrides, f"executor.address={client.scheduler.address}"])
    with ExitStack() as resources:
        problem, trainer = pose_problem(settings, lambda event: None, resources)
        run = trainer.__self__
        partitions = [
            each.result()
            for each in deal(run.table, 2, problem, Dealer.of(problem, settings), run.cluster).partitions
        ]

    assert problem.target.classes == ("no", "rare", "yes")
    held = table.iloc[row_numbers(problem)[problem.data.validated]]
    expected = table[table.y.notna() & (table.weight > 0) & ~table.owner.isin(held.owner)]
    names = [set(each.matrix.values[:, 0]) for each in partitions]
    assert names[0] | names[1] == set(expected.a) and names[0] & names[1] == {table.a[rows - 1]}
    for each in partitions:
        source = table.set_index("a").loc[each.matrix.values[:, 0]]
        assert problem.target.decode(each.truth.y).tolist() == source.y.tolist()
        assert each.truth.weight == pytest.approx(source.weight / source.weight.mean(), rel=1e-3)
        assert each.matrix.texts[3].tolist() == source.remark.tolist()
        assert len(source) > 0.45 * len(expected) and source.y.value_counts().min() == 1


@pytest.mark.parametrize("role", ["feature", "id"])
def test_no_partition_learns_from_the_held_out_period(run, role):
    days = np.random.default_rng(0).integers(0, 100, 20_000)
    table = numbers(20_000).assign(day=np.datetime64("2024-01-01") + days, news=(days >= 85) * 1.0)
    table["y"] = np.where(table.news, 1 - table.y, table.y)  # which only a look at the future would show
    named = ["data.id=day"] * (role == "id")
    status, out, err = fit(run, table, "validation.time=day", "validation.gap=10", *named)
    assert (status, err) == (0, "") and "expected on later rows" in out and "Refitted" not in out

    oof, scores = pd.read_parquet("RUN/oof.parquet"), pd.read_csv("RUN/leaderboard.csv", index_col=0).score
    assert f"Shuffled {np.sum(days < days[oof.row].min() - 10):,} rows" in out and days[oof.row].min() > 85
    assert scores["booster_1_partitioned"] < 0.5
    assert json.loads(Path("RUN/model/model.json").read_text())["summary"]["rows"] == 20_000


def test_copies_of_held_out_rows_do_not_flatter(run):
    coins = numbers(1500).assign(y=np.random.default_rng(0).integers(0, 2, 1500))
    status, out, _ = fit(run, pd.concat([coins] * 8, ignore_index=True), "learners.booster.n_estimators=60")
    oof = pd.read_parquet("RUN/oof.parquet")
    assert status == 0 and "that copy held-out rows" in out
    assert roc_auc_score(oof.target, oof.proba_1) < 0.62


def test_rows_that_repeat_by_nature_are_no_copies(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 10, (20_000, 5)), columns=list("abcde"))
    status, out, _ = fit(run, table.assign(y=table.a + random.normal(size=len(table))))
    assert status == 0 and "Shuffled" in out and "copy held-out rows" not in out


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("a", "lots", "'a' holds numbers, but has 'lots' on row 7778"),
        ("y", np.inf, "'y' is infinite on row 7778"),
        ("weight", -1.0, "negative, infinite or blank on row 7778"),
    ],
)
def test_a_bad_cell_that_the_sample_lacks_is_named(run, column, value, message):
    table = numbers(10_000).assign(y=lambda table: table.b + table.c, weight=1.0).astype({"a": str})
    table.loc[7778, column] = value
    status, _, err = fit(run, table, "data.weight=weight")
    assert status == 1 and message in err and "In a sample" not in err


@pytest.mark.parametrize(
    "setting",
    [
        "validation.column=a",
        "validation.folds=3",
        "validation.holdout=0.1",
        "collapse=true",
        "executor.partitions=99",
    ],
)
def test_what_cannot_be_honoured_is_refused(run, setting):
    numbers(2000).to_parquet("table.parquet")
    status, _, err = run("data.path=table.parquet", *SMALL, setting)
    assert status == 1 and setting.partition("=")[0] in err


def test_a_hive_folder_is_scored_in_order(run, make_table):
    X, y = make_table(rows=1200)
    table = X.assign(outcome=y, customer=[f"{row:05}" for row in X.index]).sort_values(
        "plan", ignore_index=True
    )
    for at, (plan, rows) in enumerate(table.groupby("plan")):
        Path(f"table/plan={plan}").mkdir(parents=True)
        for number, half in zip((2, 10), (rows[:100], rows[100:]), strict=True):
            half = half.drop(columns="plan").astype({"age": float if at else int})
            half[half.columns[:: (-1) ** at]].to_parquet(f"table/plan={plan}/part.{number}.parquet")
    status, out, _ = run(
        "data.path=table", "data.target=outcome", "data.id=customer", "hydra.run.dir=RUN", *QUICK
    )
    assert status == 0 and "partition" not in out and "category: 'plan'" in out  # it fits in memory

    scoring = ["model=RUN/model", "data.path=table"]
    assert run("command=predict", *scoring, "output=scored.parquet")[0] == 0
    expected = load("RUN/model").predict_frame(table)
    pd.testing.assert_frame_equal(pd.read_parquet("scored.parquet"), expected)
    status, _, err = run("command=evaluate", *scoring, "output=scores.json")
    assert status == 0 and "trained on many of these rows" in err
    assert json.loads(Path("scores.json").read_text())["estimate"] == pytest.approx(
        roc_auc_score(table.outcome, expected.proba_yes)
    )

    table.astype({"spend": object}).mask(table == table.spend[0], "gone").to_csv("table.csv", index=False)
    status, out, _ = run("command=evaluate", "model=RUN/model", "data.path=table.csv", "data.missing=[gone]")
    assert status == 0 and "Scored on this machine" in out

    assert "part of the folder" in run("command=predict", *scoring, "output=table/scored.parquet")[2]
    table.drop(columns=["plan", "noise"]).to_parquet("table/plan=pro/late.parquet")
    assert "late.parquet has 'noise'" in run("command=predict", *scoring, "output=scored.csv")[2]


def test_sizes_follow_the_memory_at_hand():
    settings = compose(["executor=dask", "budget.memory=100GB"])
    piece = type("Piece", (), {"rows": range(10**7), "names": tuple("abc")})
    table = ParquetTable(Path(), [piece], bytes=10**9)
    assert fits_in_memory(table, settings, [(8e9, 1)]) and not fits_in_memory(
        table, settings, [(8e9, 1), (2e9, 1)]
    )
    assert not fits_in_memory(table, compose(["executor=dask", "budget.memory=2GB"]), [(8e9, 1)])
    clusters = [(4e9, 1)] * 2, [(1e9, 1)] * 2, [(4e9, 1)] * 256
    counts = [count_partitions(10**7, 100, 300_000, workers) for workers in clusters]
    assert counts == [2, 16, 33]


def test_a_killed_worker_changes_nothing(run, client, monkeypatch):
    from autoens.partitioned.fitting import PartitionFitter

    table, extend = numbers(6000), PartitionFitter.extend
    assert fit(run, table)[0] == 0
    Path("RUN").rename("CALM")

    def kill_then_extend(fitter, *arguments):
        (holder,) = fitter.cluster.client.who_has(fitter.partitions[:1])[fitter.partitions[0].key]
        psutil.Process(client.run(os.getpid)[holder]).kill()
        extend(fitter, *arguments)

    monkeypatch.setattr(PartitionFitter, "extend", kill_then_extend)
    status, out, _ = fit(run, table)
    assert status == 0 and "learned from only" not in out
    assert np.array_equal(load("RUN/model").predict_proba(table), load("CALM/model").predict_proba(table))


def test_a_learner_that_suits_only_amounts_is_taken(run):
    table = numbers(2000).assign(y=lambda table: np.exp(table.a))
    assert fit(run, table, "learners.booster.objective=poisson")[0] == 0


@pytest.mark.parametrize("count", [1, 3])
def test_the_partitions_are_as_many_as_asked(run, count):
    assert fit(run, numbers(3000), f"executor.partitions={count}")[0] == 0
    (member,) = (each for each in load("RUN/model").members if each.candidate.name.endswith("_partitioned"))
    assert len(member.estimators) == count


def test_an_entity_that_the_sample_takes_for_an_id_does_not_flatter(run):
    coins = numbers(6000).assign(y=np.random.default_rng(0).integers(0, 2, 6000))
    visits = pd.concat([coins.assign(patient=[f"P{at}" for at in coins.index])] * 3, ignore_index=True)
    status, out, _ = fit(
        run, visits.assign(c=np.random.default_rng(1).normal(size=18_000)), "executor.sample_rows=700"
    )
    assert status == 0 and "of an unseen 'patient'" in out and "of held-out groups" in out


def test_a_counter_that_is_the_time_is_learned_from(run):
    table = numbers(3000).sample(frac=1, random_state=0).assign(step=range(3000))
    assert fit(run, table, "validation.time=step")[0] == 0
    assert "step" in [column.name for column in load("RUN/model").schema.features]
