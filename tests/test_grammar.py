"""Nested learners in YAML: what they flatten to, what they build, and how mistakes in them are named."""

import optuna
import pytest
import yaml
from hydra.types import RunMode
from omegaconf import OmegaConf

from autoens.config.loader import PRIMARY, Loader
from autoens.config.parse import compose, parse, resolve
from autoens.ensemble.building import build
from autoens.errors import ConfigError
from autoens.search.space import (
    check_learners,
    confine,
    distributions,
    from_optuna,
    starting_points,
    to_optuna,
)

DEFAULTS = resolve(Loader().load_configuration(PRIMARY, ["baseline=null"], RunMode.RUN))


def resolved(entry):
    return resolve(OmegaConf.create(DEFAULTS | {"learners": {"x": yaml.safe_load(entry)}}))


def learner(entry):
    settings = parse(resolved(entry))
    check_learners(settings, classify=True)
    return settings.learners["x"]


def built(entry, classify=True):
    flat = learner(entry)
    return build(flat.kind, starting_points(flat)[0], classify, seed=0)


def test_a_bagged_tree_is_fully_grown_and_not_tuned():
    assert not [name for name in distributions(learner("bagging")) if name.startswith("of.")]
    tree = built("{kind: bagging, of: tree}").estimator
    assert (type(tree).__name__, tree.max_depth, tree.min_samples_leaf) == ("DecisionTreeClassifier", None, 1)


def test_a_member_has_its_kinds_values_unless_it_sets_its_own():
    booster = built("{kind: bagging, of: {kind: booster, num_leaves: 5}}").estimator
    alone = starting_points(learner("booster"))[0]
    assert {name: getattr(booster, name) for name in alone} == alone | {"num_leaves": 5}


def test_a_nested_ensemble_has_its_kinds_members():
    assert [name for name, _ in built("{kind: bagging, of: voting}").estimator.estimators] == [
        "booster",
        "linear",
        "forest",
    ]


def test_members_keep_their_order_in_a_list_and_in_a_mapping():
    listed = built("{kind: voting, of: [tree, {kind: linear, l2: 3}, tree]}")
    named = built("{kind: voting, of: {tree: {}, linear: {l2: 3}, gone: null, tree2: tree}}")
    for vote in (listed, named):
        assert [name for name, _ in vote.estimators] == ["tree", "linear", "tree2"]
        assert vote.estimators[1][1].l2 == 3


def test_a_search_at_any_depth_reaches_its_estimator():
    flat = learner("""
        kind: voting
        of:
          bag: {kind: bagging, of: {kind: tree, search: {max_depth: {low: 2, high: 9}}}}
          linear: {}
        search: {of.linear.l2: [0.5, 2], weights: [[1, 2], [2, 1]]}
    """)
    space = distributions(flat)
    assert set(space) == {"of.bag.of.max_depth", "of.linear.l2", "weights"}
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for _ in range(5):
        point = study.ask(space).params
        params = starting_points(flat)[0] | from_optuna(flat, point)
        assert to_optuna(flat, params) == point
        vote = build("voting", params, True, seed=0)
        assert vote.estimators[0][1].estimator.max_depth == point["of.bag.of.max_depth"]
        assert vote.weights in ([1, 2], [2, 1])


def test_each_gives_every_variant_and_no_search():
    flat = learner(
        "{kind: bagging, each: {n_estimators: [3, 5]}, of: {kind: tree, each: {max_depth: [1, 2]}}}"
    )
    variants = {(point["n_estimators"], point["of.max_depth"]) for point in starting_points(flat)}
    assert variants == {(3, 1), (3, 2), (5, 1), (5, 2)}
    assert not distributions(flat)


def test_each_in_a_vote_gives_a_member_for_every_variant():
    vote = built("{kind: voting, of: {net: {kind: mlp, each: {layers: [[8], [8, 8]]}}}}")
    assert {name: list(net.layers) for name, net in vote.estimators} == {"net_1": [8], "net_2": [8, 8]}


def test_layers_end_in_a_meta_learner_or_a_mean():
    one = built("{kind: stacking, of: [tree, knn], layers: [[linear, tree], [linear]]}", classify=False)
    assert (len(one.layers), type(one.final_estimator).__name__) == (1, "LinearRegressor")
    mean = built("{kind: stacking, of: [tree, knn], layers: [[linear, tree], [mean]]}")
    assert ([len(layer) for layer in mean.layers], mean.final_estimator) == ([2], "mean")


