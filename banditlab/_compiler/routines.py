"""A Python function as Numba will see it: its code, and all the globals that get frozen into it."""

import copy
import enum
import functools
import hashlib
import inspect
import sys
import types
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from banditlab._compiler import bytecode
from banditlab._compiler.bytecode import digest_of
from banditlab._compiler.interpreter import stand_in
from banditlab._compiler.watches import NameWatch
from banditlab._core.sources import is_library

# "checked" is a user's code, and "jitted" is such code under Numba's own decorator. "trusted" is
# ours, without bounds checks. "lean" also cannot allocate, so it counts no references; "inlined" is
# lean code that melts into its callers, and "merged" is trusted code that does.
# "library" is one call of NumPy's, taken out of a user's code.
Style = Literal["checked", "jitted", "trusted", "merged", "lean", "inlined", "library"]

_TOOLCHAIN = {"numpy", "numba", *sys.stdlib_module_names}  # their versions are in every key
_THIS_PROCESS = uuid.uuid4().hex


@dataclass(frozen=True, eq=False)
class Routine:
    function: Any
    style: Style
    scope: dict[str, Any]  # the globals and closure cells that it names
    helpers: tuple["Routine", ...]
    names: frozenset[str]  # every name in it and its helpers, attributes included
    assigned: frozenset[str]  # the attributes that they assign to
    indexed: frozenset[str]  # those whose items they assign to
    watches: tuple[NameWatch, ...]  # on what they have frozen
    arrays: tuple[tuple[str, np.ndarray], ...]  # by name; the scope holds copies of them
    digest: str

    @property
    def is_users(self) -> bool:
        return self.style in ("checked", "jitted")

    @property
    def is_outsider(self) -> bool:
        return hasattr(self.function, "is_outsider")

    @property
    def identity(self) -> tuple[str, str, int]:
        """Equal code in another place shares machine code, but not its error messages."""
        code = self.function.__code__
        return self.digest, code.co_filename, code.co_firstlineno

    def frozen_arrays(self) -> Iterator[tuple["Routine", str, np.ndarray]]:
        """Each array that is copied into its code or a helper's, with the name that leads to it."""
        if self.is_users:
            yield from ((self, name, array) for name, array in self.arrays)
            for helper in self.helpers:
                yield from helper.frozen_arrays()

    def clone(self, name: str) -> Any:
        """A copy that calls routines in place of functions, and that any process can load."""
        original, scope = self.function, self.scope
        cells = tuple(types.CellType(scope.get(free)) for free in original.__code__.co_freevars)
        twin = types.FunctionType(
            original.__code__, scope | {"__name__": __name__}, name, original.__defaults__, cells
        )
        twin.__qualname__, twin.__kwdefaults__ = name, original.__kwdefaults__
        return twin


@dataclass(frozen=True, eq=False)
class Vectorised:
    """A function under `numba.vectorize`. Without signatures it takes any types."""

    routine: Routine
    signatures: tuple[Any, ...]


class _Namespace(types.ModuleType):
    pass


def is_ours(thing: Any) -> bool:
    return str(thing.__module__).partition(".")[0] == "banditlab"


def routine_of(function: Any, callers: tuple[Any, ...] = ()) -> Routine:
    """A user's function is read anew each time, since a notebook may have changed its globals."""
    if hasattr(function, "py_func"):
        return _Survey(function.py_func, "jitted", callers).routine()
    if not is_ours(function):
        return _Survey(function, "checked", callers).routine()
    if function not in _OURS:
        style: Any = getattr(function, "style", "trusted")
        own = function.__wrapped__ if style in ("lean", "inlined") else function
        own = stand_in(own.__name__, own) if getattr(own, "request", None) == "run" else own
        _OURS[function] = _Survey(own, style, callers).routine()
    return _OURS[function]


_OURS: dict[Any, Routine] = {}


@functools.cache
def written(source: str, guard: Any = None) -> Routine:
    """A routine from the text of a lambda, which may call `guard`."""
    return generated(eval(source, {"__name__": __name__, "guard": guard}))


@functools.cache
def library_call(source: str) -> Routine:
    """From the text of a lambda, which may use `np`."""
    function = eval(source, {"__name__": __name__, "np": np})
    function.source = source
    return _Survey(function, "library", ()).routine()


def generated(function: Any) -> Routine:
    return _Survey(function, "trusted", ()).routine()


