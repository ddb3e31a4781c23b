"""A deep copy that carries on as the original would.

`copy.deepcopy` gives each view of an array its own memory, and leaves closures and the methods of
lists and arrays with the original. The copy then learns in one place and reads from another.
"""

import copy
import io
import pickle
import random
import types
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import byte_bounds

from banditlab._core.sources import is_library

T = TypeVar("T")
_PLAIN = frozenset({int, float, str, bytes, bool, tuple, list, dict, type(None)})
_SHARED = (type, types.ModuleType, types.CodeType, weakref.ref, property, np.generic, np.dtype)


def faithful_copy(thing: T, memo: dict[int, Any] | None = None) -> T:
    """`memo` is as `copy.deepcopy`'s: what it holds is shared, and it gains all that is copied."""
    memo = {} if memo is None else memo
    taker = _Taker(file := io.BytesIO(), memo)
    taker.dump(thing)
    arrays = [one for one in taker.aside.values() if _is_array(one) and id(one) not in memo]
    for group in _overlapping(arrays):
        if len(group) > 1 or not group[0].flags.carray:
            memo |= _copied_together(group)
    builder = _Builder(io.BytesIO(file.getvalue()), taker.aside, memo)
    twin: T = builder.load()
    built = builder.memo.copy()
    memo |= {key: built[number] for key, (number, _) in taker.memo.copy().items()}
    return twin


class _Taker(pickle.Pickler):
    """Takes an object apart in memory. `copy.deepcopy` cannot be taught to copy a function."""

    def __init__(self, file: io.BytesIO, shared: dict[int, Any]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._shared, self.aside = shared, dict[int, Any]()

    def persistent_id(self, value: Any) -> int | None:
        if type(value) in _PLAIN and id(value) not in self._shared:
            return None
        if isinstance(value, types.FunctionType):
            is_set_aside = not _is_closure(value)
        elif isinstance(value, types.BuiltinFunctionType):
            is_set_aside = isinstance(value.__self__, types.NoneType | types.ModuleType | type)
        else:
            holds_objects = type(value) is np.ndarray and value.dtype.hasobject
            copies_itself = hasattr(type(value), "__deepcopy__") and not holds_objects
            is_set_aside = copies_itself or isinstance(value, _SHARED)
        if not (is_set_aside or id(value) in self._shared):
            return None
        self.aside[id(value)] = value
        return id(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.MethodType):
            return types.MethodType, (_Same(value.__func__), value.__self__)
        if isinstance(value, types.FunctionType):
            state = value.__defaults__, value.__kwdefaults__, vars(value)
            return _on_cells, (_Same(value), value.__closure__), state, None, None, _give_defaults
        if isinstance(value, types.CellType):
            with suppress(ValueError):  # the variable is yet to be assigned
                return types.CellType, (), (value.cell_contents,), None, None, _fill
            return types.CellType, ()
        return NotImplemented


class _Builder(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, aside: dict[int, Any], copies: dict[int, Any]) -> None:
        super().__init__(file)
        self._aside, self._copies = aside, copies

    def persistent_load(self, key: int) -> Any:
        one = self._aside[key]
        return one if isinstance(one, _SHARED) else copy.deepcopy(one, self._copies)


class _Same:
    """Its copy is the very thing that it holds."""

    def __init__(self, held: Any) -> None:
        self._held = held

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self._held


def _is_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.size > 0


def _is_closure(function: Any) -> bool:
    has_state = function.__closure__ or function.__defaults__ or function.__kwdefaults__
    return bool(has_state) and not is_library(function.__globals__.get("__name__", "__main__"))


def _on_cells(function: Any, cells: Any) -> Any:
    twin = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, None, cells
    )
    twin.__qualname__ = function.__qualname__
    return twin


def _give_defaults(function: Any, state: tuple[Any, Any, Any]) -> None:
    function.__defaults__, function.__kwdefaults__, function.__dict__ = state


def _fill(cell: Any, state: tuple[Any]) -> None:
    (cell.cell_contents,) = state


def _overlapping(arrays: list[np.ndarray]) -> list[list[np.ndarray]]:
    if all(array.base is None for array in arrays):
        return [[array] for array in arrays]
    groups: list[list[np.ndarray]] = []
    reached = 0
    for (start, end), at in sorted((byte_bounds(array), at) for at, array in enumerate(arrays)):
        if start >= reached:
            groups.append([])
        groups[-1].append(arrays[at])
        reached = max(reached, end)
    return groups


def _copied_together(arrays: list[np.ndarray]) -> dict[int, np.ndarray]:
    starts, ends = zip(*map(byte_bounds, arrays), strict=True)
    memory, copies = np.zeros(max(ends) - min(starts), np.uint8), {}
    for array in arrays:
        offset = array.ctypes.data - min(starts)
        twin = copies[id(array)] = np.ndarray(
            array.shape, array.dtype, memory, offset, array.strides
        )
        twin[...] = array
        twin.flags.writeable = array.flags.writeable
    return copies


@contextmanager
def sparing_global_generators() -> Iterator[None]:
    """No copy has its own of those, so whatever a copy draws from them is put back."""
    numpys, pythons = np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpys)
        random.setstate(pythons)
