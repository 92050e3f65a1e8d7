"""Where a run's tables come from."""

from autoens.config.data import DataSettings
from autoens.data import RawTable, Schema, read_raw
from autoens.errors import DataError, did_you_mean

_PREFIX = "sklearn:"
_SHIPPED = ("breast_cancer", "diabetes", "digits", "iris", "wine")  # inside the package: no download


def read(path: str, data: DataSettings, schema: Schema | None = None) -> RawTable:
    """A file, or with the prefix `sklearn:` a table that scikit-learn ships."""
    if not path.startswith(_PREFIX):
        return read_raw(path, schema=schema, header=data.header, lazy=True)
    from sklearn import datasets

    name = path.removeprefix(_PREFIX)
    if name not in _SHIPPED:
        raise DataError(
            f"scikit-learn ships {', '.join(_SHIPPED)}, not {name!r}.{did_you_mean(name, _SHIPPED)}"
        )
    shipped = getattr(datasets, f"load_{name}")(as_frame=True)
    table = shipped.frame
    if "target_names" in shipped:
        table["target"] = shipped.target_names[shipped.target]
    return RawTable(table, ())
