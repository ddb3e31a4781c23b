"""A digest of everything that a run's result depends on: arguments, data and the user's code."""

import dis
import functools
import hashlib
import importlib
import inspect
import sys
import types
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler import bytecode
from banditlab._compiler.classes import is_our_start
from banditlab._compiler.routines import is_ours
from banditlab._core.component import Component
from banditlab._core.sources import FAULTS, describe_module, is_library

_CODE = (type, types.FunctionType, types.ModuleType, property, staticmethod, classmethod)
_SETTINGS = (int, float, str, tuple, frozenset, np.generic, np.ndarray, type(None))


def fingerprint(*values: object) -> str:
    try:
        return _digest(repr(_Description().of(values, exact=False)).encode())
    except TypeError as error:
        raise ValueError(f"runs cannot be stored, because {error}; make it picklable") from error


class Binding(NamedTuple):
    """A global or a class's attribute that a user's code reads, and that its file may not give."""

    module: str
    owner: type | None  # None for the module itself
    name: str
    value: Any


class Survey(NamedTuple):
    """What a value rests on, outside itself."""

    modules: set[str]  # the user's, and the libraries that their code names
    code: dict[str, set[str]]  # the digests of the user's functions, by name
    bindings: dict[object, Binding]


def survey(value: object) -> Survey:
    description = _Description(is_survey=True)
    description.of(value, exact=True)
    description.found.modules.difference_update({"banditlab", "__main__"})
    return description.found


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class _Arguments(NamedTuple):
    """Those of a built-in class, to which reg=1 is reg=1.0, and a list is a tuple."""

    by_name: dict[str, Any]


