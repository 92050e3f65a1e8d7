"""A column's cells, seen two ways: whole, for Arrow to convert, and as distinct values, for Python."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.data.spellings import BLANK_LEVELS
from autoens.data.text import tidy
from autoens.data.wording import listing, place

PROBE = 64
_HEAD_ROWS = 500
_PLAIN_BLANKS = pa.array(sorted(BLANK_LEVELS | {blank.upper() for blank in BLANK_LEVELS}))


class Cells:
    """Spelling is judged once for each distinct value; `spread` takes the results back to the rows."""

    def __init__(self, series: pd.Series) -> None:
        self.series = series

    def __iter__(self) -> Iterator[object]:
        """The distinct values, tidied. Lazy, so that a million ids can be dismissed after a few."""
        distinct = self._factorized[1]
        for start in range(0, len(distinct), 1024):
            for value in distinct[start : start + 1024].tolist():
                yield tidy(value) if isinstance(value, str) else value

    def __len__(self) -> int:
        return len(self._factorized[1])

    @cached_property
    def values(self) -> list[object]:
        return list(self)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self._factorized[0] + 1, minlength=len(self) + 1)[1:]

    @cached_property
    def head(self) -> "Cells":
        """The first rows, which can rule out a role before a million values are hashed."""
        return self if len(self.series) <= _HEAD_ROWS else Cells(self.series.iloc[:_HEAD_ROWS])

    def are_surely_distinct(self) -> bool:
        """Whether a sample proves that under 5% of a large column's values repeat; False if in doubt.

        With that many repeats, a sample of this size would hold about 45 pairs of equal values or more.
        """
        rows, series = len(self.series), self.series
        size = int(30 * rows**0.5)
        if size > rows / 5 or len(self.head) < 0.9 * _HEAD_ROWS or series.dtype != "str" or series.hasnans:
            return False
        chosen = np.zeros(rows, dtype=bool)
        chosen[np.random.default_rng(0).integers(rows, size=size)] = True
        sample = self.arrow.filter(chosen)
        return len(sample) - len(sample.unique()) < 5

    def spread(self, results: Iterable[object], blank: object = np.nan) -> np.ndarray:
        return np.append(np.asarray(results), np.asarray(blank)).take(self._factorized[0])

    def cite(self, marked: np.ndarray) -> str:
        """The marked distinct values and their rows, for a message."""
        rows = self.spread(marked, blank=False)
        return (
            f"{listing(self.values[at] for at in np.flatnonzero(marked))} on {place(self.series.index, rows)}"
        )

    def plain(self, kind: pa.DataType) -> pa.ChunkedArray | None:
        """The text converted in one call, if all of it is spelled the way that programs write it."""
        if not isinstance(self.series.dtype, pd.StringDtype):
            return None
        text = self.arrow
        with suppress(pa.ArrowInvalid):
            # A cast that fails is slow, so a few cells go first.
            _without_blanks(text[:PROBE]).cast(kind)
            with suppress(pa.ArrowInvalid):
                return text.cast(kind)
            return _without_blanks(text).cast(kind)
        return None

    @cached_property
    def arrow(self) -> pa.ChunkedArray:
        """The cells as large strings."""
        typed = isinstance(self.series.dtype, pd.StringDtype)
        text = pa.array(self.series if typed else self.series.astype("str")).cast(pa.large_string())
        return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, pd.api.extensions.ExtensionArray]:
        if len(self.series) > _HEAD_ROWS and self.series.dtype == "str" and self.series.count():
            coded = self.arrow.dictionary_encode()  # pandas adds three copies
            codes = np.concatenate([part.indices.fill_null(-1) for part in coded.chunks], dtype=np.intp)
            return codes, pd.array(coded.chunks[-1].dictionary, dtype="str")
        try:
            return self.series.array.factorize()
        except (TypeError, pa.ArrowNotImplementedError):  # Lists and mappings count as their text.
            return self.series.map(_as_text, na_action="ignore").array.factorize()


def _as_text(cell: object) -> str:
    """An array as the list that it is in JSON. NumPy's own spelling takes far longer."""
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def first_bytes(text: pa.ChunkedArray) -> np.ndarray:
    """Of each large string; 0 of an empty one. This screens cells faster than Arrow's own matching."""
    parts = [np.zeros(0, np.uint8)]
    for chunk in text.chunks:
        _, offsets, content = chunk.buffers()
        edges = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
        firsts = np.frombuffer(content or b"\0", np.uint8).take(edges[:-1], mode="clip")
        parts.append(firsts * (edges[1:] > edges[:-1]))
    return np.concatenate(parts)


def _without_blanks(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(text, _PLAIN_BLANKS), pa.scalar(None, text.type), text)
