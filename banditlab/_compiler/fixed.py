"""The attributes of a built-in object that only its own code may change once it has started.

Our machine code checks no bounds, and our helpers keep copies of arguments. So a new `dim` would
crash, and a new `delta` would be ignored. A class lists what is free to change in `_adjustable`.
"""

import functools
import inspect
import numbers
from typing import Any

from banditlab._compiler import bytecode
from banditlab._compiler.routines import is_ours
from banditlab._core.component import Component


@functools.cache
def fixed_names(cls: type) -> frozenset[str]:
    ours = [base for base in cls.__mro__ if is_ours(base)]
    if not any(issubclass(base, Component) or "_compiled" in vars(base) for base in ours):
        return frozenset()
    fields = {name for base in ours for name in getattr(base, "__dataclass_fields__", ())}
    assigned = {"_dim"}.union(*(reading.assigned for reading in _readings(ours)))
    # A new argument does take effect in a subclass whose own methods read it.
    readings = _readings([base for base in cls.__mro__ if base not in ours])
    read = {name for reading in readings for name in reading.attributes} - assigned
    return frozenset((fields - read | assigned).difference(getattr(cls, "_adjustable", ())))


def _readings(classes: list[type]) -> list[bytecode.Reading]:
    """Without the methods that a dataclass is given, which read every field."""
    members = (member for cls in classes for member in vars(cls).items())
    own = (item for name, item in members if name == "__init__" or not name.startswith("__"))
    return [bytecode.read(inspect.unwrap(one).__code__) for one in own if inspect.isfunction(one)]


def check_assignment(thing: Any, name: str, value: Any) -> None:
    """Of a value that someone else's code gives."""
    cls = thing._written_as
    if "_is_starting" in vars(thing):
        return
    is_method = callable(value) and fixed_names(cls) and _is_our_method(getattr(cls, name, None))
    if (is_method or name in fixed_names(cls)) and not _is_same(getattr(thing, name, None), value):
        raise AttributeError(
            f"{name} cannot be changed once {cls.__name__} has started; give it as an argument, "
            "and start anew" + ", or call model.reset()" * (name == "model")
        )
    is_number = name in getattr(cls, "_adjustable", ()) and name != "model"
    if is_number and not isinstance(value, numbers.Real):
        raise AttributeError(f"{name} must be a number, not {value!r:.40}")
    if hasattr(thing, "_check_assignment"):
        thing._check_assignment(name, value)


def _is_our_method(member: Any) -> bool:
    return inspect.isfunction(member) and is_ours(member)


def _is_same(old: Any, new: Any) -> bool:
    return old is new or (type(old) is type(new) and isinstance(old, int | float) and old == new)
