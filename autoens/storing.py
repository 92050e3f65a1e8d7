"""Fitted objects as data: a JSON tree, and one flat array for each type of number.

In the tree, a mapping whose key begins with `$` stands for something that JSON lacks:

    {"$array": dtype, "start", "shape", "order"}   a stretch of that dtype's flat array
    {"$object": number}                            an earlier entry of `objects`, each a type and a state
    {"$pairs": [[key, value], ...]}                a mapping whose keys are not plain text
    {"$labels": [...]}                             an array of Python values
    {"$skops": bytes, "type": import path}         an object of another library

Whatever is shared in memory, such as an encoder, is stored once and shared again when read.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache
from inspect import getattr_static
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from autoens.errors import ModelError


class Stored:
    """A class that a model may hold. Reading finds it by its bare name, and never imports anything.

    By default the state is every attribute that does not begin with `_`. A class that hands stored
    indices to a kernel must check them in `from_state`.
    """

    types: ClassVar[dict[str, type["Stored"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("autoens.") and not cls.__name__.startswith("_"):
            if (known := Stored.types.get(cls.__name__, cls)).__module__ != cls.__module__:
                raise TypeError(f"{cls.__name__} already names a stored class in {known.__module__}.")
            Stored.types[cls.__name__] = cls

    def to_state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if self._is_data(name)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        public = {name: value for name, value in state.items() if not name.startswith("_")}
        if hiding := [name for name in public if not cls._is_data(name)]:
            raise ModelError(f"The model is damaged: its {cls.__name__} replaces the method {hiding[0]}.")
        restored = cls.__new__(cls)
        vars(restored).update(public)
        return restored

    @classmethod
    @lru_cache(4096)  # looking it up would be half the time of packing
    def _is_data(cls, name: str) -> bool:
        """False for what is private, and for the names of methods and properties."""
        if name.startswith("_"):
            return False
        defined = getattr_static(cls, name, None)
        return name in getattr(cls, "__dataclass_fields__", ()) or not hasattr(defined, "__get__")


class Packed(NamedTuple):
    tree: dict[str, Any]  # `root` and `objects`
    arrays: Mapping[str, np.ndarray]


def pack(value: Any) -> Packed:
    packer = _Packer()
    root = packer.pack(value)
    arrays = {_member_name(dtype): np.concatenate(parts) for dtype, parts in packer.parts.items()}
    return Packed({"root": root, "objects": packer.objects}, arrays)


def stored_bytes(value: Any) -> int:
    """The size of a value's arrays, without copying them."""
    packer = _Packer()
    packer.pack(value)
    return sum(part.nbytes for parts in packer.parts.values() for part in parts)


def unpack(packed: Packed, trust: Collection[str] = ()) -> Any:
    """`trust` lists the import paths, of classes or of whole packages, that foreign objects may use."""
    unpacker = _Unpacker(packed.arrays, trust)
    try:
        for entry in packed.tree["objects"]:
            if entry["type"] not in Stored.types:
                raise ModelError(f"The model holds a {entry['type']!r}, which this autoens does not know.")
            unpacker.objects.append(Stored.types[entry["type"]].from_state(unpacker.unpack(entry["state"])))
        return unpacker.unpack(packed.tree["root"])
    except ModelError:
        raise
    except Exception as error:  # damage can surface as any error, in any class or library
        raise ModelError(f"The model is damaged ({type(error).__name__}: {error}).") from error


def is_trusted(path: object, trust: Collection[str]) -> bool:
    """Whether an import path is listed, or lies in a package that is."""
    return any(f"{path}.".startswith(f"{trusted}.") for trusted in trust)


