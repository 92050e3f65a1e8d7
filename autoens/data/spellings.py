"""One cell at a time: the ways in which people write numbers, dates, times, truth and nothing.

Each `read_*` gives a float, or NaN if the cell is not of its kind. A cell is text, or a value that
already has a type (from a workbook, JSON or a frame). Dates are days since 1970 and times are hours.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import isnan, nan
from numbers import Real

import numpy as np

# Blank in any column. The wider set holds words that can be real levels, but not real numbers or dates.
BLANK_LEVELS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
BLANKS = BLANK_LEVELS | {
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", ".."),
    *("n.a.", "k.a.", "nat", "nil", "none", "missing", "unknown", "(blank)", "0000-00-00"),
}
TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "ja", "oui", "sí", "si", "sim", "wahr", "vrai"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "nein", "non", "não", "falsch", "faux"), 0.0),
}

UNIT = re.compile(r"(?:US|R|A|C)?\$|[€£¥₹₩₽₺%]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|BRL")
# Letters that touch a number may make it a code, as in 12B, so only the commonest units may.
_MEASURE = re.compile(
    r"(?P<amount>[-+]?\d[\d.,' ]*?)\s*"
    r"(?P<unit>(?<=\s)(?:°|[^\W\d_])[^\s\d.,%]{0,11}[23]?|[mck]?m[²³]?|[mk]?g|ml|lbs?|kWh?|°[CF])"
)
# Typographic and full-width minus signs, apostrophes, spaces, points and commas.
_SIGNS = str.maketrans("\u2212\u2013\uff0d\u2019\u00a0\u2009\u202f\uff0e\uff0c", "---'   .,")
_NUMBER = {
    style: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<mark>[{group} '])(?:\d{{3}}(?P=mark))*\d{{3}}"
        rf"|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{decimal}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d+)?"
    )
    for style, decimal, group in [("point", ".", ","), ("comma", ",", ".")]
}

_MONTH_NAMES = (
    "january januar janvier enero janeiro",
    "february februar février febrero fevereiro",
    "march märz mrz mars marzo março",
    "april avril abril",
    "may mai mayo maio",
    "june juni juin junio junho",
    "july juli juillet julio julho",
    "august août agosto",
    "september septembre septiembre setembro",
    "october oktober octobre octubre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"  # juin or juillet
}
_CLOCK = (
    r"(?P<hour>\d\d?)(?::|\.(?=\d\d\.))(?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
)
_TIME = re.compile(_CLOCK)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{1,4}|[^\W\d]{3,10})(?:st|nd|rd|th)?[-/., ]+"
    r"(?:(?P<middle>\d\d?|[^\W\d]{3,10})(?:st|nd|rd|th)?[-/., ]+)?(?P<last>\d{1,4})"
    rf"(?:(?:t|,? ){_CLOCK} ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?")
_LONG_YEAR = re.compile(r"\d{4}")
EPOCH = datetime(1970, 1, 1)
DAY = timedelta(days=1)


def read_number(cell: object, style: str = "point", unit: str = "") -> float:
    """`style` names the decimal mark. A percentage is its fraction; (5) and 5- are negative."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, Real | Decimal | np.bool_) else nan
    if unit and (single := _singular(cell)).endswith(unit):
        cell = single.removesuffix(unit)
    text = UNIT.sub("", cell, count=1).strip()
    text = text if text.isascii() else text.translate(_SIGNS)
    sign = ""
    if text.startswith(("-", "+")):
        sign, text = text[0], text[1:].lstrip()
    elif text.endswith("-") or (text.startswith("(") and text.endswith(")")):
        sign, text = "-", text[text.startswith("(") : -1].strip()
    match = _NUMBER[style].fullmatch(text)
    if not match or not (match["whole"] or match["fraction"]):
        return float(sign + "inf") if text.lower() in ("inf", "infinity") else nan
    whole = match["whole"].replace(match["mark"] or ",", "")
    # Shifting the exponent, not dividing, makes 12.3% the very float that 0.123 is.
    exponent = match["exponent"] or ("e-2" if "%" in cell else "")
    return float(f"{sign}{whole}.{match['fraction'] or 0}{exponent}")