class _Description:
    def __init__(self, *, is_survey: bool = False) -> None:
        self.found, self._is_survey = Survey(set(), defaultdict(set), {}), is_survey
        self._seen: dict[int, tuple[int, object]] = {}

    def of(self, value: Any, *, exact: bool) -> object:
        """Nested lists of plain values, equal in every process for equal things."""
        if isinstance(value, types.FunctionType) and is_our_start(value):
            value = inspect.unwrap(value)
        if isinstance(value, np.generic):
            plain = self.of(value.item(), exact=exact)
            return (value.dtype.str, plain) if exact else plain
        if isinstance(value, float) and value.is_integer() and not exact:
            return int(value)
        if value is None or isinstance(value, int | float | complex | str | bytes):
            return value
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return self.of(value.tolist(), exact=exact)
            return value.shape, value.dtype.str, self._is_survey or _digest(value.tobytes())
        if type(value) in (list, tuple):
            items = [self.of(item, exact=exact) for item in value]
            return type(value)(items) if exact else items
        if isinstance(value, set | frozenset):
            return sorted(repr(_Description().of(item, exact=exact)) for item in value)
        if isinstance(value, _Arguments):
            return self.of(value.by_name, exact=False)
        if isinstance(value, Binding):  # it may be a lock or a file, which says nothing
            with suppress(Exception):
                return value.name, self.of(value.value, exact=True)
            return value.name
        if id(value) in self._seen:
            return "again", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value  # holding it keeps its id from being reused
        if type(value) is dict:  # a user's code may depend on the order
            items = list(value.items())
            return self.of(
                items if exact else sorted(items, key=lambda item: repr(item[0])), exact=exact
            )
        is_built_in = is_ours(value if isinstance(value, type) else type(value))
        return self.of(self._parts(value), exact=not is_built_in)

    def _parts(self, value: Any) -> object:
        if isinstance(value, types.MappingProxyType):
            return dict(value)
        if isinstance(value, Component):
            built_with = type(value), _Arguments(value._identity())
            return built_with if is_ours(type(value)) else (*built_with, _sorted(value._state()))
        if isinstance(value, types.ModuleType):
            # Its file may have been edited since it was imported, so what it holds now counts too.
            held = {} if is_library(value.__name__) else vars(value)
            plain = {
                name: item
                for name, item in held.items()
                if isinstance(item, _CODE + _SETTINGS) and not name.startswith("__")
            }
            return self._module(value.__name__), self._bindings(value.__name__, None, plain)
        if isinstance(value, type | types.FunctionType):
            name = value.__qualname__
            return name, self._module(_home(value)), self._definition(value)
        if isinstance(value, types.CodeType):
            form = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            steps = value.co_code, value.co_exceptiontable, value.co_names, value.co_consts
            return form, steps
        if isinstance(value, property):
            return value.fget
        if isinstance(value, functools.cached_property):
            return value.func
        if isinstance(value, functools.partial):  # what it pickles as changes once it is pickled
            return value.func, value.args, value.keywords
        if type(value).__module__.startswith("numba.") and hasattr(value, "_dispatcher"):
            return value._dispatcher.py_func, value._frozen and value.types  # numba.vectorize
        if hasattr(value, "__wrapped__"):  # static and class methods, cached and jitted functions
            return value.__wrapped__
        if isinstance(value, np.ufunc):
            return value.__name__
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            if not self._is_survey:
                raise
            return None
        if isinstance(reduced, str):
            return reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _module(self, name: str) -> object:
        self.found.modules.add(name.partition(".")[0])
        return describe_module(name)

    def _bindings(self, module: str, owner: type | None, held: Mapping[str, Any]) -> list[Binding]:
        bindings = [Binding(module, owner, name, value) for name, value in _sorted(held)]
        for one in bindings:
            if not is_library(module) and not _is_from_the_file(one):
                self.found.bindings[module, owner, one.name] = one
        return bindings

    def _definition(self, code: Any) -> object:
        """What a user's class or function is made of. A library's is known by its version."""
        closure = [cell.cell_contents for cell in getattr(code, "__closure__", None) or ()]
        if is_library(home := _home(code)):
            return closure
        if isinstance(code, type):
            own = {
                name: item
                for name, item in vars(code).items()
                if isinstance(item, _CODE) or not name.startswith(("__", "_abc_"))
                if not name.startswith("__annotate")  # from Python 3.14, annotations are a function
                if isinstance(item, property) or not inspect.isdatadescriptor(item)
            }
            return code.__bases__, self._bindings(home, code, own)
        reading, scope = bytecode.read(code.__code__), code.__globals__
        if "<" not in code.__qualname__:  # a lambda or a local function travels by value
            self.found.code[f"{home}.{code.__qualname__}"].add(reading.digest)
        used = {name: scope[name] for name in reading.loaded & scope.keys()}
        imported = [_imported(name) for name in sorted(_operands(code.__code__, "IMPORT_NAME"))]
        modules = [
            item for item in (*dict(_sorted(used)).values(), *imported) if inspect.ismodule(item)
        ]
        reached = [self._reached_in(module, reading.names) for module in modules]
        described = [one if inspect.ismodule(one) else self._module(one) for one in imported]
        read = self._bindings(scope.get("__name__", home), None, used)
        defaults = code.__defaults__, code.__kwdefaults__
        return code.__code__, defaults, closure, described, read, reached

    def _reached_in(self, module: Any, names: frozenset[str]) -> list[Binding]:
        """Of a library, only its numbers, in case it has changed under the same version."""
        if module.__name__.partition(".")[0] in sys.stdlib_module_names and is_library(
            module.__name__
        ):
            return []
        kinds = (int, float, np.ndarray) if is_library(module.__name__) else object
        named = {name: item for name, item in vars(module).items() if name in names}
        held = {n: v for n, v in named.items() if isinstance(v, kinds) and not n.startswith("__")}
        return self._bindings(module.__name__, None, held)


def _imported(name: str) -> Any:
    """A user's module, imported now so that what it holds can count; or else its name."""
    with suppress(*FAULTS):
        return name if is_library(name) or name == "__main__" else importlib.import_module(name)
    return name


def _is_from_the_file(binding: Binding) -> bool:
    """Whether it is code that importing the module defines, under that name."""
    value = binding.value
    if inspect.isfunction(value) and not is_our_start(value):
        place = binding.owner.__qualname__ + "." if binding.owner else ""
        is_put_there = value.__qualname__ != place + binding.name or _home(value) != binding.module
        return not is_put_there or binding.name.startswith("__")
    is_code = callable(value) and not isinstance(value, functools.partial)
    return is_code or inspect.ismodule(value) or hasattr(type(value), "__get__")


def _home(code: Any) -> str:
    """A dataclass's methods have no module if the class's own is not in `sys.modules`."""
    return code.__module__ or "__main__"


def _sorted(names: Mapping[str, object]) -> list[tuple[str, object]]:
    return sorted(names.items(), key=lambda item: item[0])


def _operands(code: types.CodeType, operation: str) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname == operation}
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return own.union(*(_operands(constant, operation) for constant in inner))
