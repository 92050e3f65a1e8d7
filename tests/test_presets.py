import pytest

from autoens.config.files import CONF
from autoens.config.parse import compose


@pytest.mark.parametrize("name", [file.stem for file in (CONF / "preset").iterdir()])
def test_a_preset_sets_the_budget_and_a_key_amends_it(name):
    assert compose([f"preset={name}"]).budget.seconds != compose().budget.seconds
    assert compose([f"preset={name}", "budget.seconds=7"]).budget.seconds == 7


def test_a_preset_beats_an_experiment_only_from_the_command_line(tmp_path):
    (tmp_path / "experiment").mkdir()
    text = "# @package _global_\ndefaults: [{override /preset: fast}]\nbudget: {seconds: 33}"
    (tmp_path / "experiment/mine.yaml").write_text(text)
    own, chosen = (compose(["experiment=mine", *more], tmp_path) for more in ([], ["preset=best"]))
    assert (own.budget.seconds, own.collapse, chosen.budget.seconds) == (33, True, 600)
