"""Takes the calls of NumPy that are slow to compile out of a user's function.

Each becomes a unit of its own, which is stored. So `np.linalg.inv` is compiled once on a machine,
and not again after every edit of a method that calls it.
"""

import operator
from typing import Any

import numpy as np
from numba.core import ir, ir_utils

from banditlab._compiler.routines import library_call

# None of them returns or changes what it is given, unless by way of `out`.
_METHODS = {
    *"all any argmax argmin argsort cumsum dot max mean min prod std sum var".split(),  # noqa: SIM905
    *"beta binomial choice gamma integers multivariate_normal normal permutation".split(),  # noqa: SIM905
    *"standard_normal uniform".split(),  # noqa: SIM905
}
_OTHERS = "amax amin argpartition clip diag einsum kron median outer partition quantile sort where"
_FUNCTIONS = {
    **{f"np.{name}": getattr(np, name) for name in _METHODS.intersection(dir(np))},
    **{f"np.{name}": getattr(np, name) for name in _OTHERS.split()},
    **{f"np.linalg.{name}": getattr(np.linalg, name) for name in np.linalg.__all__},
}
_CONSTANTS = ir.Const, ir.Global, ir.FreeVar


def take_out_calls(function: Any) -> None:
    for block in function.blocks.values():
        for step in list(block.find_insts(ir.Assign)):
            operands: list[Any] = []
            if text := _spelt(function, step.value, operands):
                names = ", ".join(f"_{at}" for at in range(len(operands)))
                routine, callee = (
                    library_call(f"lambda {names}: {text}"),
                    block.scope.make_temp(step.loc),
                )
                loading = ir.Assign(ir.Global("library", routine, step.loc), callee, step.loc)
                block.body.insert(block.body.index(step), loading)
                step.value = ir.Expr.call(callee, operands, (), step.loc)
    function._definitions = ir_utils.build_definitions(function.blocks)


def _spelt(function: Any, call: Any, operands: list[Any]) -> str | None:
    """The text of a call that is to be taken out. Its variables are added to the operands."""

    def operand(variable: Any) -> str:
        """What may choose the code, such as an axis, is written out."""
        origin = ir_utils.guard(function.get_definition, variable)
        if isinstance(origin, _CONSTANTS) and type(origin.value) in (bool, int, str, type(None)):
            return repr(origin.value)
        operands.append(variable)
        return f"_{len(operands) - 1}"

    kind = getattr(call, "op", None)
    if kind == "binop" and call.fn is operator.matmul:
        return f"{operand(call.lhs)} @ {operand(call.rhs)}"
    if kind != "call" or call.vararg or call.varkwarg:
        return None
    origin, value = ir_utils.guard(function.get_definition, call.func), _value(function, call.func)
    name = next((name for name, known in _FUNCTIONS.items() if known is value), None)
    is_method = getattr(origin, "op", None) == "getattr" and origin.attr in _METHODS
    if is_method and _value(function, origin.value) is None:
        name = f"({operand(origin.value)}).{origin.attr}"
    if name is None or "out" in dict(call.kws) or (value is np.dot and len(call.args) > 2):
        return None
    given = [*map(operand, call.args), *(f"{key}={operand(one)}" for key, one in call.kws)]
    return f"{name}({', '.join(given)})"


def _value(function: Any, variable: Any) -> Any:
    """Of a global, or of a name in one; and None for anything else."""
    origin = ir_utils.guard(function.get_definition, variable)
    if getattr(origin, "op", None) == "getattr":
        return getattr(_value(function, origin.value), origin.attr, None)
    return origin.value if isinstance(origin, _CONSTANTS) else None
