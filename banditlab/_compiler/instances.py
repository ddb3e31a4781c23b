"""Moves a Python object's state into slots that compiled code can use, and back.

The object stays what it was to Python. Its numbers, and the fields that its methods reassign, are
then read from the slots; its other arrays are shared with them.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from banditlab._compiler import bytecode, fixed, places
from banditlab._compiler.errors import CompileError, Place
from banditlab._compiler.fallback import run_as_python
from banditlab._compiler.interpreter import here
from banditlab._compiler.routines import routine_of
from banditlab._compiler.shapes import Blueprint, InPython, Parts, Shape, blueprint_of
from banditlab._compiler.slots import Slots, other_kind, plain_kind, readers

# Text and None are held for users alone: as options of ours, each would need its own machine code.
_ALWAYS_HELD = (np.ndarray, np.random.Generator)
_shapes: dict[object, Shape] = {}

_Blueprints = dict[tuple[type, frozenset[str]], Blueprint]


class Live:
    """The first base of the class that an object takes on once it is started or compiled."""

    _written_as: ClassVar[type]
    _lacks: ClassVar[frozenset[str]] = frozenset()
    _remake: ClassVar[tuple[Any, ...]]  # a function and its arguments, which give this class
    _slots: Any = None  # Slots; or False, if it must run as Python

    # Whatever a dataclass says of the recipe, its learner may change, and equals only itself.
    __eq__, __hash__, __setattr__ = object.__eq__, object.__hash__, object.__setattr__

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _blank, self._remake, state_of(self)

    def _before_freezing(self) -> None:
        """Its parts have their slots, and it is about to get its own."""

    def _after_assigning(self, name: str) -> None:
        """Someone else's code has set an attribute of a built-in object."""


def class_of(thing: Any) -> Any:
    """Its class without what starting adds: the checks of input, and the readers of slots."""
    return thing._written_as if isinstance(thing, Live) else type(thing)


def is_started(thing: Any) -> bool:
    """Whether it is a learner that we started or compiled, and so no recipe."""
    return isinstance(thing, Live)


def _blank(make: Callable[..., type], *arguments: Any) -> Any:
    return object.__new__(make(*arguments))


def state_of(thing: Any) -> dict[str, Any]:
    state = dict(vars(thing))
    slots = state.pop("_slots", None)
    for name in sorted(slots.moved) if slots else ():
        value, inherited = getattr(thing, name), slots.of_the_class.get(name)
        if not (value is inherited or (isinstance(value, int | float) and value == inherited)):
            state[name] = value
    return state


@functools.cache
def is_compiled(cls: type) -> bool:
    """A subclass without the decorator counts, unless it changes what compiled code would call."""
    for at, base in enumerate(cls.__mro__):
        if vars(base).get("_compiled"):
            added = {name for own in cls.__mro__[:at] for name in _methods(own)}
            return not any(hasattr(base, name) for name in added)
    return False


def _methods(cls: type) -> list[str]:
    code = (
        name for name, item in vars(cls).items() if isinstance(item, property) or callable(item)
    )
    return [name for name in code if name != "start" and not name.startswith("__")]


def live_class(cls: type, bases: tuple[type, ...], members: dict[str, Any]) -> type:
    about: dict[str, Any] = {
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__doc__": cls.__doc__,
    }
    hooks = ("_before_freezing", "_after_assigning")
    about |= {name: getattr(cls, name) for name in hooks if hasattr(cls, name)}
    if hasattr(cls, "start") and fixed.fixed_names(getattr(cls, "_written_as", cls)):
        about |= {"__setattr__": _assign, "__delattr__": _delete}
    return type(cls)(cls.__name__, bases, about | members)


@functools.cache
def helper_class(cls: type) -> type:
    return live_class(cls, (Live, cls), {"_written_as": cls, "_remake": (helper_class, cls)})


