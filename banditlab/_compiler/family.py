"""A learner and all that it holds, attribute by attribute."""

import inspect
from collections.abc import Hashable, Iterator
from typing import Any

from banditlab._compiler.derived import underived
from banditlab._compiler.instances import Live, class_of, slots_of, state_of
from banditlab._compiler.routines import is_ours
from banditlab._core.sources import is_library

Path = tuple[Any, ...]  # of attributes' names, and of `Index`es


class Index(tuple[Any]):
    pass


def spell_path(path: Path) -> str:
    steps = (f"[{step[0]!r}]" if isinstance(step, Index) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def at_path(thing: Any, path: Path) -> Any:
    for step in path:
        thing = thing[step[0]] if isinstance(step, Index) else getattr(thing, step)
    return thing


def inside(thing: Any) -> dict[Any, Any] | None:
    """By step of a path; None for what is not looked into, such as a library's object."""
    if isinstance(thing, Live):
        return state_of(thing)
    if isinstance(thing, list | tuple | dict):
        items = thing.items() if isinstance(thing, dict) else enumerate(thing)
        return {Index([key]): item for key, item in items}
    cls = type(thing)
    if not hasattr(thing, "__dict__") or isinstance(thing, type):
        return None
    is_learner = hasattr(cls, "learn") if is_ours(cls) else not is_library(cls.__module__)
    return dict(vars(thing)) if is_learner else None


def walk(
    thing: Any, path: Path = (), seen: dict[int, Any] | None = None
) -> Iterator[tuple[Path, Any]]:
    """Owners come before what they hold. What is held twice is looked into once."""
    seen = {} if seen is None else seen
    yield path, thing
    if id(thing) not in seen and (held := inside(thing)):
        seen[id(thing)] = thing
        for step, item in held.items():
            yield from walk(item, (*path, step), seen)


def users_compiled(thing: Any) -> dict[Path, Any]:
    """The objects in it that run as machine code made from a user's class."""
    return {
        path: one
        for path, one in walk(thing)
        if isinstance(one, Live) and (slots := slots_of(one)) and not slots.shape.blueprint.is_ours
    }


def users_classes(thing: Any) -> frozenset[Hashable]:
    """What tells apart the classes of `users_compiled`, and each from itself after an edit."""
    return frozenset(one._slots.shape.blueprint.identity for one in users_compiled(thing).values())


def calls_of(thing: Any, name: str) -> list[tuple[Any, ...]] | None:
    """The types that other objects pass to a user's compiled method; None if it is never called."""
    shape = thing._slots.shape
    method = shape.blueprint.methods.get(name)
    if not (method and method.is_users and name in shape.used):
        return None
    return [call.arguments for call in shape.linked if call.name == name and call.arguments]


def users_method(thing: Any, names: tuple[str, ...]) -> Any:
    """The outermost method of one of these names that a user wrote, or None."""
    for _, one in walk(thing):
        cls = underived(class_of(one))
        for method in (getattr(cls, name, None) for name in names):
            if inspect.isfunction(method) and not is_library(method.__module__ or "__main__"):
                return method
    return None
