"""Names and cells in a form in which they can be compared."""

import re
import unicodedata


def tidy(text: object) -> str:
    """Text without its padding, and with one form for each accented letter."""
    padded = unicodedata.normalize("NFC", str(text))
    if padded.startswith(' "') and padded.endswith('"'):  # After `, ` a parser leaves the quotes in.
        padded = padded[2:-1]
    return padded.strip().strip("\ufeff\u200b")


def normalised(text: object) -> str:
    """What spellings share if they differ only in case, spacing or the width of their letters."""
    if isinstance(text, str) and text.isascii() and '"' not in text:
        return " ".join(text.lower().split())
    return " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())


def words(name: str) -> str:
    """A column's name as plain words: `signupDate` and `SIGNUP_DATE` are both "signup date"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()