def slots_of(thing: Any, blueprints: _Blueprints | None = None) -> Slots | None:
    """Made on first use. None if the object, or a learner that it holds, is plain Python."""
    slots = thing._slots if isinstance(thing, Live) else None
    cls: Any = thing._written_as if isinstance(thing, Live) else type(thing)
    if slots is None and is_compiled(cls):
        if not isinstance(thing, Live):
            object.__setattr__(thing, "__class__", helper_class(cls))
        vars(thing)["_slots"] = False  # for now, in case one of its parts holds it in turn
        try:
            slots = _freeze(thing, {} if blueprints is None else blueprints)
        finally:
            vars(thing)["_slots"] = slots
    return slots or None


def _freeze(thing: Any, blueprints: _Blueprints) -> Slots | bool:
    if (made_from := (thing._written_as, thing._lacks)) not in blueprints:
        blueprints[made_from] = blueprint_of(*made_from)
        places.introduce(blueprints[made_from].users_routines)
    blueprint = blueprints[made_from]
    thing._before_freezing()
    values = blueprint.constants | vars(thing)
    del values["_slots"]
    kinds, users_names = {}, () if blueprint.is_ours else blueprint.names
    for name, value in values.items():
        kind = plain_kind(value)
        if kind is None and (held := learners_in(value)):
            if all([slots_of(part, blueprints) for part in held]):  # noqa: C419 (each must be tried)
                kind = Parts(
                    tuple(dict.fromkeys(part._slots.shape for part in held)), held is value
                )
            elif name in blueprint.names:
                return False
        elif kind is None and (isinstance(value, _ALWAYS_HELD) or name in users_names):
            kind = other_kind(value)
        if kind is not None:
            kinds[name] = kind
    shape, watches = _shape(blueprint, kinds, values), blueprint.watches
    if not blueprint.is_ours:
        # Read again, since Numba keeps one type for all functions that compile alike.
        held_routines = [routine_of(values[n]) for n, k in kinds.items() if hasattr(k, "routine")]
        places.introduce(held_routines)
        routines = [*blueprint.users_routines, *held_routines]
        if refusal := shape.refusal or _frozen_though_shared(routines, thing):
            run_as_python(blueprint.name, refusal)
            return False
        watches = [*watches, *(watch for routine in held_routines for watch in routine.watches)]
    slots = Slots(thing, shape, values, watches)
    for name in slots.moved:
        vars(thing).pop(name, None)
    object.__setattr__(thing, "__class__", _reading_class(thing.__class__, slots.shape))
    return slots


def _shape(blueprint: Blueprint, kinds: dict[str, Any], values: dict[str, Any]) -> Shape:
    # Numba's types are slow to hash, and there is only one of each.
    codes = frozenset((name, getattr(kind, "_code", kind)) for name, kind in kinds.items())
    if (identity := (blueprint.identity, codes)) not in _shapes:
        unheld = blueprint.names.intersection(values).difference(kinds)
        left_out = {name: f"a {type(values[name]).__name__}" for name in unheld}
        _shapes[identity] = Shape(blueprint, kinds, left_out)
    return _shapes[identity]


def _frozen_though_shared(routines: list[Any], thing: Any) -> CompileError | None:
    for routine, name, array in (found for one in routines for found in one.frozen_arrays()):
        for attribute, own in arrays_of(thing):
            if own.flags.writeable and np.may_share_memory(array, own):
                code = routine.function.__code__
                return CompileError(
                    f"{name} is also the attribute {attribute}, which may change, and compiled "
                    "code would keep a frozen copy",
                    f"write a method that reads self.{attribute}",
                    Place(code.co_filename, bytecode.line_that_names(code, name)),
                )
    return None