def find_unit(cell: object) -> str:
    """The word after a number, as in 34.5 kg, unless it is one that any number may have."""
    found = _MEASURE.fullmatch(cell) if isinstance(cell, str) else None
    return _singular(found["unit"]) if found and is_number(found["amount"]) and not is_value(cell) else ""


def _singular(text: str) -> str:
    """Days are day, but ms are no m."""
    return text[:-1] if text.endswith("s") and len(text) > 2 and text[-3:].isalpha() else text


def read_boolean(cell: object) -> float:
    if isinstance(cell, str) and cell.casefold() in TRUTH:
        return TRUTH[cell.casefold()]
    number = read_number(cell)
    return number if number in (0, 1) else nan


def read_time(cell: object) -> float:
    if isinstance(cell, timedelta):
        return cell / timedelta(hours=1)
    match = _TIME.fullmatch(str(cell).lower()) if isinstance(cell, str | time) else None
    with suppress(ValueError):
        return _clock(match) / timedelta(hours=1) if match else nan
    return nan


def read_date(cell: object, style: str = "dmy", first_year: int = 1950) -> float:
    """`style` orders the fields where the text does not; two-digit years start at `first_year`."""
    cell = getattr(cell, "start_time", cell)  # of a pandas period
    if isinstance(cell, datetime):
        return ((cell.astimezone(UTC).replace(tzinfo=None) if cell.tzinfo else cell) - EPOCH) / DAY
    if isinstance(cell, date):
        return (cell - EPOCH.date()) / DAY
    if not (match := _match_date(cell)):
        return nan
    with suppress(ValueError, OverflowError):
        year, month, day = _date_fields(match, style)
        full_year = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
        moment = datetime(full_year, _MONTHS.get(month) or int(month), int(day)) + _clock(match)
        offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
        return (moment - EPOCH - (-offset if match["sign"] == "-" else offset)) / DAY
    return nan


def short_year(cell: object, style: str) -> int | None:
    """The year of a date that gives only its last two digits."""
    if not _LONG_YEAR.search(str(cell)[:11]) and (match := _match_date(cell)):
        with suppress(ValueError):
            year = _date_fields(match, style)[0]
            return int(year) if len(year) == 2 else None
    return None


def is_number(cell: object) -> bool:
    return not (isnan(read_number(cell)) and isnan(read_number(cell, "comma")))


def is_value(cell: object) -> bool:
    """Whether the cell is a number, a date or a time in any style, as opposed to a word."""
    return is_number(cell) or not all(map(isnan, (read_date(cell), read_date(cell, "mdy"), read_time(cell))))


def _match_date(cell: object) -> re.Match[str] | None:
    text = " ".join(str(cell).lower().split())
    if compact := _COMPACT_DATE.fullmatch(text):
        return _DATE.fullmatch("-".join(compact.groups()))
    return _DATE.fullmatch(text) if isinstance(cell, str) else None


def _date_fields(match: re.Match[str], style: str) -> tuple[str, str, str]:
    first, middle, last = match["first"], match["middle"], match["last"]
    starts_with_year = first.isdigit() and len(first) == 4
    if middle is None:  # A month, as in 2024-03, 03/2024 or March 2024; 2024.03 is a number.
        year, month = (first, last) if starts_with_year else (last, first)
        if (
            len(year) != 4
            or year[:2] not in ("19", "20")
            or (month.isdigit() and (len(month) != 2 or set("., ") & set(match[0])))
        ):
            raise ValueError
        return year, month, "1"
    if starts_with_year or (style == "ymd" and len(last) <= 2):
        fields = first, middle, last
    elif first.isalpha() or (style == "mdy" and middle.isdigit()):
        fields = last, first, middle
    else:
        fields = last, middle, first
    if len(fields[0]) not in (2, 4):
        raise ValueError
    return fields


def _clock(match: re.Match[str]) -> timedelta:
    hour, minute, second = (float(match[field] or 0) for field in ("hour", "minute", "second"))
    if minute >= 60 or second >= 61 or (match["half"] and hour > 12):
        raise ValueError
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    return timedelta(hours=hour, minutes=minute, seconds=second)
