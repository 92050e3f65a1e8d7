"""Writing a table, whole or not at all."""

import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from autoens.errors import DataError

SEPARATORS = {".csv": ",", ".tsv": "\t"}
FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
SIGNED_NUMBER = re.compile(r" *[-+][$€£]?[.,]?\d+([.,' ]\d+)*\.?([eE][-+]?\d+)? ?[%€]? *")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    with TableWriter(path) as out:
        out.write(frame)


class TableWriter:
    """Takes frames with the same columns. The file appears when the `with` block ends without an error.

    Parquet is verbatim. In CSV and TSV, text that a spreadsheet would run gets a leading apostrophe.
    """

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path).expanduser()
        self._separator = SEPARATORS.get(Path(self._path.name.lower().removesuffix(".gz")).suffix)
        if self._separator is None and self._path.suffix.lower() != ".parquet":
            raise DataError(f"Cannot write {path}: its name must end in .csv, .tsv, .csv.gz or .parquet.")
        self._parts: list[Path] = []

    def __enter__(self) -> Self:
        with self._plain_errors():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._folder = TemporaryDirectory(dir=self._path.parent, prefix=".writing-")
        return self

    def write(self, frame: pd.DataFrame) -> None:
        draft = Path(self._folder.name, str(len(self._parts)))
        with self._plain_errors():
            if self._separator is None:
                _uniform(frame).to_parquet(draft, index=False)
                self._parts.append(draft)
                return
            header, self._parts = not self._parts, self._parts or [draft]
            opener = gzip.open if self._path.suffix.lower() == ".gz" else open
            with opener(self._parts[0], "at", encoding="utf-8", newline="") as file:
                # With both characters in the line end, a cell that holds either one is quoted.
                _defused(frame).to_csv(
                    file, sep=self._separator, index=False, header=header, lineterminator="\r\n"
                )

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._folder, self._plain_errors():
            if error is None and self._parts:
                (_join_parquet(self._parts) if self._parts[1:] else self._parts[0]).replace(self._path)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"Cannot write {self._path}: {error.strerror or error}.") from error


def _join_parquet(parts: list[Path]) -> Path:
    """A column's type is known only after its last part: the first may hold nothing but blanks."""
    fields = zip(*map(parquet.read_schema, parts), strict=True)
    schema, joined = pa.schema(map(_common_field, fields)), parts[0].with_name("joined")
    with parquet.ParquetWriter(joined, schema) as writer:
        for part in parts:
            writer.write_table(parquet.read_table(part).cast(schema))
    return joined


def _common_field(fields: tuple[pa.Field, ...]) -> pa.Field:
    try:
        return pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive")[0]
    except pa.ArrowException:
        return pa.field(fields[0].name, pa.large_string())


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
