"""Written tables: safe to open in a spreadsheet, and whole or absent."""

import pandas as pd
import pytest

from autoens.data import read_raw, write_table
from autoens.errors import DataError

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\r=1", "-USD5"]
HARMLESS = ["00123", "-5", "+1.5e3", "-1.234,50", "-12%", "a=b", "x\r=1", "O'Neil"]


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "new/out.csv.gz"])
def test_only_formulas_are_escaped(tmp_path, name, dtype):
    write_table(
        pd.DataFrame({"=id": pd.Series(FORMULAS + HARMLESS, dtype=dtype), "p": -0.5}), tmp_path / name
    )
    written = pd.read_csv(tmp_path / name, sep="\t" if "tsv" in name else ",", dtype=str)
    assert written.to_dict("list") == {
        "'=id": [f"'{cell}" for cell in FORMULAS] + HARMLESS,
        "p": ["-0.5"] * 16,
    }


def test_parquet_is_verbatim(tmp_path):
    write_table(pd.DataFrame({"=id": FORMULAS, "mixed": [1, "a"] * 4}), tmp_path / "out.parquet")
    written = read_raw(tmp_path / "out.parquet").frame
    assert written.to_dict("list") == {"=id": FORMULAS, "mixed": ["1", "a"] * 4}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def fill_disk(frame, draft, **options):
        draft.write("half")
        raise OSError(28, "No space left on device")

    path = saved("old")
    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_disk)
    with pytest.raises(DataError, match="No space left"):
        write_table(pd.DataFrame({"a": [1]}), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"must end in \.csv"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "out.xlsx")
