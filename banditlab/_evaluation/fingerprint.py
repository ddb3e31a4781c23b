"""A digest of everything that a run's result depends on: arguments, data and the user's code."""

import hashlib
import inspect
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from banditlab._component import Component

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_CODE = (type, types.FunctionType, types.ModuleType, property, staticmethod, classmethod)


def fingerprint(*values: object) -> str:
    try:
        return _digest(repr(_describe(values, {})).encode())
    except TypeError as error:
        raise ValueError(f"runs cannot be stored, because {error}; make it picklable") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _describe(value: Any, seen: dict[int, tuple[int, object]]) -> object:
    """Nested lists of plain values, equal in every process for equal things."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)  # reg=1 is reg=1.0
    if value is None or isinstance(value, int | float | complex | str | bytes):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return _describe(value.tolist(), seen)
        return value.shape, value.dtype.str, _digest(value.tobytes())
    if type(value) in (list, tuple):
        return [_describe(item, seen) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_describe(item, {})) for item in value)
    if id(value) in seen:
        return "again", seen[id(value)][0]
    seen[id(value)] = len(seen), value  # holding the value keeps its id from being reused
    return _describe(_parts(value), seen)


def _parts(value: Any) -> object:
    if type(value) is dict:
        return sorted(value.items(), key=lambda item: repr(item[0]))
    if isinstance(value, Component):
        return type(value), value._identity()
    if isinstance(value, types.ModuleType):
        return _module_parts(value.__name__)
    if isinstance(value, type | types.FunctionType):
        return value.__qualname__, _module_parts(value.__module__), _definition(value)
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, property):
        return value.fget
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _file_of(module_name: str) -> str:
    return getattr(sys.modules.get(module_name), "__file__", None) or ""


def _is_library(module_name: str) -> bool:
    top = module_name.partition(".")[0]
    if top == "__main__":
        return False
    return top in ("banditlab", *sys.stdlib_module_names) or _file_of(top).startswith(_LIBRARIES)


def _module_parts(name: str) -> object:
    top = name.partition(".")[0]
    if top == "banditlab":
        return top  # the stream version speaks for it, wherever a class moves
    if _is_library(name):
        return name, str(getattr(sys.modules.get(top), "__version__", ""))
    # A script that defines a plug-in also holds the study, and more seeds must not void old runs.
    file = Path(_file_of(name))
    return name, _digest(file.read_bytes()) if name != "__main__" and file.is_file() else ""


def _definition(code: Any) -> object:
    """What a user's class or function is made of. A library's is known by its version."""
    closure = [cell.cell_contents for cell in getattr(code, "__closure__", None) or ()]
    if _is_library(code.__module__):
        return closure if inspect.isfunction(code) else ()
    if isinstance(code, type):
        own = {
            name: item
            for name, item in vars(code).items()
            if isinstance(item, _CODE) or not name.startswith("__")
        }
        own.pop("_abc_impl", None)
        return code.__bases__, _relevant(own, code.__module__)
    used = {
        name: code.__globals__[name] for name in _names(code.__code__) if name in code.__globals__
    }
    return (
        code.__code__,
        code.__defaults__,
        code.__kwdefaults__,
        closure,
        _relevant(used, code.__module__),
    )


def _relevant(names: Mapping[str, object], module_name: str) -> dict[str, object]:
    """A file's digest covers its constants. A script or notebook has only their values."""
    return {
        name: item
        for name, item in names.items()
        if isinstance(item, _CODE)
        or (module_name == "__main__" and not inspect.isdatadescriptor(item))
    }


def _names(code: types.CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return set(code.co_names).union(*map(_names, inner))
