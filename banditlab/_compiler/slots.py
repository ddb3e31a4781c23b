"""One compiled object's memory: which values it can hold, and how Python writes and reads them."""

import ctypes
import functools
import inspect
import struct
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import imputils, registry, types

from banditlab._compiler import errors
from banditlab._compiler.fields import replace
from banditlab._compiler.jit import intrinsic
from banditlab._compiler.lowering import Function
from banditlab._compiler.routines import routine_of
from banditlab._compiler.shapes import SLOT_BYTES, Parts, Shape
from banditlab._compiler.units import unit_for
from banditlab._compiler.watches import ListWatch, NameWatch

_FORMATS = {types.float64: "d", types.int64: "q", types.boolean: "?"}
_NUMBERS = {float: types.float64, int: types.int64, bool: types.boolean}

# Fields that hold one array give Python one array, so that a copy of the object does as well.
_as_python_sees: weakref.WeakValueDictionary[object, Any] = weakref.WeakValueDictionary()


class Slots:
    """One object's memory. It keeps alive all that the memory points to."""

    def __init__(
        self, thing: Any, shape: Shape, values: dict[str, Any], watches: list[NameWatch]
    ) -> None:
        self._counted: list[tuple[Any, int]] = []
        plan = _plan(shape)
        self.shape, self.moved = shape, plan.moved
        self.owners: list[weakref.ref[Any]] = []
        self.memory = ctypes.create_string_buffer(shape.size)
        self.address = ctypes.addressof(self.memory)
        self.shared = {name: values[name] for name in values.keys() - plan.moved}
        self.of_the_class = {name: values[name] for name in plan.moved.difference(vars(thing))}
        words = [plan.table, id(thing)]
        for name, as_words in plan.packed:
            words += as_words(values[name]) if as_words else (values[name],)
        plan.layout.pack_into(self.memory, 0, *words)
        for name in plan.counted:
            put, _, drop = _accessors(shape.kinds[name])
            put(self.address + shape.offsets[name], values[name])
            self._counted.append((drop, self.address + shape.offsets[name]))
        self.parts: dict[str, _Held] = {}
        for name in plan.parts:
            self.set_parts(thing, name, values[name])
        self.lists = {
            name: ListWatch(values[name]) for name in plan.parts if type(values[name]) is list
        }
        self.own_watches = watches
        inner = (watch for part in self.all_parts() for watch in part._slots.watches)
        self.watches: list[Any] = [*dict.fromkeys([*watches, *self.lists.values(), *inner])]
        self.is_outdated = False  # it no longer stands for the object, but is still in use
        self.untold: set[str] = set()  # the attributes that Python has set while it was in use
        self.is_settled = not self.watches  # a call need not ask about any of these

    def all_parts(self) -> list[Any]:
        return [part for held in self.parts.values() for part in held.members]

    def set_number(self, name: str, value: Any) -> bool:
        """Says whether the field is a number of that type."""
        kind = plain_kind(value)
        if fits := kind in _FORMATS and self.shape.kinds.get(name) is kind:
            struct.pack_into(_FORMATS[kind], self.memory, self.shape.offsets[name], value)
        return fits

    def set_counted(self, name: str, value: Any) -> bool:
        """Says whether the field counts references. The value must be of its type."""
        if counts := name in _plan(self.shape).counted:
            _accessors(self.shape.kinds[name])[0](self.address + self.shape.offsets[name], value)
        return counts

    def set_parts(self, thing: Any, name: str, value: Any) -> None:
        members = tuple(value) if self.shape.kinds[name].several else (value,)
        memory = [part._slots for part in members]
        addresses = np.array([slots.address for slots in memory], dtype=np.intp)
        if name in self.parts and len(earlier := self.parts[name].addresses) == len(addresses):
            earlier[:], addresses = addresses, earlier  # machine code may be looping over them
        self.parts[name] = _Held(members, memory, addresses)
        words = (0, 0, *_array_words(addresses)) if value is not members[0] else (addresses[0],)
        struct.pack_into(f"{len(words)}q", self.memory, self.shape.offsets[name], *words)
        owner = weakref.ref(thing)
        for slots in memory:
            if not any(known is owner for known in slots.owners):
                slots.owners = [*(known for known in slots.owners if known() is not None), owner]

    def get(self, name: str) -> Any:
        """A field that has moved, and counts references."""
        kind, offset = self.shape.kinds[name], self.shape.offsets[name]
        value = _accessors(kind)[1](self.address + offset)
        if isinstance(kind, types.Array):
            return _as_python_sees.setdefault((kind, *_array_words(value)), value)
        return value

    def __del__(self) -> None:
        for drop, slot in self._counted:
            drop(slot)


class _Held(NamedTuple):
    members: tuple[Any, ...]
    memory: list[Slots]
    addresses: np.ndarray


class _Plan(NamedTuple):
    """How to fill the slots of a shape."""

    table: int
    layout: struct.Struct  # of the table's address, the object's, and the packed fields
    packed: list[tuple[str, Callable[[Any], Any] | None]]
    counted: list[str]  # the fields that Numba must write, since they count references
    parts: list[str]
    moved: frozenset[str]  # those that compiled code may change without Python seeing


