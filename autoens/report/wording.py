"""Numbers and users' text, as the page and the console show them."""

import json
import math
import re

# Controls, lone surrogates, and the marks that would turn the direction of the text that follows.
_UNRULY = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def number(value: float | None, digits: int = 4) -> str:
    if value is None or math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) + 0.5 < 1e12 else f"{value + 0.0:#.{digits}g}"


def score(value: float | None) -> str:
    """For the console, where close candidates must be told apart."""
    return number(value, digits=5)


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is only near them."""
    if not math.isfinite(share):
        return "n/a"
    gap = min(abs(share), abs(1 - share) if share <= 1 else 1)
    if gap < 1e-9 or gap >= 0.095:
        return f"{share + 0.0:,.0%}"
    return f"{share:.{min(3, max(1, math.ceil(-math.log10(gap)) - 2))}%}"


def shorten(value: object, most: int = 60) -> str:
    """Cut in the middle, as long names often differ only at the end."""
    text = str(value)
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3 - 1) :]}"


def quote(value: object) -> str:
    return f"“{shorten(value, 40)}”"


def settings(params: str) -> str:
    """A JSON object, without its punctuation or its last digits."""
    pairs = json.loads(params, parse_float=lambda text: float(f"{float(text):.3g}")).items()
    return ", ".join(f"{key}={value}" for key, value in pairs)


def tame(text: str) -> str:
    return _UNRULY.sub(lambda found: ascii(found[0])[1:-1], text)
