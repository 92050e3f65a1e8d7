from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from autoens.config.files import CONF, read_built_in
from autoens.config.loader import GROUPS
from autoens.config.overrides import quote_text
from autoens.config.parameters import PARAMETERS
from autoens.config.parse import compose
from autoens.ensemble.building import _parameter_names
from autoens.errors import ConfigError
from autoens.learners import LEARNERS
from autoens.search import check_learners
from autoens.search.space import starting_points

OPTIONS = [
    f"{group}={file.stem}" for group in sorted(GROUPS) for file in sorted((CONF / group).glob("*.yaml"))
]
MINE = """# @package _global_
defaults: [tabular, _self_]
data: {path: churn.csv, target: churned}
learners:
  deep: {kind: booster, search: {num_leaves: {low: 64, high: 256, log: true}}}
ensemble: {kind: stack, l2: 3}
"""


@pytest.fixture
def with_experiment(tmp_path):
    def composed(text, *overrides, name="mine"):
        (tmp_path / "experiment").mkdir(exist_ok=True)
        (tmp_path / "experiment" / f"{name}.yaml").write_text(text)
        return compose([f"experiment={name}", *overrides], tmp_path)

    return composed


@pytest.mark.parametrize("option", OPTIONS)
def test_every_option_builds(option):
    check_learners(compose([option]))


@pytest.mark.parametrize("kind", sorted(set(LEARNERS) - {"sklearn", "pretrained"}))
def test_every_kinds_own_search_space_is_sound(kind):
    composed = compose([f"learners.x={kind}"])
    check_learners(replace(composed, learners={"x": replace(composed.learners["x"], portfolio=False)}))


@pytest.mark.parametrize("kind", sorted(PARAMETERS))
def test_the_listed_parameters_are_those_of_the_learner(kind):
    assert PARAMETERS[kind] == _parameter_names(kind), "update autoens/config/parameters.py"


def test_built_in_files_read_as_omegaconf_reads_them():
    for file in CONF.rglob("*.yaml"):
        assert read_built_in(file) == OmegaConf.to_container(OmegaConf.load(file)), file


def test_every_learner_has_a_file():
    assert {file.stem for file in (CONF / "learners" / "kind").iterdir()} == set(LEARNERS)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("ensemble=stak", "Did you mean 'stack'"),
        ("ensembel=stack", "Did you mean 'ensemble'"),
        ("budget.secnds=3", "Did you mean 'seconds'"),
        ("seconds=3", "Did you mean 'budget.seconds'"),
        ("+typo=3", "Unknown setting 'typo'"),
        ("ensemble.l2=3", "Unknown setting 'ensemble.l2'"),
        ("task=binari", "Did you mean 'binary'"),
        ("budget.seconds=-1", "budget.seconds should be greater than 0, got -1"),
        ("budget.seconds=nan", "finite"),
        ("budget.seconds=null", "cannot both be null"),
        ("validation.folds=1", "validation.folds"),
        ("n_jobs=0", "n_jobs"),
        ("seed=1,2", "Add -m"),
        ("seed", "Write key=value"),
        ("seed=${nothing}", "'nothing' not found"),
        ("data.target=[a,b]", r"one column, got \['a', 'b'\]"),
        ("learners.x.kind=boster", "Did you mean 'booster'"),
        ("learners.booster.num_leafs=8", "Did you mean 'num_leaves'"),
        ("learners.booster.num_leaves=-8", "num_leaves"),
        ("learners.booster.search.num_leaves.hi=8", "Did you mean 'high'"),
        ("learners.booster.search.num_leaves.high=1", "rising order"),
        ("learners.lightgbm.search.subsample={low:0.5,high:2}", "subsample"),
        ("learners.knn.power=[1]", "learners.knn.power must be a float"),
        ("baseline.learning_rate=fast", "learning_rate"),
    ],
)
def test_a_mistake_is_named_in_one_line(override, message):
    with pytest.raises(ConfigError, match=message) as caught:
        check_learners(compose([override]))
    assert "\n" not in str(caught.value)


def test_an_experiment_replaces_the_learners_and_the_ensemble(with_experiment):
    mine = with_experiment(MINE)
    assert list(mine.learners) == ["deep"]
    assert list(mine.learners["deep"].ranges) == ["num_leaves"]
    assert (mine.ensemble.kind, mine.ensemble.l2) == ("stack", 3)
    assert (mine.data.path, mine.data.target) == ("churn.csv", "churned")


def test_a_group_on_the_command_line_beats_the_experiment_whole(with_experiment):
    assert with_experiment(MINE, "ensemble=blend").ensemble == compose().ensemble
    assert with_experiment(MINE, "ensemble=stack").ensemble == compose(["ensemble=stack"]).ensemble
    assert with_experiment(MINE, "learners=default").learners == compose().learners


def test_a_value_on_the_command_line_amends_the_experiment(with_experiment):
    deep = with_experiment(MINE, "learners.deep.max_depth=3").learners["deep"]
    assert deep == replace(with_experiment(MINE).learners["deep"], fixed=deep.fixed)
    assert deep.fixed["max_depth"] == 3


