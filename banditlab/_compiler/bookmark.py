"""Takes back what a method did to a compiled object, by copying the memory that it may write."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core import cgutils, types

from banditlab._compiler.arrays import address
from banditlab._compiler.classes import compiled
from banditlab._compiler.fields import keep_counting
from banditlab._compiler.instances import slots_of
from banditlab._compiler.jit import intrinsic
from banditlab._compiler.layouts import COUNT_AT, DATA_AT, ITEM_SIZE_AT, state_regions
from banditlab._compiler.lowering import Function
from banditlab._compiler.shapes import SLOT_BYTES, Parts
from banditlab._compiler.slots import Slots

_AN_ARRAY = -1  # in place of a size: the slot says where its array lies, and how long it is now
_CONSTANTS = (Parts, Function, types.NoneType, types.UnicodeType)


@intrinsic
def _copy_bytes(typing: Any, target: Any, source: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to, origin = (builder.inttoptr(value, cgutils.voidptr_t) for value in values[:2])
        cgutils.raw_memcpy(builder, to, origin, values[2], 1)
        return context.get_dummy_value()

    return types.none(types.intp, types.intp, types.intp), emit


@intrinsic
def _word_at(typing: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], cgutils.intp_t.as_pointer()))

    return types.intp(types.intp), emit


@intrinsic
def _count_reference(typing: Any, owner: Any, is_gained: Any) -> Any:
    """For the memory of an array, whose slot begins with the address of its owner."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = types.MemInfoPointer(types.voidptr)
        pointer = builder.inttoptr(values[0], context.get_value_type(kind))
        keep_counting(builder)
        with builder.if_else(values[1]) as (gained, lost):
            with gained:
                context.nrt.incref(builder, kind, pointer)
            with lost:
                context.nrt.decref(builder, kind, pointer)
        return context.get_dummy_value()

    return types.none(types.intp, types.boolean), emit


def _extent(place: int, size: int) -> tuple[int, int]:
    if size == _AN_ARRAY:
        return (
            _word_at(place + DATA_AT),
            _word_at(place + COUNT_AT) * _word_at(place + ITEM_SIZE_AT),
        )
    return place, size


@compiled
class Bookmark:
    """Copies what one method of an object may write, but for the array `scratch`, and random
    generators unless asked for them. It holds the arrays that may be replaced until `release`."""

    def __init__(self, thing: Any, method: str, generators: bool, scratch: Any) -> None:
        self.thing, self._asked = thing, (method, generators, scratch)

    def _before_freezing(self) -> None:
        if (found := _regions(self.thing, *self._asked)) is None:
            raise ValueError("it has changed in mid-run, so that its choice cannot be taken back")
        self.regions = np.array(found[0], dtype=np.int64).reshape(-1, 2)
        self.replaceable = np.array(found[1], dtype=np.int64)
        self.held, self.saved = np.zeros_like(self.replaceable), np.empty(0, dtype=np.uint8)

    def mark(self) -> None:
        self.release()
        for at in range(len(self.held)):
            self.held[at] = _word_at(self.replaceable[at])
            _count_reference(self.held[at], True)
        needed = 0
        for at in range(len(self.regions)):
            needed += _extent(self.regions[at, 0], self.regions[at, 1])[1]
        if needed > len(self.saved):
            self.saved = np.empty(2 * needed, dtype=np.uint8)
        self._copy(True)

    def restore(self) -> None:
        for at in range(len(self.held)):
            _count_reference(self.held[at], True)
            _count_reference(_word_at(self.replaceable[at]), False)
        self._copy(False)

    def release(self) -> None:
        for at in range(len(self.held)):
            _count_reference(self.held[at], False)
            self.held[at] = 0

    def _copy(self, saving: bool) -> None:
        kept = address(self.saved)
        for at in range(len(self.regions)):
            own, size = _extent(self.regions[at, 0], self.regions[at, 1])
            _copy_bytes(kept if saving else own, own if saving else kept, size)
            kept += size


