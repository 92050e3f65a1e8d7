"""The report's figures against scikit-learn's, and its page in a real browser."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.metrics import confusion_matrix, precision_recall_curve

from autoens.automl.alternatives import Alternative
from autoens.data import Column
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.metrics import Estimate
from autoens.report.behaviour import chart_behaviour
from autoens.report.charts import Axis
from autoens.report.judged import Judged
from autoens.report.page import write_report
from autoens.report.segments import Split, weakest_segments
from autoens.report.wording import percent

MARKUP = '<img src=x.png onerror="document.title=1"></title><b>{{ 7 * 7 }}'

# The text of whatever sticks out of the window, or is too small to read.
FLAWS = """() => [...document.querySelectorAll('body *:not(path)')].filter(element => {
    const box = element.getBoundingClientRect(), size = parseFloat(getComputedStyle(element).fontSize);
    return box.width && element.textContent.trim() && (box.left < 0 || box.right > innerWidth || size < 12);
}).map(element => element.textContent.slice(0, 60))"""


@pytest.fixture(scope="module")
def page():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture
def show(page, tmp_path):
    """Opens a run's report, and checks what must hold for any."""

    def show(outcome):
        assert write_report(outcome, tmp_path, Deadline()) == []
        address, requests = (tmp_path / "report.html").as_uri(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for width in (380, 700, 1400):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(FLAWS) == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert requests == [address] and page.locator("script, img, a, iframe").count() == 0
        assert "nan" not in page.inner_text("body").split()
        return page

    return show


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_page_has_every_part(show, outcomes, task, tmp_path):
    outcome = outcomes[task]
    page = show(outcome)
    assert "plain LightGBM" in page.inner_text(".headline")
    assert float(page.locator(".big").first.inner_text()) == pytest.approx(
        outcome.scores.estimate.value, 1e-3
    )
    plots = {"Residuals"} if task == "regression" else {"Precision and recall", "Calibration", "Confusion"}
    assert plots | {"The ensemble", "Score against time"} <= set(page.locator("h3").all_inner_texts())
    assert set(page.locator(".flow bdi").all_inner_texts()) == set(outcome.model.weights)
    assert page.locator("#leaderboard tr").count() == 1 + len(outcome.record.trials)
    assert "held-out rows" in page.inner_text("#drivers")
    importance = pd.read_csv(tmp_path / "importance.csv", index_col="column")
    assert importance.index[-1] == "noise" and importance.low.noise < 0 < importance.low.age
    if task != "regression":
        expected = confusion_matrix(
            outcome.problem.data.validated_truth.y, outcome.model.decide(outcome.predictions)
        )
        assert list(map(int, page.locator(".matrix td b").all_inner_texts())) == expected.ravel().tolist()


def test_markup_in_long_names_stays_text(show, run, make_table):
    X, y = make_table()
    X = X.rename(columns={"age": MARKUP, "spend": "W" * 300, "noise": "a\u202eb"})
    labels = y.map({"yes": MARKUP, "no": "N" * 300}).rename(MARKUP)
    page = show(run(X.assign(plan=X.plan + MARKUP), labels, "baseline=null"))
    assert page.title().startswith("Predicting <img src=x.png")
    assert page.inner_text("#drivers").count("<img src=x.png") >= 2 and "\u202e" not in page.content()


def test_the_audit_a_second_estimate_and_a_stack_of_layers(show, run, make_table):
    X, y = make_table("regression")
    X["day"] = pd.date_range("2024-01-01", periods=len(X))
    outcome = run(
        X, y + np.arange(len(X)), "baseline=null", "ensemble=stack", "ensemble.layers=[[linear,tree],[mean]]"
    )
    later = Alternative("rows of a later 'day'", "validation.time='day'", Estimate(50, 40, 60), 5)
    page = show(replace(outcome, scores=replace(outcome.scores, others=(later,))))
    assert outcome.problem.findings[0].text in page.inner_text("#audit")
    assert later.setting in page.inner_text("#verdict") and "linear, tree" in page.inner_text(".flow")


def test_a_hundred_classes_and_a_thousand_columns(show, run, outcomes, tmp_path):
    rng, quick = np.random.default_rng(0), ["budget.trials=1", "baseline=null", "validation.folds=2"]
    quick.append("learners=booster")
    y = np.arange(600) % 100
    X = pd.DataFrame({"signal": y + rng.normal(size=600), "noise": rng.normal(size=600)})
    assert "All 100 classes" in show(run(X, pd.Series(y).map("class {}".format), *quick)).inner_text(
        "#confusion"
    )
    X = pd.DataFrame(rng.normal(size=(80, 1000))).add_prefix("x")
    page = show(run(X, X.x777 + X.x5 / 2 + rng.normal(size=80) / 2, *quick))
    assert page.locator("#drivers > .ranking bdi").all_inner_texts()[0] == "x777"
    assert len(pd.read_csv(tmp_path / "importance.csv")) == 1000


def test_the_page_follows_a_dark_screen_but_prints_light(show, outcomes):
    page, colours = show(outcomes["binary"]), []
    for media, scheme in (("screen", "dark"), ("print", "dark"), ("screen", "light")):
        page.emulate_media(media=media, color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours[0] != colours[1] == colours[2] == "rgb(255, 255, 255)"


def test_no_time_and_broken_parts_cost_only_themselves(outcomes, tmp_path):
    outcome = outcomes["regression"]
    assert write_report(outcome, tmp_path, Deadline(0)) == []
    assert all((tmp_path / name).exists() for name in ("report.html", "importance.csv"))
    (tmp_path / "importance.csv").unlink()
    (tmp_path / "importance.csv").mkdir()
    (failure,) = write_report(outcome, tmp_path, Deadline(0))
    assert "importance" in failure and "Importance was not measured" in (tmp_path / "report.html").read_text()
    assert "page" in write_report(replace(outcome, scores=None), tmp_path, Deadline(0))[-1]


def test_a_memorised_column_gets_no_credit(run, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "y"])
    neighbour = "learners=booster", "~learners.booster", "+learners.near={kind:knn,n_neighbors:1}"
    repeated = "budget.trials=1", "baseline=null", "validation.repeats=2", "collapse=true"
    assert write_report(run(X[["a", "b"]], X.y, *neighbour, *repeated), tmp_path, Deadline()) == []
    table = pd.read_csv(tmp_path / "importance.csv")
    assert (table.effect > 0.3).all() and (table.low < 0.2).all() and (table.rows <= len(X)).all()


def test_the_curve_is_scikit_learns(outcomes):
    judged = Judged.of(outcomes["binary"])
    weight = np.random.default_rng(0).random(len(judged.rows))
    judged = replace(judged, truth=Truth(judged.truth.y, weight), predictions=judged.predictions.round(2))
    curve = chart_behaviour(judged)[0].marks[1]
    precision, recall, _ = precision_recall_curve(
        judged.truth.y, judged.predictions[:, 1], sample_weight=weight
    )
    distances = np.hypot(curve.x[1:, None] - recall, curve.y[1:, None] - precision)
    assert len(distances) > 20 and distances.min(axis=1).max() < 1e-9


def test_a_weak_segment_is_found_and_chance_is_not(outcomes):
    rng = np.random.default_rng(0)
    values, errors = rng.integers(0, 5, (20, 3000)).astype(float), rng.normal(size=3000)
    values[3, :200] = np.nan
    splits = [Split.of(Column(f"x{at}", "number"), column) for at, column in enumerate(values)]
    judged = Judged(outcomes["regression"].model, np.arange(3000), Truth(np.zeros(3000)), errors)
    assert weakest_segments(judged, splits) == []
    (found,) = weakest_segments(
        replace(judged, predictions=errors * np.where(np.isnan(values[3]), 3, 1)), splits
    )
    assert (found.column, found.label) == ("x3", "blank")
    assert found.error == pytest.approx(3 * np.abs(errors[:200]).mean())


def test_an_axis_of_any_scale_holds_its_values_and_tells_its_ticks_apart():
    rng = np.random.default_rng(0)
    for _ in range(300):
        values = rng.normal(rng.choice([0, 3, 1e4]), rng.choice([0, 1]), 3) * 10.0 ** rng.integers(-12, 18)
        axis = Axis.around("", values)
        slack = 1e-5 * (axis.high - axis.low)
        assert axis.low - slack <= values.min() and values.max() <= axis.high + slack
        assert len({label for _, label in axis.ticks}) == len(axis.ticks) >= 2


def test_a_share_near_none_or_all_is_not_rounded_to_it():
    shares = [0, 0.0004, 0.034, 0.5, 0.9996, 1, 12.5]
    assert list(map(percent, shares)) == ["0%", "0.04%", "3.4%", "50%", "99.96%", "100%", "1,250%"]