def test_the_command_line_reaches_into_shorthands(with_experiment):
    text = "# @package _global_\nlearners: [knn, {kind: voting, of: [linear, {kind: bagging, of: forest}]}]"
    learners = with_experiment(
        text, "learners.knn=null", "learners.voting.of.bagging.of.max_depth=3"
    ).learners
    assert list(learners) == ["voting"]
    assert learners["voting"].fixed.items() >= {
        ("of.bagging.of.kind", "forest"),
        ("of.bagging.of.max_depth", 3),
    }


def test_a_member_can_be_another_learner_by_interpolation(with_experiment):
    text = (
        "# @package _global_\nlearners: {a: {kind: linear, l2: 3}, b: {kind: bagging, of: '${learners.a}'}}"
    )
    assert with_experiment(text, "learners.a.l2=4").learners["b"].fixed["of.l2"] == 4


def test_an_experiment_that_hydra_would_ignore_is_refused(with_experiment):
    with pytest.raises(ConfigError, match="@package _global_"):
        with_experiment("seed: 3")
    with pytest.raises(ConfigError, match="name of a built-in"):
        with_experiment("# @package _global_\nseed: 3", name="regression")
    with pytest.raises(ConfigError, match="Invalid YAML"):
        with_experiment("# @package _global_\nseed: [3")


def test_learners_that_are_typed_in_full_replace_the_others(with_experiment):
    typed = "learners={mine:{kind:tree}}", "learners.mine.max_depth=3"
    for composed in (compose(typed), with_experiment(MINE, *typed)):
        assert list(composed.learners) == ["mine"] and composed.learners["mine"].fixed == {"max_depth": 3}


def test_open_mappings_need_no_plus():
    composed = compose(["data.types.zip=category", "learners.near.kind=knn", "learners.knn=null"])
    assert composed.data.types == {"zip": "category"}
    assert "near" in composed.learners and "knn" not in composed.learners


def test_a_fixed_parameter_leaves_the_search_and_a_searched_one_is_not_fixed():
    overrides = ["learners.booster.num_leaves=5", "learners.booster.search.n_estimators={low:5,high:9}"]
    booster = compose(overrides).learners["booster"]
    assert {point["num_leaves"] for point in starting_points(booster)} == {5}
    assert "num_leaves" not in booster.ranges
    assert "n_estimators" in booster.ranges and "n_estimators" not in booster.fixed


def test_starts_lie_in_the_search_space(with_experiment):
    assert [point["num_leaves"] for point in starting_points(with_experiment(MINE).learners["deep"])] == [64]


@pytest.mark.parametrize(
    "text", ["1.10", "true", "a (1), b=c #2.csv", "größe", "it's", "${x}", r"C:\a\${b}\\"]
)
def test_text_stays_as_typed(text):
    data = compose([f"data.path={text}", f"data.target={text}", f"data.drop={text}"]).data
    assert (data.path, data.target, data.drop) == (text, text, (text,))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.text("aé ,=#(){}[]$\\'\":*.1", min_size=1, max_size=8))
def test_any_path_stays_as_typed(text):
    assert compose([f"data.path=x{text}"]).data.path == f"x{text}"


def test_lists_of_names_stay_as_typed():
    assert compose(["data.drop=[007, é x,x[0],'a,b']"]).data.drop == ("007", "é x", "x[0]", "a,b")


def test_a_runs_folder_may_begin_with_a_tilde():
    assert quote_text("hydra.run.dir=~/run") == quote_text(f"hydra.run.dir={Path.home()}/run")


def test_commas_still_sweep():
    assert quote_text("data.path=a b.csv,é.csv", sweep=True) == "data.path='a b.csv','é.csv'"
    assert quote_text("data.drop=[x[0],x[1]],[]", sweep=True) == "data.drop=['x[0]','x[1]'],[]"


def test_kinds_can_be_named_on_the_command_line():
    assert list(compose(["learners=[linear, forest]"]).learners) == ["linear", "forest"]
    assert [each.kind for each in compose(["learners=linear"]).learners.values()] == ["linear"]


def test_an_experiment_file_may_have_a_byte_order_mark_but_must_be_utf8(tmp_path):
    (tmp_path / "experiment").mkdir()
    text = "# @package _global_\ndata: {target: kündigt}\n"
    (tmp_path / "experiment/marked.yaml").write_text(text, "utf-8-sig")
    (tmp_path / "experiment/old.yaml").write_text(text, "cp1252")
    assert compose(["experiment=marked"], tmp_path).data.target == "kündigt"
    with pytest.raises(ConfigError, match=r"old\.yaml is not text in UTF-8"):
        compose(["experiment=old"], tmp_path)


@pytest.mark.parametrize(
    ("slip", "hint"),
    [("predict", "command=predict"), ("target=kündigt", "'data.target'"), ("experiment=mine", "-cd DIR")],
)
def test_a_common_slip_gets_its_remedy(slip, hint):
    with pytest.raises(ConfigError, match=hint):
        compose([slip])