def test_the_parameters_of_a_users_estimator_can_be_searched():
    flat = learner("""
        kind: sklearn
        estimator: sklearn.linear_model.LogisticRegression
        params: {max_iter: 7}
        search: {params: {C: [0.5]}}
    """)
    params = starting_points(flat)[0] | from_optuna(flat, {"params.C": 0.5})
    assert build("sklearn", params, True, seed=0).params == {"max_iter": 7, "C": 0.5}


@pytest.mark.parametrize(
    ("entry", "portfolio"),
    [
        ("booster", True),
        ("{kind: booster, num_leaves: 4}", True),
        ("{kind: booster, search: {num_leaves: [4, 8]}}", False),
        ("{kind: booster, start: [{num_leaves: 4}]}", False),
        ("{kind: booster, each: {num_leaves: [4, 8]}}", False),
        ("{kind: bagging, of: {kind: tree, search: {max_depth: [1, 2]}}}", False),
    ],
)
def test_a_resolved_config_means_the_same_when_read_again(entry, portfolio):
    again = resolve(OmegaConf.create(resolved(entry)))
    assert parse(again).learners["x"] == learner(entry)
    assert learner(entry).portfolio is portfolio


def test_the_default_learners_leave_their_settings_to_the_portfolio():
    booster = compose(["learners.booster.num_leaves=4"]).learners["booster"]
    assert booster.portfolio
    assert confine(booster, {"num_leaves": 9, "subsample": 0.5}).items() >= {
        ("num_leaves", 4),
        ("subsample", 0.5),
    }


def nested(depth):
    return "{kind: bagging, n_estimators: 1, of: " * depth + "tree" + "}" * depth


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{kind: bagging, of: tre}", "x.of.kind must be one of .* Did you mean 'tree'"),
        ("{kind: bagging, estimator: tree}", "Unknown setting 'learners.x.estimator'"),
        ("{kind: bagging, sampling: disjiont}", "x.sampling must be .* Did you mean 'disjoint'"),
        ("{kind: bagging, of: [tree, knn]}", "x.of must be one learner"),
        ("{kind: bagging, of: {kind: tree, max_dept: 2}}", "'learners.x.of.max_dept'.* 'max_depth'"),
        ("{kind: bagging, of: {kind: tree, serach: {}}}", "Did you mean 'search'"),
        ("{kind: bagging, of: {kind: tree, share: 2}}", "x.of.share belongs in the outermost"),
        ("{kind: bagging, of: {kind: tree, features: [targte]}}", "learners.x.of.* Did you mean 'target'"),
        ("{kind: bagging, each: {of: [tree, knn]}}", "cannot vary 'of'"),
        ("{kind: voting, of: [{kind: bagging, of: {kind: linear, l2: -1}}]}", "x.of.bagging.of.l2 must be"),
        ("{kind: voting, of: {tree: {search: {max_depth: [2, 0]}}}}", "x.of.tree.max_depth must be"),
        ("{kind: voting, of: {tree: {search: {max_depth: {low: 1, hi: 2}}}}}", "tree.search.max_depth.hi'"),
        ("{kind: voting, of: []}", "x.of must name at least one"),
        ("{kind: voting, of: {a.b: tree}}", "name cannot hold"),
        ("{kind: voting, search: {of.knn.power: [1]}}", "x.of.knn, but there is no such learner"),
        ("{kind: stacking, layers: [[mean], [linear]]}", "layers.0: mean must stand alone"),
        ("{kind: stacking, layers: [[{kind: linear, l3: 1}]]}", "x.layers.0.linear.l3"),
        ("{kind: linear, of: tree}", "Unknown setting 'learners.x.of'"),
        ("{kind: linear, each: {l2: {low: 1, high: 2}}}", "A range belongs in search"),
        ("{kind: linear, search: {l2: 3}}", "x.search.l2 must be a list of values"),
        ("{kind: bagging, n_estimators: 5000, of: {kind: bagging, n_estimators: 5000}}", "25,000,000 models"),
        (f"{{kind: knn, each: {{power: {[*range(40)]}, n_neighbors: {[*range(40)]}}}}}", "1,600 variants"),
        (nested(13), "nested too deeply"),
    ],
)
def test_a_mistake_at_any_depth_is_named_in_one_line(entry, message):
    with pytest.raises(ConfigError, match=message) as caught:
        learner(entry)
    assert "\n" not in str(caught.value)
