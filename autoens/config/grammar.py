"""How a learner is written in YAML, and how that becomes flat.

    bagged:                                   kind:   bagging
      kind: bagging                           fixed:  {n_estimators: 50, of.kind: tree}
      n_estimators: 50                 ->     ranges: {of.max_depth: Range(2, 8), ...}
      of:
        kind: tree
        search: {max_depth: {low: 2, high: 8}}

The members of a vote or a stack add their names (`of.near.kind`), and layers their numbers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cache
from itertools import product
from typing import Any

from autoens.config.files import CONF, read_built_in
from autoens.config.learners import FixedLearner, Params, Range
from autoens.config.parameters import KEYWORDS, check_parameters
from autoens.config.shorthand import HOLD_ONE, SLOTS, Tree, learner_entry, mapping, named_entries
from autoens.errors import ConfigError, did_you_mean

LEARNER_KINDS = "learners/kind"
_PLANS = ("start", "search", "each")
_MEAN = "mean"
_DEEPEST = 12
_MOST_VARIANTS = 1000
_MOST_PARAMETERS = 20_000


def kind_defaults(key: str, entry: Tree, group: str) -> Tree:
    kinds, kind = _kinds(group), entry.get("kind")
    if kind is None:
        raise ConfigError(f"{key}.kind is missing. Choose from: {', '.join(kinds)}.")
    if kind not in kinds:
        raise ConfigError(
            f"{key}.kind must be one of {', '.join(kinds)}, got {kind!r}.{did_you_mean(kind, kinds)}"
        )
    return read_built_in(CONF / group / f"{kind}.yaml")


def complete_learner(key: str, entry: Tree) -> Tree:
    """A top-level entry, with what it leaves unsaid taken from its kind's file."""
    defaults = kind_defaults(key, entry, LEARNER_KINDS)
    completed = defaults | entry
    own = {plan for plan in _PLANS if completed.get(plan) != defaults.get(plan)}
    if "search" not in own and _flatten(key, completed | {"search": None}).each:
        completed["search"] = {}
    if "start" not in own and completed["search"] != defaults["search"]:
        # The kind's later starts would vary parameters that this entry chose not to search.
        completed["start"] = defaults["start"][:1]
    # The kind's fixed values are only defaults: they give way to what the entry varies.
    parts = [*_starts(key, completed), *(completed.get(plan) for plan in ("search", "each"))]
    varied = {name for part in parts if isinstance(part, dict) for name in part} - KEYWORDS
    inherited = {name for name in varied if name in defaults and completed[name] == defaults[name]}
    return {name: value for name, value in completed.items() if name not in inherited}


def flatten_learner(key: str, entry: Tree) -> Tree:
    """The fields of `LearnerSettings`, for a completed entry."""
    flat, defaults = _flatten(key, entry), kind_defaults(key, entry, LEARNER_KINDS)
    starts = [start | variant for variant in _variants(key, flat.each) for start in _starts(key, entry)]
    check_parameters(key, entry["kind"], (name for start in _starts(key, entry) for name in start))
    # A search goes on among the variants too.
    space = flat.search | flat.each if flat.search else {}
    return {
        "kind": entry["kind"],
        "share": entry["share"],
        "start": [flat.defaults | starts[0], *starts[1:]],
        "ranges": {name: values for name, values in space.items() if isinstance(values, Range)},
        "choices": {name: values for name, values in space.items() if isinstance(values, list)},
        "fixed": flat.fixed,
        "portfolio": all(entry.get(plan) == defaults.get(plan) for plan in _PLANS)
        and set(flat.search) <= set(defaults["search"]),
        "each": list(flat.each),
    }


def layer_recipes(key: str, layers: Any) -> list[dict[str, FixedLearner]]:
    """The layers of the run's own stack, which is fitted once, after the search."""
    recipes: list[dict[str, FixedLearner]] = []
    for number, layer in enumerate(_layers(key, layers)):
        recipes.append({})
        for name, member in _members(f"{key}.{number}", layer, depth=1):
            if member.search:
                raise ConfigError(
                    f"{key}.{number}.{name} cannot have a search, as the run's stack is fitted after it. "
                    "To tune layers, put them in a learner of kind stacking."
                )
            params = member.defaults | member.fixed
            recipes[-1][name] = FixedLearner(params.pop("kind"), params)
    return recipes


@dataclass
class _Flat:
    fixed: Params = field(default_factory=dict)
    defaults: Params = field(default_factory=dict)  # what nested learners take from their kinds
    search: dict[str, Range | list[Any]] = field(default_factory=dict)
    each: dict[str, list[Any]] = field(default_factory=dict)

    def adopt(self, prefix: str, member: "_Flat") -> None:
        for part, values in vars(member).items():
            vars(self)[part].update({f"{prefix}.{name}": value for name, value in values.items()})


def _flatten(key: str, entry: Tree, depth: int = 0) -> _Flat:
    if depth > _DEEPEST:
        raise ConfigError(f"{key} is nested too deeply: the limit is {_DEEPEST} learners.")
    slots = SLOTS.get(entry["kind"], ())
    flat = _Flat({name: value for name, value in entry.items() if name not in {*KEYWORDS, *slots}})
    for prefix, member in _nested(key, entry, depth + 1):
        flat.adopt(prefix, member)
        if len(flat.fixed) + len(flat.defaults) > _MOST_PARAMETERS:
            raise ConfigError(f"{key} is too large: the limit is {_MOST_PARAMETERS:,} parameters in all.")
    for plan, space in (("search", flat.search), ("each", flat.each)):
        for name, values in _dimensions(f"{key}.{plan}", entry.get(plan) or {}):
            if name in slots or name.rpartition(".")[2] == "kind":
                raise ConfigError(f"{key}.{plan} cannot vary {name!r}. Write one learner for each.")
            if plan == "each" and isinstance(values, Range):
                raise ConfigError(f"{key}.each.{name} must be a list of values. A range belongs in search.")
            if name not in flat.fixed:
                space[name] = values
    check_parameters(key, entry["kind"], [*flat.fixed, *flat.search, *flat.each])
    return flat


