"""Serves machine code that asks for Python, and then brings the slots up to date.

The machine code is waiting, and will carry on with the same slots and the same types. So nothing
may thaw, and whatever is replaced stays alive until that code has returned.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba.core import types

from banditlab._compiler import errors, fields
from banditlab._compiler.instances import (
    arrays_of,
    is_current,
    learners_in,
    slots_of,
    thaw,
    write_for_user,
)
from banditlab._compiler.interpreter import functions, here, serve_with
from banditlab._compiler.shapes import Instance, Parts, Shape
from banditlab._compiler.slots import other_kind, plain_kind
from banditlab._compiler.units import link

_CASTS = {types.float64: float, types.int64: int, types.boolean: bool}


def _serve(thing: Any, request: str, arguments: tuple[Any, ...]) -> int:
    (kind, name, *keywords), given = request.split(), _kept(arguments)
    if thing is None:
        return functions[name](*given) or 0
    with _waiting(thing):
        return _REQUESTS[kind](thing, name, keywords, *given) or 0


@contextmanager
def _waiting(thing: Any) -> Iterator[None]:
    here.callers.append(thing)
    try:
        try:
            yield
        finally:
            _tell_the_slots(thing)
    finally:
        while here.changed:  # if one could not be told
            thaw(here.changed.popitem()[1])
        here.callers.pop()


def _kept(value: Any) -> Any:
    """An array that is only lent may lie in the shared rounds, and may not outlive the call."""
    if type(value) is tuple:
        return tuple(map(_kept, value))
    return value.copy() if isinstance(value, np.ndarray) and not value.flags.writeable else value


def _call(thing: Any, name: str, keywords: list[str], *given: Any) -> None:
    method, count = getattr(thing._written_as, name), len(given) - len(keywords)
    if method(thing, *given[:count], **dict(zip(keywords, given[count:], strict=True))) is not None:
        raise ValueError(
            f"{method.__qualname__} is marked @bl.python, so it cannot return a value to compiled "
            "code; keep the value in an attribute"
        )


def _copy(thing: Any, name: str, keywords: list[str]) -> int:
    twin = getattr(thing._written_as, name)(thing)
    slots = slots_of(twin)
    if not slots or not _stands_in(slots.shape, thing._slots.shape):
        raise ValueError(f"the copy of this {type(thing).__name__} does not compile as it does")
    here.retired.append((twin, slots))
    return slots.address


def _set(thing: Any, name: str, keywords: list[str], value: Any) -> None:
    write_for_user(thing, name, value)


def _put(thing: Any, name: str, keywords: list[str], index: int, value: Any) -> None:
    getattr(thing, name)[index] = value


_REQUESTS: dict[str, Any] = {"call": _call, "copy": _copy, "set": _set, "put": _put}
serve_with(_serve)


def _tell_the_slots(caller: Any) -> None:
    for thing in _with_failed_watches(caller):
        slots = thing._slots
        for watch in (watch for watch in slots.own_watches if not watch.holds()):
            raise ValueError(
                f"a Python method has changed {watch.name}, which the compiled methods of "
                f"{type(thing).__name__} take as a constant; keep it in an attribute"
            )
        slots.untold.update(name for name, watch in slots.lists.items() if not watch.holds())
        here.changed[id(thing)] = thing
    for thing in list(here.changed.values()):
        for name in sorted(thing._slots.untold):
            _tell(thing, name)
        del here.changed[id(thing)]


def _with_failed_watches(thing: Any) -> Iterator[Any]:
    if thing._slots and not all(watch.holds() for watch in thing._slots.watches):
        yield thing
        for part in thing._slots.all_parts():
            yield from _with_failed_watches(part)


def _tell(thing: Any, name: str) -> None:
    slots, value = thing._slots, getattr(thing, name)
    kind = slots.shape.kinds.get(name)
    if kind is None:
        if plain_kind(value) is not None:
            thaw(thing)  # it is a field from the next call on
    elif (_tell_of_parts if isinstance(kind, Parts) else _tell_of_value)(thing, name, value):
        if name in slots.moved:
            del vars(thing)[name]
    elif name in slots.shape.used:
        began = "compiled objects" if isinstance(kind, Parts) else kind
        raise ValueError(
            f"{type(thing).__name__}.{name} began as {began}, which compiled code cannot swap for "
            f"{plain_kind(value) or f'this {type(value).__name__}'}; start it with that type"
        )
    else:
        thaw(thing)
    slots.untold.remove(name)


def _tell_of_value(thing: Any, name: str, value: Any) -> bool:
    slots = thing._slots
    kind, given = slots.shape.kinds[name], plain_kind(value) or other_kind(value)
    if given is None or not fields.fits(kind, given):
        return False
    if kind in _CASTS:
        return bool(slots.set_number(name, _CASTS[kind](value)))
    if isinstance(kind, types.Array) and given != kind:
        others = (array for other, array in arrays_of(thing) if other != name)
        if any(np.may_share_memory(value, array) for array in others):
            raise ValueError(
                f"{type(thing).__name__}.{name} would be a view of another attribute, in an order "
                "that compiled code cannot follow; assign a .copy() of it"
            )
        value = vars(thing)[name] = np.array(value, order="F" if kind.layout == "F" else "C")
    here.retired.append(slots.get(name) if name in slots.moved else slots.shared[name])
    if name not in slots.moved:
        slots.shared[name] = value
    return bool(slots.set_counted(name, value)) or isinstance(kind, types.NoneType)


def _tell_of_parts(thing: Any, name: str, value: Any) -> bool:
    slots, members = thing._slots, learners_in(value)
    kind = slots.shape.kinds[name]
    if not members or (members is value) != kind.several or not all(map(slots_of, members)):
        return False
    strangers = {part._slots.shape for part in members}.difference(kind.shapes)
    if not all(_stands_in(shape, kind.shapes[0]) for shape in strangers):
        return False
    here.retired.append(earlier := slots.parts[name])
    slots.set_parts(thing, name, value)
    slots.shared[name] = value
    if name in slots.lists:
        slots.lists[name].follow(value)
    new = [part._slots for part in members if part._slots not in earlier.memory]
    is_watched = name in slots.lists or type(value) is not list
    if strangers or not is_watched or any(own.watches or not is_current(own) for own in new):
        thaw(thing)
    return True


def _stands_in(new: Shape, old: Shape) -> bool:
    """Fill its table as the other's is filled, so that the waiting code can call it.

    A call that it cannot answer is left out, and is an error only if it is made.
    """
    for call, expected in list(old.linked.items()) if new is not old else ():
        try:
            link(Instance(new, ()), call)
        except (errors.CompileError, *errors.FAILURES):
            continue
        if not _are_alike(new.linked[call], expected):
            return False
    return True


def _are_alike(new: Any, old: Any) -> bool:
    if isinstance(new, types.BaseTuple) and isinstance(old, types.BaseTuple):
        return len(new) == len(old) and all(map(_are_alike, new, old))
    if isinstance(getattr(new, "dtype", None), Instance):
        return type(new) is type(old) and _are_alike(new.dtype, old.dtype)
    if not (isinstance(new, Instance) and isinstance(old, Instance)):
        return bool(new == old)
    if not new.path or not old.path:  # the objects themselves
        return not new.path and not old.path
    known = old.root.parts_at(old.path)[0]
    return all(_stands_in(shape, known) for shape in new.root.parts_at(new.path))
