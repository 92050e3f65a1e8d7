"""A saved view for MLflow's UI: one row per ensemble, with its scores.

The UI opens on pages for language models, shows no metric, and lists a hundred runs at a time,
children included: one job's trials would hide the other jobs of its sweep.
"""

import json

_NAME = "ensembles"
_METRICS = ("score", "score_low", "score_high", "baseline_score", "gain", "test_score", "trials", "members")
_COLUMNS = ["attributes.`Duration`", "params.`metric`", *(f"metrics.`{name}`" for name in _METRICS)]
_STATE = {"searchFilter": "tags.level = 'ensemble'", "selectedColumns": _COLUMNS}

EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    f"mlflow.sharedViewState.{_NAME}": json.dumps(_STATE),
}


def view_address(server: str, experiment_id: str) -> str:
    query = f"viewStateShareKey={_NAME}&workflowType=machine_learning"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"
