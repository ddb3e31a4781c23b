"""Where the order of a result is NumPy's to choose, NumPy is asked. Any other would be as right,
but would play other arms."""

from typing import Any

import numpy as np
from numba.core import types
from numba.np.numpy_support import is_nonelike

from banditlab._compiler.interpreter import python_function
from banditlab._compiler.routines import routine_of


@python_function
def _numpys_argsort(a: Any, out: Any) -> None:
    out[:] = np.argsort(a)


@python_function
def _numpys_argpartition(a: Any, kth: Any, out: Any) -> None:
    out[:] = np.argpartition(a, kth)


@python_function
def _numpys_partition(a: Any, kth: Any, out: Any) -> None:
    out[:] = np.partition(a, kth)


_ARGSORT, _ARGPARTITION, _PARTITION = map(
    routine_of, (_numpys_argsort, _numpys_argpartition, _numpys_partition)
)


def _argsort_unless_tied(a: Any, kind: Any = None) -> Any:
    order = np.argsort(a)
    for at in range(1, len(a)):
        if not a[order[at - 1]] < a[order[at]]:
            _ARGSORT(a, order)  # type: ignore[operator]
            break
    return order


def argsort(a: Any, kind: Any = None) -> Any:
    if is_nonelike(kind):
        return _argsort_unless_tied
    if isinstance(kind, types.StringLiteral) and kind.literal_value in ("stable", "mergesort"):
        return lambda a, kind=None: np.argsort(a, kind="mergesort")
    return None


def argpartition(a: Any, kth: Any) -> Any:
    def by_numpy(a: Any, kth: Any) -> Any:
        out = np.empty(a.shape, np.intp)
        _ARGPARTITION(a, kth, out)  # type: ignore[operator]
        return out

    return by_numpy


def partition(a: Any, kth: Any) -> Any:
    def by_numpy(a: Any, kth: Any) -> Any:
        out = a.copy()
        _PARTITION(a, kth, out)  # type: ignore[operator]
        return out

    return by_numpy
