"""Compiled objects as Numba's types.

An object is the address of a block of slots. The first points to its table of functions and to the
Python object, and each other holds a field. A field that is itself a compiled object is a *part*.
"""

import functools
import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.extending import NativeValue, box, models, register_model, unbox

from banditlab._compiler import bytecode
from banditlab._compiler.bytecode import digest_of
from banditlab._compiler.errors import CompileError
from banditlab._compiler.fixed import fixed_names
from banditlab._compiler.interpreter import stand_in
from banditlab._compiler.routines import Routine, generated, is_ours, routine_of
from banditlab._compiler.watches import NameWatch

SLOT_BYTES = 128  # an array of five axes fits
MOST_SELECTORS = 4096


class InPython:
    """A class that lists this as a base is never compiled, nor are its other bases. Its subclasses
    may be, and their machine code then knows only what they add. An object that holds one that is
    not, and calls it, runs as Python."""


def _compiled_bases(cls: type) -> list[type]:
    """From the most basic on."""
    left_out = next((base for base in cls.__mro__ if InPython in base.__bases__), object)
    return [base for base in cls.__mro__[::-1] if base not in left_out.__mro__]


class Blueprint:
    """What is known of a class before it has an instance."""

    def __init__(self, cls: type, lacks: frozenset[str]) -> None:
        self.name = cls.__name__
        members = {name: item for base in _compiled_bases(cls) for name, item in vars(base).items()}
        self.properties = {name for name, item in members.items() if isinstance(item, property)}
        self.statics = {name for name, item in members.items() if isinstance(item, staticmethod)}
        self.methods: dict[str, Routine] = {}
        self.in_python: dict[str, Any] = {}  # each has a stand-in among the methods
        self.constants: dict[str, Any] = {}
        for name, item in members.items():
            if name.startswith("__") or name == "start" or name in lacks:
                continue
            function = item.fget if name in self.properties else getattr(item, "__func__", item)
            if not inspect.isfunction(function) or isinstance(item, classmethod):
                self.constants[name] = item
            elif hasattr(item, "request"):
                self.in_python[name] = function
                self.methods[name] = generated(stand_in(name, function))
            else:
                self.methods[name] = routine_of(function)
        routines = self.methods.values()
        self.names = frozenset().union(*(routine.names for routine in routines))
        self.assigned = frozenset().union(*(routine.assigned for routine in routines))
        self.users_routines = [routine for routine in routines if routine.is_users]
        self.is_ours = not self.users_routines and all(map(is_ours, self.in_python.values()))
        self.fixed = fixed_names(cls)
        if is_ours(cls):  # the rest only describe the class, and would slow the start of every run
            numbers = {name for name, item in members.items() if isinstance(item, int | float)}
            kept = (numbers | self.names).intersection(self.constants)
            self.constants = {name: self.constants[name] for name in sorted(kept)}
        self.watches = [watch for routine in self.users_routines for watch in routine.watches] + [
            NameWatch(name, functools.partial(getattr, cls, name, None))
            for name in self.names.intersection(self.constants).union(self.methods)
            if not is_ours(cls) and (name in self.constants or self.methods[name].is_users)
        ]
        self.identity = cls, repr([(name, r.identity) for name, r in self.methods.items()])

    def may_replace(self, name: str, *, is_list: bool) -> bool:
        """Whether a method may put another object in this attribute, or in its list."""
        readings: list[Any] = [bytecode.read(one.__code__) for one in self.in_python.values()]
        if any(name in one.assigned for one in (*self.users_routines, *readings)):
            return True
        is_indexed = any(name in routine.indexed for routine in self.users_routines)
        return is_list and (is_indexed or any(name in reading.names for reading in readings))


_our_blueprint = functools.cache(Blueprint)


def blueprint_of(cls: type, lacks: frozenset[str]) -> Blueprint:
    return _our_blueprint(cls, lacks) if is_ours(cls) else Blueprint(cls, lacks)


class Parts(NamedTuple):
    """The kind of a field that holds one compiled object, or a sequence of them."""

    shapes: tuple["Shape", ...]  # each once
    several: bool


