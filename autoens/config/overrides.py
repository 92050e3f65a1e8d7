"""Keep paths and column names as typed.

Hydra's grammar refuses `( , = # '` and accents in a bare value, and reads `1.10`, `true` and `${x}`
as something else. Quoting them here means that ordinary shell quoting is all that a user needs.
"""

import os
import re

from hydra.core.override_parser.types import Quote, QuotedString

_NAME_KEYS = {"data.target", "data.id", "data.drop", "data.missing", "data.keep"}
_TEXT_KEYS = _NAME_KEYS | {
    "cache.dir",
    "target",  # a slip for data.target, which the settings can then point out
    "model",
    "output",
    "resume",
    "replay",
    "validation.group",
    "validation.time",
    "validation.column",
    "data.path",
    "data.test_path",
    "data.weight",
    "data.positive",
    "tracking.uri",
    "tracking.experiment",
}
_FOLDER_KEYS = {"hydra.run.dir", "hydra.sweep.dir"}

_QUOTED = r"""'[^']*'|"[^"]*\""""


def quote_text(override: str, sweep: bool = False) -> str:
    """Quote the value of an override that holds the user's text. In a sweep, commas still separate."""
    key, equals, value = override.partition("=")
    name = key.lstrip("+")
    if not (equals and value):
        return override
    if name in _FOLDER_KEYS:
        # The shell leaves `~` alone after such a key, and Hydra would make a folder of that name.
        return f"{key}={_quote(os.path.expanduser(value), interpolate=True)}"  # noqa: PTH111
    if name not in _TEXT_KEYS and not name.endswith(".model"):
        return override
    values = _split(value) if sweep else [value]
    return f"{key}={','.join(_quote_value(name, value) for value in values)}"


def _split(text: str) -> list[str]:
    """Split at commas, but not at those in brackets or in an item that is quoted."""
    items, depth = [""], 0
    for token in re.findall(rf"(?:^|(?<=[,\[ ]))(?:{_QUOTED})|.", text, re.DOTALL):
        depth += (token == "[") - (token == "]")
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    return [item for item in items if item]


def _quote_value(key: str, value: str) -> str:
    if value == "null":
        return value
    if key in _NAME_KEYS and value.startswith("[") and value.endswith("]"):
        return f"[{','.join(_quote(item.strip()) for item in _split(value[1:-1]))}]"
    return _quote(value)


def _quote(text: str, interpolate: bool = False) -> str:
    if re.fullmatch(_QUOTED, text):
        return text
    if not interpolate:
        text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return QuotedString(text, Quote.single).with_quotes()
