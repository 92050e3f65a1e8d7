"""The short ways to write learners: a bare kind, a name that is the kind, and a list with no names."""

from collections import Counter
from typing import Any

from autoens.errors import ConfigError

Tree = dict[str, Any]

# The keys under which a kind holds other learners.
SLOTS = {"bagging": ("of",), "adaboost": ("of",), "voting": ("of",), "stacking": ("of", "layers")}
HOLD_ONE = ("bagging", "adaboost")


def mapping(key: str, value: Any) -> Tree:
    if not isinstance(value, dict):
        raise ConfigError(f"{key} must be a mapping, got {value!r}.")
    return {str(name): item for name, item in value.items()}


def learner_entry(key: str, written: Any) -> Tree:
    """A bare word is a kind."""
    return {"kind": written} if isinstance(written, str) else mapping(key, written)


def named_entries(key: str, written: Any) -> dict[str, Tree]:
    """Learners in a mapping, where the name is the kind unless one is given, or in a list."""
    if isinstance(written, dict):
        entries = {name: entry for name, entry in mapping(key, written).items() if entry is not None}
        named = {name: {"kind": name} | learner_entry(f"{key}.{name}", one) for name, one in entries.items()}
    else:
        named, seen = {}, Counter[str]()
        for position, one in enumerate(written if isinstance(written, list) else [written]):
            entry = learner_entry(f"{key}.{position}", one)
            kind = str(entry.get("kind", position))
            seen[kind] += 1
            named[kind if seen[kind] == 1 else f"{kind}{seen[kind]}"] = entry
    if not named:
        raise ConfigError(f"{key} must name at least one learner.")
    return named


def spell_out(key: str, learners: Any) -> Any:
    """The same learners as mappings, into which the command line can reach. Interpolations are kept."""
    parts = [*learners.values()] if isinstance(learners, dict) else learners
    if not (isinstance(parts, list) and parts) or any(map(_is_deferred, parts)):
        return learners
    return {name: _spell_one(f"{key}.{name}", entry) for name, entry in named_entries(key, learners).items()}


def _spell_one(key: str, entry: Tree) -> Tree:
    if (members := entry.get("of")) is None or _is_deferred(members):
        return entry
    if entry.get("kind") not in HOLD_ONE:
        return entry | {"of": spell_out(f"{key}.of", members)}
    if isinstance(members, list):  # a mistake, which the grammar names
        return entry
    return entry | {"of": _spell_one(f"{key}.of", learner_entry(f"{key}.of", members))}


def _is_deferred(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("${", "???"))