@functools.cache
def _plan(shape: Shape) -> _Plan:
    formats, counted, parts, moved = "=2q", [], [], set()
    packed: list[tuple[str, Any]] = []
    for name, offset in shape.offsets.items():
        kind, is_assigned = shape.kinds[name], name in shape.blueprint.assigned
        gap = f"{offset - struct.calcsize(formats)}x"
        if kind in _FORMATS:
            formats += gap + _FORMATS[kind]
            packed.append((name, None))
            moved.add(name)
        elif isinstance(kind, Parts):
            parts.append(name)
        elif isinstance(kind, types.Array) and shape.blueprint.is_ours and not is_assigned:
            # Our methods never let these out, so they need no owner and no count of references.
            formats += f"{gap}16x{3 + 2 * kind.ndim}q"
            packed.append((name, _array_words))
        elif not isinstance(kind, Function | types.NoneType):
            counted.append(name)
            moved.update([name] * is_assigned)
    table = shape.table.ctypes.data
    return _Plan(table, struct.Struct(formats), packed, counted, parts, frozenset(moved))


def _array_words(array: np.ndarray) -> tuple[int, ...]:
    return array.size, array.itemsize, array.ctypes.data, *array.shape, *array.strides


def readers(shape: Shape) -> dict[str, property]:
    """For the fields that have moved."""
    return {name: _reader(shape, name) for name in _plan(shape).moved}


def _reader(shape: Shape, name: str) -> property:
    kind, offset = shape.kinds[name], shape.offsets[name]
    unpack = struct.Struct(_FORMATS[kind]).unpack_from if kind in _FORMATS else None

    def read(thing: Any) -> Any:
        if name in (state := thing.__dict__):  # the slot is yet to be told
            return state[name]
        return unpack(thing._slots.memory, offset)[0] if unpack else thing._slots.get(name)

    return property(read)


def plain_kind(value: Any) -> Any:
    """The type of a number or of a contiguous array of them, and None for anything else."""
    cls = type(value)
    if cls is np.ndarray and (flags := value.flags).c_contiguous and flags.aligned:
        return _array_kind(value.dtype, value.ndim, flags.writeable)
    if cls not in _NUMBERS and isinstance(value, np.generic) and value.dtype.kind in "bifu":
        cls = type(value := value.item())
    return None if cls is int and not -(2**63) <= value < 2**63 else _NUMBERS.get(cls)


def other_kind(value: Any) -> Any:
    """None if compiled code cannot hold the value."""
    if inspect.isfunction(getattr(value, "py_func", value)):
        return Function(routine_of(value))
    if callable(value) or not _is_held_alike(value):
        return None
    try:
        kind = numba.typeof(value)
    except (ValueError, *errors.FAILURES):
        return None
    return kind if isinstance(value, str | np.random.Generator | None) or _fits(kind) else None


def _is_held_alike(value: Any) -> bool:
    """Not a list, whose changes would stay in machine code; nor an array with rules of its own."""
    if isinstance(value, tuple):
        return all(_is_held_alike(item) and not callable(item) for item in value)
    if isinstance(value, np.ndarray):
        return type(value) in (np.ndarray, np.memmap) and value.dtype != np.float16
    if isinstance(value, int):
        return -(2**63) <= value < 2**63
    return not isinstance(value, list | set | dict)


@functools.cache
def _fits(kind: Any) -> bool:
    context = registry.cpu_target.target_context
    if not _is_of_numbers(kind):
        context.refresh()  # with a warm cache, nothing else teaches Numba how the rest is laid out
    try:
        return bool(context.get_abi_sizeof(context.get_data_type(kind)) <= SLOT_BYTES)
    except (KeyError, *errors.FAILURES):
        return False


def _is_of_numbers(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_of_numbers, kind))
    return isinstance(getattr(kind, "dtype", kind), types.Number | types.Boolean)


@functools.cache
def _array_kind(dtype: np.dtype[Any], ndim: int, writable: bool) -> Any:
    if dtype.kind not in "biufc" or dtype == np.float16 or not dtype.isnative or ndim > 5:
        return None
    return types.Array(numba.from_dtype(dtype), ndim, "C", readonly=not writable)


@functools.cache
def _accessors(kind: Any) -> tuple[Any, Any, Any]:
    """Put a value into a slot, get it, and let go of it."""
    named = types.TypeRef(kind)
    put, get, drop = (
        unit_for(routine_of(function), (types.intp, *rest), for_python=True).code.entry_point
        for function, rest in ((_put, [kind]), (_get, [named]), (_drop, [named]))
    )
    return put, lambda slot: get(slot, kind), lambda slot: drop(slot, kind)


def _slot(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    return builder.inttoptr(address, context.get_data_type(kind).as_pointer())


@intrinsic
def _store(typing: Any, address: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        replace(context, builder, kind, _slot(context, builder, kind, values[0]), values[1])
        return context.get_dummy_value()

    return types.none(address, kind), emit


@intrinsic
def _load(typing: Any, address: Any, named: Any, keeps: Any) -> Any:
    """A new reference if the slot keeps its own; else that very one."""
    kind = named.instance_type

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = context.unpack_value(builder, kind, _slot(context, builder, kind, values[0]))
        with builder.if_then(values[2]):
            imputils.impl_ret_borrowed(context, builder, kind, value)
        return value

    return kind(address, named, types.boolean), emit


def _put(address: int, value: Any) -> None:
    _store(address, value)


def _get(address: int, kind: Any) -> Any:
    return _load(address, kind, True)


def _drop(address: int, kind: Any) -> None:
    _load(address, kind, False)
