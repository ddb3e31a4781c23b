"""Subclasses that are made for a run, so that a user's own class is never changed."""

import functools
import inspect
import linecache
from collections.abc import Callable
from typing import Any

from banditlab._compiler.bytecode import digest_of
from banditlab._compiler.instances import is_compiled
from banditlab._compiler.routines import is_ours


def derived(members_for: Callable[..., dict[str, Any]], base: type, *details: Any) -> type:
    """`base` with `members_for(base, *details)` added. It has its name, and compiles if it does."""
    # A user may decorate a class, or replace its methods, after it has played.
    members = (item for cls in _users_bases(base) for item in vars(cls).items())
    version = is_compiled(base), *(item for item in members if inspect.isfunction(item[1]))
    return _derived(members_for, base, details, version)


@functools.cache
def _users_bases(base: type) -> list[type]:
    return [cls for cls in base.__mro__[:-1] if not is_ours(cls)]


@functools.cache
def _derived(
    members_for: Callable[..., dict[str, Any]], base: type, details: tuple[Any, ...], version: Any
) -> type:
    if not (members := members_for(base, *details)):
        return base
    about = {name: getattr(base, name) for name in ("__module__", "__qualname__", "__doc__")}
    marks = {"_derivation": (members_for, base, *details), "_compiled": is_compiled(base)}
    return type(base)(base.__name__, (base,), about | marks | members)


def underived(cls: type) -> Any:
    """The class that someone wrote."""
    return underived(vars(cls)["_derivation"][1]) if "_derivation" in vars(cls) else cls


def pickled_form(cls: type) -> Any:
    """A derived class cannot be imported, so it travels as the call that made it."""
    if "_derivation" not in vars(cls):
        return cls
    members_for, base, *details = vars(cls)["_derivation"]
    return members_for, pickled_form(base), *details


def from_pickled_form(form: Any) -> Any:
    if isinstance(form, type):
        return form
    members_for, base, *details = form
    return derived(members_for, from_pickled_form(base), *details)


def functions_from(source: str, module: str, scope: dict[str, Any]) -> dict[str, Any]:
    """The functions that a text defines, as if in that module. A traceback shows their lines."""
    file, defined = f"<generated {digest_of(source)[:8]}>", dict[str, Any]()
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    exec(compile(source, file, "exec"), scope | {"__name__": module}, defined)
    return defined
