"""How MLflow is to install this very package, when it builds an environment to serve a model in."""

import json
from importlib.metadata import distributions
from pathlib import Path

from autoens import __version__


def own_requirement() -> str:
    """From where it was installed (PEP 610): under the bare name, an index may hold a stranger's package."""
    if (installed := next(iter(distributions(name="autoens")), None)) is None:  # run from a checkout
        return f"autoens @ {Path(__file__).parents[2].as_uri()}"
    if (recorded := installed.read_text("direct_url.json")) is None:
        return f"autoens=={__version__}"
    origin = json.loads(recorded)
    if checkout := origin.get("vcs_info"):
        return f"autoens @ {checkout['vcs']}+{origin['url']}@{checkout['commit_id']}"
    return f"autoens @ {origin['url']}"
