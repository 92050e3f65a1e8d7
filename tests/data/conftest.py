import warnings

import pytest

from autoens.data import read_table


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file and gives its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Reads content as a typed table, and gives the table and its warnings as one text."""

    def read(content, name="table.csv", **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_table(saved(content, name), **options)
        return table, " ".join(str(warning.message) for warning in caught)

    return read