def arrays_of(thing: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Its own, and those of its compiled parts."""
    for name, value in state_of(thing).items():
        for item in value if type(value) in (list, tuple) else [value]:
            if isinstance(item, np.ndarray):
                yield name, item
            elif isinstance(item, Live) and item._slots:
                yield from ((f"{name}.{inner}", array) for inner, array in arrays_of(item))


def learners_in(value: Any) -> Any:
    """The started or compiled objects that a field consists of. A recipe is not one."""
    items = value if type(value) in (list, tuple) else [value]
    for item in items:
        if not isinstance(item, Live):
            marked, learns = hasattr(type(item), "_compiled"), hasattr(item, "learn")
            if not (marked or learns or isinstance(item, InPython)) or (
                marked and hasattr(item, "start")
            ):
                return None
            if isinstance(item, type):
                return None
    return items


def owners_of(thing: Any) -> list[Any]:
    """It, and every compiled object that holds it, however deep."""
    found = [thing]
    for one in found:  # it grows as owners are found
        owners = (owner() for owner in one._slots.owners)
        found += [owner for owner in owners if owner is not None and owner._slots]
    return found


def _is_in_use(thing: Any) -> bool:
    """Whether machine code that can reach its slots is waiting for a Python method."""
    waiting = {id(owner) for caller in here.callers for owner in owners_of(caller)}
    return bool(waiting) and any(id(owner) in waiting for owner in owners_of(thing))


def thaw(thing: Any) -> None:
    """Back to Python's own attributes, until the next compiled call; or as soon as may be."""
    if thing._slots and _is_in_use(thing):
        for owner in owners_of(thing):
            owner._slots.is_outdated, owner._slots.is_settled = True, False
    elif thing._slots:
        for owner in owners_of(thing):
            if owner._slots:
                state = state_of(owner)
                object.__setattr__(owner, "__class__", type(owner).__base__)
                object.__setattr__(owner, "__dict__", state)


def is_current(slots: Slots) -> bool:
    return not slots.is_outdated and all(watch.holds() for watch in slots.watches)


def current_slots(thing: Any) -> Slots | None:
    """Made anew if Python has changed what they rest on. Until they can be, it runs as Python."""
    slots: Slots | None = thing._slots
    if here.changed and any(thing in owners_of(one) for one in here.changed.values()):
        return None
    if slots and not is_current(slots):
        if _is_in_use(thing):
            return None
        _thaw_outdated(thing)
    return slots_of(thing) if thing._slots is None else thing._slots or None


def _thaw_outdated(thing: Any) -> None:
    if (slots := thing._slots) and not is_current(slots):
        for part in slots.all_parts():
            _thaw_outdated(part)
        thaw(thing)


@functools.cache
def _reading_class(cls: type, shape: Shape) -> type:
    writers = {"__setattr__": _assign, "__delattr__": _delete}
    return live_class(cls, (cls,), readers(shape) | writers)


def _assign(thing: Any, name: str, value: Any) -> None:
    is_by_us = sys._getframe(1).f_globals.get("__name__", "").startswith("banditlab.")
    if is_by_us and not thing._slots:
        object.__setattr__(thing, name, value)
    else:
        (write if is_by_us else write_for_user)(thing, name, value)


def write_for_user(thing: Any, name: str, value: Any) -> None:
    fixed.check_assignment(thing, name, value)
    write(thing, name, value)
    thing._after_assigning(name)


def write(thing: Any, name: str, value: Any) -> None:
    if slots := thing._slots:
        if name not in slots.untold and slots.set_number(name, value):
            return
        is_computed = isinstance(getattr(thing._written_as, name, None), property)
        if not is_computed and here.callers and _is_in_use(thing):
            vars(thing)[name], here.changed[id(thing)] = value, thing
            slots.untold.add(name)
            for owner in owners_of(thing):
                owner._slots.is_settled = False
            return
        if not is_computed:
            thaw(thing)
    object.__setattr__(thing, name, value)


def _delete(thing: Any, name: str) -> None:
    fixed.check_assignment(thing, name, NotImplemented)
    thaw(thing)
    if thing._slots and name in thing._slots.shape.kinds:
        raise AttributeError(f"{name} cannot be deleted while compiled code is using it")
    object.__delattr__(thing, name)
