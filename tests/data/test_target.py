"""The task, the classes and the labels' way there and back."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from autoens.data import Schema, Target, read_raw
from autoens.errors import DataError, ModelError


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([0.5, 7.5], "binary"),
        (["a", "b", "c"], "multiclass"),
        ([0, 1, 2] * 9, "multiclass"),
        ([1, 2, 10] * 9, "multiclass"),
        (list(range(26)) * 9, "multiclass"),
        ([3, 4, 5, 6, 7, 8] * 9, "regression"),
        (pd.Series([0, 1, 2] * 9, name="claim_count"), "regression"),
        ([1, 2, 3, 4], "regression"),
        ([0.5, 1.5, 2.5] * 9, "regression"),
        (["$1.50", "$2.75", "$9"], "regression"),
    ],
)
def test_the_default_task(values, task):
    assert Target.infer(values).task == task


@pytest.mark.parametrize("task", ["auto", "classification"])
@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["c", "a", "b"], ("a", "b", "c")),
        (["1", "10", "2"], ("1", "10", "2")),
        ([1, 10, 2], (1, 2, 10)),
        ([2.0, 1.0], (1.0, 2.0)),
        ([True, False], (False, True)),
        ([" >50K", " <=50K"], (" <=50K", " >50K")),
        (pd.Categorical([3, 1, 2]), (1, 2, 3)),
    ],
)
def test_classes_are_sorted_and_keep_their_type(labels, classes, task):
    values = pd.Series(labels).repeat(5)
    target = Target.from_json(json.loads(json.dumps(Target.infer(values, task).to_json())))
    assert repr(target.classes) == repr(classes)
    assert target.decode(target.encode(values)).tolist() == values.tolist()


def test_spellings_are_merged_and_blanks_are_counted():
    values = ["Yes", "Yes", "yes ", "No", None, " "]
    target = Target.infer(values)
    assert target.classes == ("No", "Yes")
    assert_array_equal(target.encode(values), [1, 1, 1, 0, np.nan, np.nan])
    assert "'yes' as 'Yes'" in target.notes[0]
    assert target.notes[1] == "Left out 2 rows with a blank target: rows 4, 5."


def test_ways_to_say_yes_are_one_class():
    assert Target.infer(["Yes", "Yes", "Y", "true", "No", "No", "0"]).classes == ("No", "Yes")


def test_a_file_target_is_spelled_as_the_rest_of_its_file(saved):
    frame = read_raw(saved("x;litres;kind\n1,5;25.461;1\n2,5;8.972;0\n3,5;9.001;1\n")).frame
    schema = Schema.infer(frame, aside=["litres", "kind"])
    litres = Target.infer(frame["litres"], column=schema["litres"])
    assert litres.encode(frame["litres"]).tolist() == [25461, 8972, 9001]
    assert repr(Target.infer(frame["kind"], column=schema["kind"]).classes) == "(0, 1)"


@pytest.mark.parametrize(
    ("values", "named", "positive"),
    [
        ([1, 1, 0], None, 1),
        (["Yes", "Yes", "No"], None, "Yes"),
        (["churn", "stay", "stay"], None, "churn"),
        (["churn", "stay", "stay"], "Stay", "stay"),
        (["yes", "no"], False, "no"),
        ([1, 2], "2", 2),
    ],
)
def test_the_positive_class(values, named, positive):
    target = Target.infer(values, positive=named)
    assert target.classes[target.positive] == positive


def test_labels_in_another_spelling_are_the_same_and_new_ones_are_refused():
    target = Target.infer([0, 1, 1])
    assert target.encode(["1.0", "false", "Yes"]).tolist() == [1, 0, 1]
    with pytest.raises(DataError, match="has '2' on row 1, but its classes are '0', '1'"):
        target.encode([1, 2])


def test_a_sentinel_is_named_and_can_be_declared():
    frame = pd.DataFrame({"x": 1, "heat": [*np.linspace(-5, 30, 50), -200, -200, -200]})
    assert "data.missing=[-200]" in Target.infer(frame["heat"]).notes[0]
    target = Target.infer(frame["heat"], column=Schema.infer(frame, missing=[-200])["heat"])
    assert target.notes == ("Left out 3 rows with a blank target: rows 50, 51, 52.",)
    assert Target.infer([0] * 30 + list(range(1000, 1020))).notes == ()


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a", "A "], {}, "only one class, 'a'"),
        ([None, None], {}, "no values"),
        (pd.Series([1, np.inf, 2.5], name="y"), {}, "'y' is infinite on row 1"),
        (["a", "b", "c"], {"task": "binary"}, "needs two classes"),
        (["a", "b", "c"], {"task": "regression"}, "must hold numbers"),
        ([0.1, 0.2, 0.3], {"task": "classification"}, "continuous"),
        (["stay", "churn"], {"positive": "chrun"}, "Did you mean 'churn'"),
        (["a", "b", "c"], {"positive": "a"}, "not binary"),
        (list(range(1001)), {"task": "multiclass"}, "limit of 1,000 classes"),
        ([f"C{row}" for row in range(50)], {}, "holds id values"),
        (pd.DataFrame({"a": [0, 1], "b": [1, 0]}), {}, "one column, not several: 'a', 'b'"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused(values, options, message):
    with pytest.raises(DataError, match=message):
        Target.infer(values, **options)


def test_true_and_false_in_a_file_are_booleans():
    frame = pd.DataFrame({"x": 1, "y": ["True", "False", "False"]})
    target = Target.infer(frame["y"], column=Schema.infer(frame)["y"])
    assert (target.classes, target.encode(frame["y"]).tolist()) == ((False, True), [1, 0, 0])
    assert Target.infer(frame["y"]).classes == ("False", "True")


def test_a_log_metric_refuses_low_amounts():
    values = pd.Series([0.5, -2, 7], name="y")
    with pytest.raises(DataError, match="rmsle needs a target of at least 0, but 'y' is less on row 1"):
        Target.infer(values).require_at_least(values, 0, "metric=rmsle")


@pytest.mark.parametrize("damage", [{"positive": 2}, {"classes": [0]}, {"task": "regression"}, {"notes": 1}])
def test_a_damaged_target_is_refused(damage):
    with pytest.raises(ModelError, match="damaged"):
        Target.from_json(Target.infer([0, 1]).to_json() | damage)