def _nested(key: str, entry: Tree, depth: int) -> Iterator[tuple[str, _Flat]]:
    if entry["kind"] in HOLD_ONE:
        if entry.get("of") is not None:
            if isinstance(entry["of"], list):
                raise ConfigError(f"{key}.of must be one learner. Voting and stacking take several.")
            yield "of", _member(f"{key}.of", learner_entry(f"{key}.of", entry["of"]), depth)
    elif entry["kind"] in SLOTS:
        groups = {"of": entry.get("of") or []}
        if "layers" in SLOTS[entry["kind"]] and entry.get("layers"):
            if not (layers := _layers(f"{key}.layers", entry["layers"])):
                raise ConfigError(f"{key}.layers needs a learner. For the members' mean, use kind: voting.")
            groups |= {f"layers.{number}": layer for number, layer in enumerate(layers)}
        for slot, group in groups.items():
            yield from ((f"{slot}.{name}", one) for name, one in _members(f"{key}.{slot}", group, depth))


def _member(key: str, entry: Tree, depth: int) -> _Flat:
    """A nested learner has its kind's fixed values and first start, but not its search."""
    defaults = kind_defaults(key, entry, LEARNER_KINDS)
    if misplaced := {"share", "start"} & set(entry):
        raise ConfigError(f"{key}.{min(misplaced)} belongs in the outermost learner.")
    slots = {name: defaults.pop(name) for name in SLOTS.get(entry["kind"], ())}
    flat = _flatten(key, slots | entry, depth)
    flat.fixed["kind"] = entry["kind"]
    flat.defaults |= {name: value for name, value in defaults.items() if name not in KEYWORDS}
    flat.defaults |= defaults["start"][0]
    return flat


def _members(key: str, written: Any, depth: int) -> Iterator[tuple[str, _Flat]]:
    """Where there is room for several, `each` gives a member for every variant."""
    entries = named_entries(key, written)
    for name, entry in entries.items():
        if "." in name or "__" in name:
            raise ConfigError(f"{key}: a member's name cannot hold '.' or '__', got {name!r}.")
        flat = _member(f"{key}.{name}", entry, depth)
        search = {name: values for name, values in flat.search.items() if name not in flat.each}
        for number, variant in enumerate(_variants(f"{key}.{name}", flat.each), 1):
            if flat.each and f"{name}_{number}" in entries:
                raise ConfigError(f"{key}.{name}_{number} is also the name of a variant of {name}.")
            yield (
                f"{name}_{number}" if flat.each else name,
                _Flat(flat.fixed | variant, flat.defaults, search),
            )


def _layers(key: str, written: Any) -> list[Any]:
    """The last layer's learners are always averaged, so a closing `[mean]` adds nothing."""
    if not isinstance(written, list):
        raise ConfigError(f"{key} must be a list of layers, such as [[linear, booster], [mean]].")
    if len(written) > _DEEPEST:
        raise ConfigError(f"{key} may have at most {_DEEPEST} layers, got {len(written)}.")
    layers = written[:-1] if written[-1:] in ([_MEAN], [[_MEAN]]) else written
    for number, layer in enumerate(layers):
        if _MEAN in (layer if isinstance(layer, list) else [layer]):
            raise ConfigError(f"{key}.{number}: mean must stand alone in the last layer.")
    return layers


def _dimensions(key: str, space: Any) -> Iterator[tuple[str, Any]]:
    for name, values in mapping(key, space).items():
        if isinstance(values, list) and values:
            yield name, values
        elif not (isinstance(values, dict) and values):
            raise ConfigError(f"{key}.{name} must be a list of values or {{low, high}}, got {values!r}.")
        elif all(isinstance(inner, list | dict) for inner in values.values()):
            yield from ((f"{name}.{inner}", span) for inner, span in _dimensions(f"{key}.{name}", values))
        else:
            yield name, _range(f"{key}.{name}", values)


def _range(key: str, written: Tree) -> Range:
    known = [field.name for field in fields(Range)]
    for name in written:
        if name not in known:
            raise ConfigError(f"Unknown setting '{key}.{name}'.{did_you_mean(name, known)}")
    try:
        return Range(**written)
    except ValueError as error:
        raise ConfigError(f"{key} {error}.") from error


def _starts(key: str, entry: Tree) -> list[Params]:
    if not (isinstance(entry["start"], list) and entry["start"]):
        raise ConfigError(f"{key}.start must be a list of settings to try first, got {entry['start']!r}.")
    return [mapping(f"{key}.start.{number}", start) for number, start in enumerate(entry["start"])]


def _variants(key: str, each: dict[str, list[Any]]) -> list[Params]:
    if (count := math.prod(map(len, each.values()))) > _MOST_VARIANTS:
        raise ConfigError(f"{key}.each makes {count:,} variants, and the limit is {_MOST_VARIANTS:,}.")
    return [dict(zip(each, values, strict=True)) for values in product(*each.values())]


@cache
def _kinds(group: str) -> list[str]:
    return sorted(file.stem for file in (CONF / group).glob("*.yaml"))