class _Survey:
    def __init__(self, function: Any, style: Style, callers: tuple[Any, ...]) -> None:
        self._function, self._style, self._callers = function, style, (*callers, function)
        self._reading = bytecode.read(function.__code__)
        self._helpers: list[Routine] = []
        self._watches: list[NameWatch] = []
        defaults = _defaults(function).items()
        self._arrays = [(name, array) for name, own in defaults for array in _arrays_in(own)]

    def routine(self) -> Routine:
        function, reading = self._function, self._reading
        readers: dict[str, Any] = {
            name: functools.partial(function.__globals__.get, name)
            for name in sorted(reading.loaded & function.__globals__.keys())
        }
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            readers[name] = type(None) if name == "__class__" else functools.partial(_held, cell)
        scope = {name: self._take(name, read, self._callers) for name, read in readers.items()}
        helpers, frozen = self._helpers, (*_defaults(function).items(), *scope.items())
        return Routine(
            function,
            self._style,
            scope,
            tuple(helpers),
            reading.names.union(*(helper.names for helper in helpers)),
            reading.assigned.union(*(helper.assigned for helper in helpers)),
            reading.indexed.union(*(helper.indexed for helper in helpers)),
            (*self._watches, *(watch for helper in helpers for watch in helper.watches)),
            tuple(self._arrays),
            digest_of(reading.digest, self._style, _describe(frozen)),
        )

    def _take(self, name: str, read: Any, inside: tuple[Any, ...]) -> Any:
        value = read()
        if self._style in ("checked", "jitted") and not inspect.ismodule(value):
            self._watches.append(NameWatch(name, read))
        if arrays := list(_arrays_in(value)):  # the digest must go on describing them
            self._arrays += [(name, array) for array in arrays]
            return copy.deepcopy(value)
        return self._freeze(value, inside)

    def _freeze(self, value: Any, inside: tuple[Any, ...]) -> Any:
        """Functions become routines, also where they are reached through a module or a class."""
        is_numbas = type(value).__module__.startswith("numba.")
        jitted = getattr(value, "_dispatcher", value) if is_numbas else value
        function = getattr(jitted, "py_func", None) if is_numbas else value
        if any(one is other for one in (value, function) for other in inside):
            return function or value  # recursion, which is refused
        if inspect.isfunction(function) and (is_ours(function) or not is_library(_home(function))):
            self._helpers.append(helper := routine_of(jitted, self._callers))
            if jitted is value:
                return helper
            return Vectorised(helper, tuple(jitted.overloads) if value._frozen else ())
        if not _is_opened(value):
            return value
        namespace = _Namespace(value.__name__)
        is_foreign = inspect.ismodule(value) and value.__name__ != "banditlab"
        for name in sorted(self._reading.names - {"start"}):
            if not name.startswith("__") and (
                name in vars(value) if is_foreign else hasattr(value, name)
            ):
                read = functools.partial(getattr, value, name, None)
                setattr(namespace, name, self._take(name, read, (*inside, value)))
        return namespace


def _held(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the variable is yet to be assigned
        return None


def _home(thing: Any) -> str:
    return getattr(thing, "__module__", None) or "__main__"


def _is_opened(value: Any) -> bool:
    if inspect.ismodule(value):
        return value.__name__.partition(".")[0] not in _TOOLCHAIN or not is_library(value.__name__)
    return (
        isinstance(value, type)
        and not issubclass(value, tuple | enum.Enum | Exception)
        and (is_ours(value) or not is_library(value.__module__))
    )


def _defaults(function: Any) -> dict[str, Any]:
    code = function.__code__
    last_first = reversed(code.co_varnames[: code.co_argcount])
    by_name = dict(zip(last_first, reversed(function.__defaults__ or ()), strict=False))
    return by_name | (function.__kwdefaults__ or {})


def _arrays_in(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _arrays_in(item)


def _describe(value: Any) -> object:
    """Equal in every process for values that compile alike, and different for all others."""
    if value is None or isinstance(value, int | float | complex | str | bytes | np.generic):
        return type(value).__name__, value
    if isinstance(value, Routine):
        return value.digest
    if isinstance(value, Vectorised):
        return value.routine.digest, str(value.signatures)
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_describe(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, _Namespace):
        return _describe(tuple(vars(value).items()))
    if isinstance(value, enum.EnumType):
        return repr(list(value))
    maker = type(value).__module__
    if isinstance(value, enum.Enum | np.dtype | slice | range) or maker.startswith(
        "numba.core.types"
    ):
        return repr(value)
    home = _home(getattr(value, "__wrapped__", value))
    if maker.startswith(("ctypes", "_cffi")) or (
        maker.startswith("numba") and not is_library(home)
    ):
        return _THIS_PROCESS, id(value)  # machine code that we cannot look into
    named = ("__module__", "__name__", "_fields", "_field_defaults")
    return type(value).__name__, [str(getattr(value, name, "")) for name in named], _release(home)


@functools.cache
def _release(module_name: str) -> object:
    """What changes when the library is upgraded."""
    top = module_name.partition(".")[0]
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if top in (*_TOOLCHAIN, "banditlab") or not is_library(top) or not Path(file or "").is_file():
        return None
    return getattr(sys.modules.get(top), "__version__", None), Path(file or "").stat().st_mtime
