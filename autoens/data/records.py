"""Frozen dataclasses to JSON values and back, checked against their annotations."""

from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from autoens.errors import ModelError

Record = TypeVar("Record")

OPTIONAL = {"optional": True}  # the metadata of a field that a stored record lacks where it is empty


def dump(value: Any) -> Any:
    if is_dataclass(value):
        kept = (each for each in fields(value) if each.metadata != OPTIONAL or getattr(value, each.name))
        return {field.name: dump(getattr(value, field.name)) for field in kept}
    return [dump(item) for item in value] if isinstance(value, tuple) else value


def restore(kind: type[Record], stored: Any) -> Record:
    return _restore(kind, stored, kind.__name__.lower())


def _restore(kind: Any, stored: Any, where: str) -> Any:
    origin, options = get_origin(kind), get_args(kind)
    if is_dataclass(kind) and isinstance(kind, type):
        hints = get_type_hints(kind)
        needed = {field.name for field in fields(kind) if field.metadata != OPTIONAL}
        if isinstance(stored, dict) and needed <= stored.keys() <= hints.keys():
            return kind(**{key: _restore(hints[key], stored[key], f"{where}.{key}") for key in stored})
    elif origin is tuple:
        if isinstance(stored, list):
            return tuple(_restore(options[0], item, where) for item in stored)
    elif (
        stored in options
        if origin is Literal
        else type(stored) in (options if origin is UnionType else [kind])
    ):
        return stored
    raise ModelError(f"The stored {where} is damaged: it holds {stored!r:.60}.")
