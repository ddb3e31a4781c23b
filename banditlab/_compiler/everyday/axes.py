"""Reductions along an axis. Each function here gets types, and returns what Numba compiles."""

import functools
from typing import Any

import numpy as np
from numba.core import types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import register_jitable
from numba.np.numpy_support import as_dtype, is_nonelike

from banditlab._compiler.everyday.literals import as_written


@register_jitable  # type: ignore[untyped-decorator]
def _position(a: Any, axis: int) -> int:
    if not -a.ndim <= axis < a.ndim:
        raise ValueError("the array has no such axis")
    return int(axis % a.ndim)


@register_jitable  # type: ignore[untyped-decorator]
def _without_axis(values: Any, shape: Any, axis: int) -> Any:
    shorter = shape[1:]
    for at in range(axis):
        shorter = tuple_setitem(shorter, at, shape[at])
    return values.reshape(shorter)


@register_jitable  # type: ignore[untyped-decorator]
def _with_axis(values: Any, shape: Any, axis: int) -> Any:
    return values.reshape(tuple_setitem(shape, axis, 1))


@register_jitable  # type: ignore[untyped-decorator]
def _as_number(values: Any, shape: Any, axis: int) -> Any:
    return values[0]


@functools.cache
def _along(ndim: int, keeps: bool, combine: Any, dtype: Any, first: Any) -> Any:
    """`first` is what an empty axis gives; with None, that is an error."""
    shaped = _with_axis if keeps else _as_number if ndim == 1 else _without_axis
    needs_entries, start = first is None, dtype(first or 0)

    def reduce(a: Any, axis: int) -> Any:
        at, before, after = _position(a, axis), 1, 1
        for other in range(a.ndim):
            before *= a.shape[other] if other < at else 1
            after *= a.shape[other] if other > at else 1
        length, entries = a.shape[at], a.ravel()
        if needs_entries and length == 0:
            raise ValueError("an axis of length 0 has no largest or smallest entry")
        values = np.empty(before * after, dtype)
        for i in range(before):
            for k in range(after):
                value = dtype(entries[i * length * after + k]) if needs_entries else start
                for j in range(length):
                    value = combine(value, dtype(entries[(i * length + j) * after + k]))
                values[i * after + k] = value
        return shaped(values, a.shape, at)

    return register_jitable(reduce)


def _reduction(whole: Any, combine: Any, first: Any, *, averages: bool = False) -> Any:
    """`whole` is NumPy's function, which Numba has for all axes at once."""

    def typing(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = False) -> Any:
        if (keeps := as_written(keepdims)) is None or (keeps and is_nonelike(axis)):
            return None
        if not is_nonelike(dtype):  # which Numba has for sums
            if is_nonelike(axis):
                return lambda a, axis=None, dtype=None, keepdims=False: whole(a, dtype=dtype)
            if not keeps:
                return lambda a, axis=None, dtype=None, keepdims=False: whole(a, axis, dtype)
        elif is_nonelike(axis):
            return lambda a, axis=None, dtype=None, keepdims=False: whole(np.asarray(a))
        elif isinstance(a, types.Array) and isinstance(axis, types.Integer):
            result: Any = type(whole(np.ones(1, as_dtype(a.dtype))))
            reduce = _along(a.ndim, keeps, combine, result, first)
            if averages:
                return lambda a, axis=None, dtype=None, keepdims=False: (
                    reduce(a, axis) / a.shape[axis]
                )
            return lambda a, axis=None, dtype=None, keepdims=False: reduce(a, axis)
        return None

    typing.__name__ = whole.__name__  # for Numba's messages
    return typing


REDUCTIONS = {
    "max": _reduction(np.max, np.maximum, None),
    "min": _reduction(np.min, np.minimum, None),
    "any": _reduction(np.any, np.logical_or, False),
    "all": _reduction(np.all, np.logical_and, True),
    "sum": _reduction(np.sum, np.add, 0),
    "mean": _reduction(np.mean, np.add, 0, averages=True),
}


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    if (keeps := as_written(keepdims)) is None or not isinstance(x, types.Array):
        return None
    if as_written(ord) == "fro" and x.ndim == 2 and is_nonelike(axis) and not keeps:
        return lambda x, ord=None, axis=None, keepdims=False: np.linalg.norm(x)
    if not (is_nonelike(ord) or isinstance(ord, types.Number)):
        return None
    if is_nonelike(axis) and not keeps:
        return lambda x, ord=None, axis=None, keepdims=False: np.linalg.norm(x, ord)
    if not isinstance(axis, types.Integer) or isinstance(x.dtype, types.Complex):
        return None
    total = _along(x.ndim, keeps, np.add, np.float64, 0)
    if is_nonelike(ord):
        return lambda x, ord=None, axis=None, keepdims=False: np.sqrt(total(1.0 * x * x, axis))
    largest = _along(x.ndim, keeps, np.maximum, np.float64, 0)

    def of_order(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
        sizes = np.abs(1.0 * x)
        if np.isinf(ord):
            return largest(sizes, axis) if ord > 0 else 1.0 / largest(1.0 / sizes, axis)
        if ord == 0:
            return total(1.0 * (sizes != 0.0), axis)
        return total(sizes ** float(ord), axis) ** (1.0 / ord)

    return of_order
