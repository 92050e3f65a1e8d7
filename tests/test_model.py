import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from autoens import AutoEnsembleClassifier, AutoEnsembleRegressor, load, save
from autoens.booster import Binner, BoosterRegressor, RandomForestRegressor
from autoens.errors import AutoensError, ModelError
from autoens.model.squeezing import expand, squeeze

LEARNERS = ["learners=booster", "learners.linear={}", "learners.knn={}", "baseline=null"]


@pytest.fixture(scope="module")
def original(make_table, tmp_path_factory):
    """A stack so strongly pulled to an even mean that every kind of learner is a member."""
    X, y = make_table("multiclass")
    overrides = ["ensemble=stack", "ensemble.l2=1e5", *LEARNERS]
    estimator = AutoEnsembleClassifier(None, trials=3, overrides=overrides).fit(X, y)
    assert {member.candidate.kind for member in estimator.model_.members} == {"booster", "linear", "knn"}
    save(estimator, folder := tmp_path_factory.mktemp("saved") / "model")
    return estimator, X, folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original[2], tmp_path / "moved")


def part(manifest, kind):
    return next(entry["state"] for entry in manifest["objects"] if entry["type"] == kind)


def edit(folder, change):
    state = json.loads((folder / "model.json").read_text())
    change(state)
    (folder / "model.json").write_text(json.dumps(state))


def test_a_moved_model_predicts_the_same_and_needs_no_disk(original, folder):
    estimator, X, _ = original
    model = load(folder)
    shutil.rmtree(folder)
    np.testing.assert_array_equal(model.predict_proba(X), estimator.predict_proba(X))
    assert model.predict(X).tolist() == estimator.predict(X).tolist()
    assert model.predict_proba(X[:0]).shape == (0, 3)


def test_a_blend_stores_no_member_without_weight(make_table, tmp_path):
    X, y = make_table("regression")
    estimator = AutoEnsembleRegressor(None, trials=8, overrides=LEARNERS).fit(X, y)
    save(estimator, tmp_path / "model")
    model = load(tmp_path / "model")
    assert min(model.weights.values()) > 0 and len(model.members) < 8
    np.testing.assert_array_equal(model.predict(X), estimator.predict(X))
    with pytest.raises(AutoensError, match="needs classes"):
        model.predict_proba(X)


