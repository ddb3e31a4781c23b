"""The NumPy of an ordinary round that Numba lacks. Only users' compiled code is given it."""

import operator
from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types, utils
from numba.extending import overload, overload_method
from numba.np.numpy_support import is_nonelike

from banditlab._compiler.errors import READ_ONLY, refusal
from banditlab._compiler.everyday import axes, einsum, orders, sampling

_DTYPES = {bool: np.bool_, int: np.int64, float: np.float64}
_PREFIX = "banditlab_"
_OPTIONS = {"prefer_literal": True, "strict": False, "jit_options": {"error_model": "numpy"}}


def _inverse(a: Any) -> Any:
    """As NumPy takes it, to the last bit. An ill-conditioned run then plays the same arms."""
    return lambda a: np.ascontiguousarray(np.linalg.solve(a, np.eye(len(a), dtype=a.dtype)))


def _least_squares(a: Any, b: Any, rcond: Any = None) -> Any:
    """With NumPy's cut-off. Numba's is smaller, and takes rounding error for a direction."""
    if not is_nonelike(rcond):
        return lambda a, b, rcond=None: np.linalg.lstsq(a, b, float(rcond))
    return lambda a, b, rcond=None: np.linalg.lstsq(a, b, np.finfo(a.dtype).eps * max(a.shape))


def _known_to_numba(name: str, typing: Any) -> Any:
    def key() -> None: ...

    key.__name__ = key.__qualname__ = name  # for Numba's messages
    overload(key, **_OPTIONS)(typing)
    return key


_FUNCTIONS = {
    function: _known_to_numba(function.__name__, typing)
    for function, typing in {
        **{getattr(np, name): typing for name, typing in axes.REDUCTIONS.items()},
        np.amax: axes.REDUCTIONS["max"],
        np.amin: axes.REDUCTIONS["min"],
        np.linalg.norm: axes.norm,
        np.linalg.inv: _inverse,
        np.linalg.lstsq: _least_squares,
        np.einsum: einsum.einsum,
        np.argsort: orders.argsort,
        np.argpartition: orders.argpartition,
        np.partition: orders.partition,
    }.items()
}
_METHODS: dict[Any, dict[str, Any]] = {
    types.Array: axes.REDUCTIONS | {"argsort": orders.argsort},
    types.NumPyRandomGeneratorType: sampling.METHODS,
}
for _owner, _methods in _METHODS.items():
    for _name, _typing in _methods.items():
        overload_method(_owner, _PREFIX + _name, **_OPTIONS)(_typing)


class Typing:
    """Numba's typing context, but for those functions and methods."""

    def __init__(self, numbas: Any) -> None:
        self._numbas = numbas
        numbas.refresh()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numbas, name)

    def resolve_value_type(self, value: Any) -> Any:
        ours = (key for function, key in _FUNCTIONS.items() if function is value)
        return self._numbas.resolve_value_type(next(ours, value))

    def resolve_function_type(self, function: Any, arguments: Any, named: Any) -> Any:
        is_in_place = (
            getattr(function, "typing_key", None) in utils.INPLACE_BINOPS_TO_OPERATORS.values()
        )
        if is_in_place and isinstance(arguments[0], types.Array):
            _check_in_place(function.typing_key, *arguments)
        return self._numbas.resolve_function_type(function, arguments, named)

    def resolve_getattr(self, owner: Any, name: str) -> Any:
        if isinstance(owner, types.Module):
            value = getattr(owner.pymod, name, None)
            if any(value is function for function in _FUNCTIONS):
                return self.resolve_value_type(value)
        is_ours = any(isinstance(owner, kind) and name in own for kind, own in _METHODS.items())
        return self._numbas.resolve_getattr(owner, _PREFIX * is_ours + name)


def _check_in_place(operation: Any, target: Any, source: Any) -> None:
    if not target.mutable:
        raise refusal(*READ_ONLY)
    given = getattr(source, "dtype", source)
    is_real = isinstance(given, types.Float) or operation is operator.itruediv
    if is_real and isinstance(target.dtype, types.Integer | types.Boolean):
        cause = f"an array of {target.dtype} cannot take real numbers in place"
        raise refusal(cause, "start it with floats")
    if getattr(source, "ndim", 0) > target.ndim:
        raise refusal("the right side has more axes than the left", "reshape it")


def spell_out_dtypes(function: Any) -> None:
    """Python's `bool`, `int` and `float` as arguments, as in `astype(int)`, become NumPy's."""
    for block in function.blocks.values():
        for call in block.find_exprs("call"):
            callee, *given = (
                ir_utils.guard(function.get_definition, variable)
                for variable in (call.func, *call.args, *dict(call.kws).values())
            )
            if not (isinstance(callee, ir.Global) and callee.value in (isinstance, map)):
                for origin in given:
                    if isinstance(origin, ir.Global) and isinstance(origin.value, type):
                        origin.value = _DTYPES.get(origin.value, origin.value)