@compiled
class Counters:
    """Adds 1 to the same whole-number field of several compiled objects."""

    def __init__(self, things: list[Any], name: str) -> None:
        self.things, self._name, self.value = tuple(things), name, np.zeros(1, dtype=np.int64)

    def _before_freezing(self) -> None:
        memory: list[Any] = [slots_of(thing) for thing in self.things]
        places = [slots.address + slots.shape.offsets[self._name] for slots in memory]
        self.places = np.array(places, dtype=np.int64)

    def advance(self) -> None:
        for at in range(len(self.places)):
            self.value[0] = _word_at(self.places[at]) + 1
            _copy_bytes(self.places[at], address(self.value), 8)


def bookmark(thing: Any, method: str, *, generators: bool, scratch: Any) -> Bookmark | None:
    """None if the object is not compiled, or if copying memory cannot undo the method."""
    can_undo = _regions(thing, method, generators, scratch) is not None
    return Bookmark(thing, method, generators, scratch) if can_undo else None


def _regions(
    thing: Any, method: str, generators: bool, scratch: Any
) -> tuple[list[tuple[int, int]], list[int]] | None:
    """Each place with its size; and the slots of the arrays that may be replaced."""
    if not slots_of(thing):
        return None
    family = dict.fromkeys(_with_parts(thing))  # several may hold one model
    shapes = [member._slots.shape for member in family]
    reached = _reach(shapes, method)
    if any(_needs_python(member._slots, reached) for member in family):
        return None
    regions, replaceable = [], []
    for member in family:
        slots = member._slots
        for name in sorted(
            reached & slots.shape.kinds.keys() - _only_read(member, reached, shapes)
        ):
            kind, place = slots.shape.kinds[name], slots.address + slots.shape.offsets[name]
            if _is_numbers(kind):
                regions.append((place, SLOT_BYTES if isinstance(kind, types.BaseTuple) else 8))
            elif isinstance(kind, types.Array) and kind.layout in "CF":
                if name in slots.moved:  # the slot comes back first, and then the array in it
                    regions.append((place, SLOT_BYTES))
                    replaceable.append(place)
                if kind.mutable and vars(member).get(name, member) is not scratch:
                    regions.append((place, _AN_ARRAY))
            elif name in slots.moved:
                return None
            elif isinstance(rng := vars(member).get(name), np.random.Generator):
                if (state := state_regions(rng.bit_generator)) is None:
                    return None
                regions += state * generators
            elif not isinstance(kind, _CONSTANTS):
                return None
    return regions, replaceable


def _only_read(member: Any, reached: set[str], shapes: list[Any]) -> set[str]:
    """The arrays whose writers, as its class lists them, are out of reach. It cannot speak for a
    user's code that names them."""
    arrays, writers = getattr(member, "_written_only_by", ((), ()))
    users = (routine.names for shape in shapes for routine in shape.blueprint.users_routines)
    return set(arrays).difference(*users) if reached.isdisjoint(writers) else set()


def _needs_python(slots: Slots, reached: set[str]) -> bool:
    """What Python changes is in no slot; and once it replaces a part, the places are others."""
    blueprint = slots.shape.blueprint
    return any(
        name in reached and method.request == "call" for name, method in blueprint.in_python.items()
    ) or any(blueprint.may_replace(name, is_list=name in slots.lists) for name in slots.parts)


def _is_numbers(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_numbers, kind))
    return isinstance(kind, types.Integer | types.Float | types.Boolean)


def _with_parts(thing: Any) -> Iterator[Any]:
    yield thing
    for part in thing._slots.all_parts():
        yield from _with_parts(part)


def _reach(shapes: list[Any], method: str) -> set[str]:
    """The attributes that a call may use, in any of the shapes."""
    reached = [method]
    for name in reached:  # it grows as methods are found
        for shape in shapes:
            held = getattr(shape.kinds.get(name), "routine", None)
            if routine := shape.blueprint.methods.get(name) or held:
                reached += routine.names.difference(reached)
    return set(reached)
