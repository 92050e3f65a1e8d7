"""What a run prints at its end."""

from dataclasses import replace

import pytest

from autoens.cli.display import Display
from autoens.cli.summary import show_summary
from autoens.config.parse import compose
from autoens.data.audit import Finding
from autoens.metrics import Estimate


def printed(outcome, capsys):
    show_summary(outcome, Display(compose(), lambda: 0.0), has_baseline=True)
    return capsys.readouterr().out


@pytest.mark.parametrize(("task", "ours"), [("binary", "0.75000"), ("regression", "0.25000")])
def test_a_baseline_on_fewer_rows_is_set_against_the_ensemble_on_those(outcomes, capsys, task, ours):
    outcome = outcomes[task]
    assert "where the ensemble scores" not in printed(outcome, capsys)
    cut_short = replace(outcome.record.baseline, predictions=outcome.predictions[:100])
    scores = replace(outcome.scores, baseline=0.5, gain=Estimate(0.25, 0.1, 0.4))
    outcome = replace(outcome, record=replace(outcome.record, baseline=cut_short), scores=scores)
    assert f"where the ensemble scores {ours}." in printed(outcome, capsys)


def test_a_suspected_leak_is_repeated_beside_the_score(outcomes, capsys):
    findings = Finding("id", "Left out an id."), Finding("strong", "Kept a strong column.")
    outcome = replace(outcomes["binary"], problem=replace(outcomes["binary"].problem, findings=findings))
    text = printed(outcome, capsys)
    assert text.endswith("Kept a strong column.\n") and "Left out an id" not in text
