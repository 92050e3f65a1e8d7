"""Errors that a user can mend. The command line shows them as one line, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AutoensError(ValueError):
    """The input breaks a rule; the message states the rule and the value received."""


class ConfigError(AutoensError):
    """A setting or an estimator's parameter is unknown or out of range."""


class DataError(AutoensError):
    """A table, a column or a target cannot be used as it is."""


class ModelError(AutoensError):
    """A stored model is missing, damaged or of a newer format."""


def one_line(error: BaseException) -> str:
    """Another library's error, with its kind, to quote in a message."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def unreadable(path: object, error: Exception) -> DataError:
    return DataError(f"{path} cannot be read: {' '.join(str(error).split())}")


def did_you_mean(name: object, valid: Iterable[object]) -> str:
    """A sentence, with a leading space, that offers the nearest valid name; empty if none is near."""
    spellings = {str(option).casefold(): option for option in valid}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
