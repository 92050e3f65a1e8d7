"""The optional extras, and the one message for an extra that is not installed."""

from importlib.util import find_spec

from autoens.errors import AutoensError, ConfigError

_PACKAGES = {"catboost": ["catboost"], "dask": ["dask", "distributed"], "xgboost": ["xgboost"]}


def require_extra(extra: str, needed_by: str, error: type[AutoensError] = ConfigError) -> None:
    """Call this before importing an extra's packages. It imports none of them, so it is quick."""
    for package in _PACKAGES[extra]:
        if find_spec(package) is None:
            raise error(
                f"{needed_by} needs {package}, which is not installed; run: pip install 'autoens[{extra}]'"
            )