@dataclass(eq=False)
class Shape:
    """A class together with the types of one instance's fields."""

    blueprint: Blueprint
    kinds: dict[str, Any]  # a Numba type, or Parts
    left_out: dict[str, str]  # what each attribute is that compiled code cannot hold
    table: np.ndarray = field(default_factory=lambda: np.zeros(MOST_SELECTORS, dtype=np.intp))
    linked: dict[Any, Any] = field(default_factory=dict)  # what each call in the table returns
    used: set[str] = field(default_factory=set)  # the names in the code that is compiled for it
    refusal: CompileError | None = None  # why its objects run as Python

    @functools.cached_property
    def has_users_code(self) -> bool:
        parts = (kind.shapes for kind in self.kinds.values() if isinstance(kind, Parts))
        return not self.blueprint.is_ours or any(one.has_users_code for own in parts for one in own)

    @functools.cached_property
    def offsets(self) -> dict[str, int]:
        """In our classes a field's place depends on the code alone, so optional fields move no
        others. In a user's it depends on the fields alone, so an edit to a method moves none."""
        known = self.blueprint.names if self.blueprint.is_ours else frozenset()
        names = [*sorted(known), *sorted(self.kinds.keys() - known)]
        return {name: SLOT_BYTES * at for at, name in enumerate(names, 1) if name in self.kinds}

    @functools.cached_property
    def size(self) -> int:
        return SLOT_BYTES + max(self.offsets.values(), default=0)

    @functools.cached_property
    def digest(self) -> str:
        """Of everything, the parts included."""
        fields = [
            (name, [part.digest for part in kind.shapes], kind.several)
            if isinstance(kind, Parts)
            else (name, str(kind))
            for name, kind in sorted(self.kinds.items())
        ]
        return digest_of([(n, r.digest) for n, r in self.blueprint.methods.items()], fields)

    def reached_from(self, names: Iterable[str]) -> list[str]:
        """These names, and those in the methods that they lead to, other than through a table."""
        methods, reached = self.blueprint.methods, sorted(names)
        for name in reached:  # it grows as methods are found
            routine = methods.get(name) or getattr(self.kinds.get(name), "routine", None)
            if routine and not routine.is_outsider:
                reached += sorted(routine.names.difference(reached))
        return reached

    def seen_through(self, names: Iterable[str]) -> object:
        """All that code with these names depends on. Parts are reached through their tables, so
        that code serves any others that answer the same calls."""
        methods, reached = self.blueprint.methods, self.reached_from(names)
        if {"hasattr", "getattr"}.intersection(reached):
            return self.digest
        blueprint = self.blueprint
        seen: list[object] = []
        for name in reached:
            if (kind := self.kinds.get(name)) is not None:
                erased = ("parts", kind.several) if isinstance(kind, Parts) else kind
                seen.append((name, self.offsets[name], str(erased), name in blueprint.fixed))
            elif name in methods:
                how = name in blueprint.properties, name in blueprint.statics
                seen.append((name, methods[name].digest, how))
        return seen

    def parts_at(self, path: tuple[str, ...]) -> list["Shape"]:
        """Empty if the path does not lead to parts."""
        shapes = [self]
        for name in path:
            kinds = [shape.kinds.get(name) for shape in shapes]
            if not all(isinstance(kind, Parts) for kind in kinds):
                return []
            shapes = [part for kind in kinds if kind for part in kind.shapes]
        return shapes


class Instance(types.Type):  # type: ignore[misc]
    """`self` inside the methods of `root` if the path is None; else an object seen from outside:
    the part that the path leads to, or `root` itself."""

    def __init__(self, root: Shape, path: tuple[str, ...] | None = None) -> None:
        self.root, self.path = root, path
        route = "" if path is None else "_".join(("", *path, ""))
        super().__init__(f"{root.blueprint.name}_{root.digest[:16]}{route}")

    @property
    def key(self) -> object:
        return self.root, self.path

    def field_type(self, name: str) -> Any:
        kind = self.root.kinds[name]
        if not isinstance(kind, Parts):
            return kind
        part = Instance(self.root, (name,))
        return types.Array(part, 1, "C", readonly=True) if kind.several else part

    def adopt(self, kind: Any) -> Any:
        """A type that one of this part's methods returns, as its owner sees it."""
        if isinstance(kind, Instance):
            return Instance(self.root, (*(self.path or ()), *(kind.path or ())))
        if not instances_in(kind):
            return kind
        if isinstance(kind, types.BaseTuple):
            return types.BaseTuple.from_types([self.adopt(item) for item in kind])
        return kind.copy(dtype=self.adopt(kind.dtype))


def instances_in(kind: Any) -> list[Instance]:
    if isinstance(kind, types.BaseTuple | tuple):
        return [instance for item in kind for instance in instances_in(item)]
    if isinstance(kind, types.Array | types.List):
        return instances_in(kind.dtype)
    return [kind] if isinstance(kind, Instance) else []


register_model(Instance)(models.OpaqueModel)


@unbox(Instance)  # type: ignore[untyped-decorator]
def _from_address(kind: Instance, address: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_voidptr(address))


@box(Instance)  # type: ignore[untyped-decorator]
def _to_object(kind: Instance, address: Any, c: Any) -> Any:
    header = c.builder.bitcast(address, c.pyapi.pyobj.as_pointer())
    thing = c.builder.load(c.builder.gep(header, [cgutils.intp_t(1)]))
    c.pyapi.incref(thing)
    return thing
