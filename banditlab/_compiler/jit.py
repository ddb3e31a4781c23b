"""Functions that are compiled wherever they are called from.

A plain function needs no decorator: compiled code compiles the functions that it calls.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba._dispatcher import compute_fingerprint

from banditlab._compiler import lowering, places  # noqa: F401 (the first registers itself with Numba)
from banditlab._compiler.errors import BadAnswer
from banditlab._compiler.interpreter import Pending, here
from banditlab._compiler.routines import Style, routine_of
from banditlab._compiler.units import unit_for

_Function = TypeVar("_Function", bound=Callable[..., Any])


def by_types(find: Callable[[tuple[Any, ...]], Any]) -> Callable[[tuple[Any, ...]], Any]:
    """Gives what `find` returns for the types of some arguments. It asks once for each list."""
    found: dict[object, Any] = {}

    def look_up(arguments: tuple[Any, ...]) -> Any:
        try:
            key = compute_fingerprint(arguments)
        except NotImplementedError:  # it knows only arrays, numbers and tuples
            key = tuple(map(numba.typeof, arguments))
        if key not in found:
            found[key] = find(tuple(map(numba.typeof, arguments)))
        return found[key]

    return look_up


def as_from_python(error: Exception | None) -> BaseException | None:
    """What to raise once machine code has ended, with this error or with none."""
    pending, here.error, place = here.error, None, places.take()
    if not here.callers:
        here.retired.clear()
    if error is None:  # a compiled `try` may catch an error, but not Ctrl-C
        return None if isinstance(pending, Exception) else pending
    if isinstance(error, Pending):
        return pending
    own = ValueError(error.fault) if place and isinstance(error, BadAnswer) else error
    return places.raised_at(own, *place) if place else error


def _always_compiled(function: _Function, style: Style) -> _Function:
    def find(kinds: tuple[Any, ...]) -> Any:
        return unit_for(routine_of(call), kinds, for_python=True).code.entry_point

    look_up = by_types(find)

    def run(*arguments: Any) -> Any:
        try:
            return look_up(arguments)(*arguments)
        except Pending as error:
            raise as_from_python(error) or error from None

    call: Any = functools.wraps(function)(run)
    call.style = style
    return cast(_Function, call)


def kernel(function: _Function) -> _Function:
    """A function of arrays and numbers that checks no bounds and allocates nothing."""
    return _always_compiled(function, "lean")


def inlined(function: _Function) -> _Function:
    """A small kernel, compiled into each of its callers."""
    return _always_compiled(function, "inlined")


def merged(function: _Function) -> _Function:
    """A function that also runs as Python, and is compiled into each of its callers. That spares
    the passing of arrays and the counting of their references, in a loop where it shows."""
    function.style = "merged"  # type: ignore[attr-defined]
    return function


def outsider(method: _Function) -> _Function:
    """A method that calls its own object's through their table, as it would a part's. So it is
    compiled once for all classes, and an edit to those methods leaves it and its callers alone."""
    method.is_outsider = True  # type: ignore[attr-defined]
    return method


def intrinsic(typing: Callable[..., Any]) -> Callable[..., Any]:
    """A function written in LLVM's instructions, for compiled code alone."""
    return cast(Callable[..., Any], numba.extending.intrinsic(typing))


def in_python(function: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Give an intrinsic a meaning in Python, for the classes that may run either way."""

    def attach(instructions: _Function) -> _Function:
        kind = type("Intrinsic", (type(instructions),), {"__call__": staticmethod(function)})
        instructions.__class__ = kind
        return instructions

    return attach
