"""Writing a table, whole or not at all."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from autoens.errors import DataError

SEPARATORS = {".csv": ",", ".tsv": "\t"}
FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
SIGNED_NUMBER = re.compile(r" *[-+][$€£]?[.,]?\d+([.,' ]\d+)*\.?([eE][-+]?\d+)? ?[%€]? *")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Parquet is verbatim. In CSV and TSV, text that a spreadsheet would run gets a leading apostrophe."""
    path = Path(path).expanduser()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in SEPARATORS and path.suffix.lower() != ".parquet":
        raise DataError(f"Cannot write {path}: its name must end in .csv, .tsv, .csv.gz or .parquet.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            draft = Path(folder, path.name)
            if suffix in SEPARATORS:
                # With both characters in the line end, a cell that holds either one is quoted.
                _defused(frame).to_csv(draft, sep=SEPARATORS[suffix], index=False, lineterminator="\r\n")
            else:
                _uniform(frame).to_parquet(draft, index=False)
            draft.replace(path)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from error


def _defuse(cell: object) -> object:
    is_formula = isinstance(cell, str) and FORMULA.match(cell) and not SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _defused(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.rename(columns=_defuse)
    for at, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "OU":
            safe.isetitem(
                at, pd.Series([_defuse(cell) for cell in column.tolist()], frame.index, dtype=object)
            )
    return safe


def _uniform(frame: pd.DataFrame) -> pd.DataFrame:
    """A Parquet column has one type, so a workbook's mix of numbers and text becomes text."""
    mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]) in ("mixed", "mixed-integer")]
    return frame.astype(dict.fromkeys(mixed, "str"))