def test_predicting_imports_nothing_that_only_training_needs(folder):
    code = """if True:
        import sys, autoens
        assert "numpy" not in sys.modules
        autoens.load(sys.argv[1]).predict([{"age": 30, "spend": 0.1, "plan": "pro", "noise": None}])
        print(*{"hydra", "omegaconf", "optuna", "mlflow"}.intersection(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code, folder], text=True).strip() == ""


def test_a_model_never_overwrites_and_never_leaves_half(original, folder, monkeypatch):
    with pytest.raises(ModelError, match="already exists"):
        save(original[0], folder)

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(original[0], folder.parent / "other")
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(("version", "remedy"), [(1, "Train it again"), (99, "Upgrade")])
def test_another_format_and_a_wrong_folder_are_named(folder, version, remedy):
    edit(folder, lambda state: state.update(format=version))
    with pytest.raises(ModelError, match=f"format {version},.*{remedy}"):
        load(folder)
    folder.rename(folder.with_name("model"))
    with pytest.raises(ModelError, match=r"not a model folder.*Did you mean"):
        load(folder.parent)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: part(manifest, "Model").pop("schema"),
        lambda manifest: part(manifest, "Model")["members"].pop(),
        lambda manifest: part(manifest, "Model")["target"]["classes"].pop(),
        lambda manifest: part(manifest, "Stack").update(weights={"$array": "none"}),
        lambda manifest: part(manifest, "Rule").update(threshold="high"),
        lambda manifest: manifest["arrays"].update(f8=["<f8", 7]),
        lambda manifest: manifest["arrays"].update(f8=["<f8", 2**50]),
        lambda manifest: manifest["arrays"]["f8"].__setitem__(0, "O"),
    ],
)
def test_a_damaged_manifest_is_refused(folder, change):
    edit(folder, change)
    with pytest.raises(ModelError, match="damaged"):
        load(folder)


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
@pytest.mark.parametrize("part", [0, 0.5])
def test_a_truncated_file_is_refused(folder, name, part):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(len(content) * part)])
    with pytest.raises(ModelError, match="damaged"):
        load(folder)


def test_code_that_reads_the_stored_numbers_otherwise_is_noticed(folder, monkeypatch):
    usual = Binner.transform
    monkeypatch.setattr(Binner, "transform", lambda self, X: usual(self, X + 1))
    with pytest.raises(ModelError, match=r"booster_1 does not predict as it did"):
        load(folder)


def test_a_pickled_array_is_refused_unread(folder):
    with np.load(folder / "arrays.npz") as stored:
        names = list(stored)
    np.savez(folder / "arrays.npz", **dict.fromkeys(names, np.array([{}], dtype=object)))
    with pytest.raises(ModelError, match="allow_pickle"):
        load(folder)


def test_the_manifest_begins_with_a_summary(original, folder):
    text = (folder / "model.json").read_text()
    summary = json.loads(text)["summary"]
    assert text.index('"holds_rows"') < text.index('"root"')
    assert (summary["task"], summary["target"], summary["metric"]) == ("multiclass", "outcome", "log_loss")
    assert summary["estimate"] == original[0].scores_.estimate.value
    assert {each["name"]: each["weight"] for each in summary["members"]} == original[0].model_.weights
    assert [each["kind"] for each in summary["members"] if each["holds_rows"]] == ["knn"]


def test_rows_that_only_a_layer_holds_are_declared(make_table):
    layered = ["learners=booster", "baseline=null", "ensemble=stack", "ensemble.layers=[[knn]]"]
    fitted = AutoEnsembleRegressor(None, trials=1, overrides=layered).fit(*make_table("regression"))
    summary = fitted.model_.summary()
    assert "holds training rows" in " ".join(fitted.notes_)
    assert summary["holds_rows"] and not any(member["holds_rows"] for member in summary["members"])
    assert [(each["kind"], each["holds_rows"]) for (each,) in summary["layers"]] == [("knn", True)]


@pytest.mark.parametrize("make", [BoosterRegressor, RandomForestRegressor])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (1, 1e9)])
def test_slimmed_trees_predict_alike_in_far_fewer_bytes(make, unit, offset, tmp_path):
    X = np.random.default_rng(0).normal(size=(1000, 3))
    y = offset + unit * np.exp(X.sum(axis=1))
    save(full := make(n_estimators=30, random_state=0).fit(X, y), tmp_path / "full")
    save(full.slimmed(), tmp_path / "slim")
    slim = load(tmp_path / "slim")
    assert np.abs(slim.predict(X) - full.predict(X)).max() < 1e-4 * y.std()
    sizes = [(tmp_path / name / "arrays.npz").stat().st_size for name in ("slim", "full")]
    assert sizes[0] < 0.8 * sizes[1] and full.feature_importances_.sum() > 0
    for explanation in (lambda: slim.feature_importances_, lambda: slim.predict(X, pred_contrib=True)):
        with pytest.raises(AttributeError, match="only to predict"):
            explanation()


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<i4", "|u1", "|b1", "<U3"])
@pytest.mark.parametrize("length", [0, 1, 5000])
def test_squeezing_loses_nothing(dtype, length):
    array = np.random.default_rng(0).exponential(9, length).astype(dtype)
    np.testing.assert_array_equal(expand(squeeze(array), dtype, length), array, strict=True)


def test_a_tilde_is_the_home_folder(original, tmp_path, monkeypatch):
    estimator, X, _ = original
    monkeypatch.setenv("HOME", str(tmp_path))
    save(estimator, "~/model")
    assert (tmp_path / "model/model.json").is_file()
    np.testing.assert_array_equal(load("~/model").predict_proba(X), estimator.predict_proba(X))
