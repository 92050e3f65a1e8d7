"""The commonest local spellings, read a column at a time.

Each function gives what its twin in `spellings` gives, for the texts that it knows, and NaN for the rest.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.data.spellings import DAY, EPOCH

_DATE = (
    r"^(?P<first>\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<year>(?:19|20)\d\d)"
    r"(?: (?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?$"
)


def read_numbers(texts: pa.Array, style: str) -> np.ndarray:
    decimal, group = ".," if style == "point" else ",."
    pattern = rf"^\$?-?(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{decimal}]\d+)?$"
    known = pc.if_else(pc.match_substring_regex(texts, pattern), pc.utf8_ltrim(texts, "$"), None)
    plain = pc.replace_substring(pc.replace_substring(known, group, ""), decimal, ".")
    return np.asarray(plain.cast(pa.float64()))


def read_dates(texts: pa.Array, style: str) -> np.ndarray:
    found = pc.extract_regex(texts, _DATE)
    order = ("month", "day") if style == "mdy" else ("day", "month")
    names = (*order, "year", "hour", "minute", "second")
    fields = (pc.utf8_lpad(field, 1, "0").cast(pa.int64()).fill_null(0) for field in found.flatten())
    moments = pd.to_datetime(
        pd.DataFrame(dict(zip(names, map(np.asarray, fields), strict=True))), errors="coerce"
    )
    return ((moments - EPOCH) / DAY).to_numpy()