class _Packer:
    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.parts: dict[str, list[np.ndarray]] = defaultdict(list)
        self._lengths: dict[str, int] = defaultdict(int)
        self._seen: dict[int, tuple[Any, Any]] = {}  # holds each value, so that its id is not reused

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or (isinstance(value, str | int | float) and not isinstance(value, Stored)):
            return value
        if isinstance(value, list | tuple):
            return [self.pack(item) for item in value]
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and not key.startswith("$") for key in value):
                return {key: self.pack(item) for key, item in value.items()}
            return {"$pairs": self.pack(list(value.items()))}
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return None
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._pack_once(value)
        return self._seen[id(value)][1]

    def _pack_once(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            return (
                {"$labels": self.pack(value.tolist())} if value.dtype.hasobject else self._pack_array(value)
            )
        if Stored.types.get(type(value).__name__) is type(value):
            state = self.pack(value.to_state())
            self.objects.append({"type": type(value).__name__, "state": state})
            return {"$object": len(self.objects) - 1}
        return {"$skops": self.pack(np.frombuffer(_dump_foreign(value), np.uint8)), "type": _path_of(value)}

    def _pack_array(self, array: np.ndarray) -> dict[str, Any]:
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        dtype, by_columns = array.dtype.str, array.flags.f_contiguous and not array.flags.c_contiguous
        start = self._lengths[dtype]
        self.parts[dtype].append((array.T if by_columns else array).ravel())
        self._lengths[dtype] += array.size
        return {"$array": dtype, "start": start, "shape": array.shape, "order": "F" if by_columns else "C"}


class _Unpacker:
    def __init__(self, arrays: Mapping[str, np.ndarray], trust: Collection[str]) -> None:
        self.objects: list[Stored] = []
        self._views: dict[str, np.ndarray] = {}  # what was shared stays shared, and is stored once again
        self._arrays, self._trust = arrays, [trust] if isinstance(trust, str) else trust

    def unpack(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.unpack(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$array" in node:
            flat = self._arrays[_member_name(node["$array"])][_natural(node["start"]) :]
            view = flat[: math.prod(map(_natural, node["shape"]))].reshape(node["shape"], order=node["order"])
            return self._views.setdefault(repr(node), view)
        if "$object" in node:
            return self.objects[_natural(node["$object"])]
        if "$pairs" in node:
            return dict(self.unpack(node["$pairs"]))
        if "$labels" in node:
            return np.array(self.unpack(node["$labels"]), dtype=object)
        if "$skops" in node:
            return self._unpack_foreign(self.unpack(node["$skops"]).tobytes(), node["type"])
        return {key: self.unpack(item) for key, item in node.items()}

    def _unpack_foreign(self, stored: bytes, declared: str) -> Any:
        import skops.io

        needed = sorted({declared, *skops.io.get_untrusted_types(data=stored)})
        self._require_trust(needed)
        try:
            found = [resolve_name(path) for path in needed if path not in self._trust]
            # A trusted package does not vouch for what it has merely imported from others.
            self._require_trust([_path_of(each) for each in found])
            return skops.io.loads(stored, trusted=needed)
        except (ImportError, AttributeError) as error:
            raise ModelError(
                f"The model needs the code of {declared}, which is not here: {error}."
            ) from error

    def _require_trust(self, paths: list[str]) -> None:
        if refused := [path for path in paths if not is_trusted(path, self._trust)]:
            raise ModelError(
                f"The model uses {', '.join(refused)}, which loading would import and run. "
                f"If you trust that code, add trust=[{','.join(refused)}]."
            )


def _dump_foreign(value: Any) -> bytes:
    import skops.io

    try:
        stored = skops.io.dumps(value)
        paths = [_path_of(value), *skops.io.get_untrusted_types(data=stored)]
    except Exception as error:  # raised by the object's own code
        raise ModelError(f"A {_path_of(value)} cannot be saved without pickle: {error}") from error
    for path in paths:
        try:
            resolve_name(path)
        except (ImportError, AttributeError, ValueError):
            raise ModelError(
                f"A {paths[0]} cannot be saved, since loading could not import {path}. "
                "Define its classes and functions by name, at the top level of a module."
            ) from None
    return stored


def _path_of(value: Any) -> str:
    """Of a class or a function, or else of the value's class."""
    named = value if callable(value) and hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}.{named.__qualname__}"


def _natural(number: Any) -> int:
    """NumPy and Python would count a negative one from the end."""
    if type(number) is not int or number < 0:
        raise ValueError(f"{number!r} is not a place or a length")
    return number


def _member_name(dtype: str) -> str:
    """Without the sign of the byte order, which a file's name cannot hold. The file's header has it."""
    return dtype[1:]
