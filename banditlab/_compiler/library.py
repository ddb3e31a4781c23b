"""Takes the calls of NumPy that are slow to compile out of a user's function.

Each becomes a unit of its own, which is stored. So `np.linalg.inv` is compiled once on a machine,
and not again after every edit of a method that calls it.
"""

import operator
from typing import Any

import numpy as np
from numba.core import ir, ir_utils

from banditlab._compiler import overlaps
from banditlab._compiler.routines import library_call

# None of them returns or changes what it is given, unless by way of `out`.
_OF_ARRAYS = "all any argmax argmin argsort cumsum dot max mean min prod std sum var"
_OF_GENERATORS = "beta binomial choice gamma integers multivariate_normal normal standard_normal"
_METHODS = {*_OF_ARRAYS.split(), *_OF_GENERATORS.split(), "permutation", "uniform"}
_OTHERS = "amax amin argpartition clip diag einsum kron median outer partition quantile sort where"
_OF_LINALG = set(np.linalg.__all__) - {"LinAlgError"}
_FUNCTIONS = {
    **{f"np.{name}": getattr(np, name) for name in f"{_OF_ARRAYS} {_OTHERS}".split()},
    **{f"np.linalg.{name}": getattr(np.linalg, name) for name in _OF_LINALG},
}


def take_out_calls(function: Any) -> None:
    steps = [step for block in function.blocks.values() for step in block.find_insts(ir.Assign)]
    for step in steps:
        if found := _template(function, step.value):
            text, operands = found
            names = [f"_{at}" for at in range(len(operands))]
            routine = library_call(f"lambda {', '.join(names)}: {text.format(*names)}")
            callee = _set_before(function, step.value, ir.Global("library", routine, step.loc))
            step.value = ir.Expr.call(callee, operands, (), step.loc)
    function._definitions = ir_utils.build_definitions(function.blocks)


def _template(function: Any, call: Any) -> tuple[str, list[Any]] | None:
    """For a call that is to be taken out: its text, with {} for each of its variables."""
    kind = getattr(call, "op", None)
    if kind == "binop" and call.fn is operator.matmul:
        return "{} @ {}", [call.lhs, call.rhs]
    if kind != "call" or call.vararg or call.varkwarg or "out" in dict(call.kws):
        return None
    given = ", ".join(["{}"] * len(call.args) + [f"{key}={{}}" for key, _ in call.kws])
    operands, value = [*call.args, *dict(call.kws).values()], _value(function, call.func)
    if name := next((name for name, known in _FUNCTIONS.items() if known is value), None):
        has_out = value in overlaps.PRODUCTS and len(call.args) > 2
        return None if has_out else (f"{name}({given})", operands)
    lookup = ir_utils.guard(function.get_definition, call.func)
    is_method = getattr(lookup, "op", None) == "getattr" and lookup.attr in _METHODS
    if not is_method or _value(function, lookup.value) is not None:
        return None
    # Its variable may hold something else by the time of the call.
    owner = _set_before(function, lookup, lookup.value)
    return f"{{}}.{lookup.attr}({given})", [owner, *operands]


def _set_before(function: Any, expression: Any, value: Any) -> Any:
    """A new variable, which is given the value just before the expression is worked out."""
    block, at = next(
        (block, at)
        for block in function.blocks.values()
        for at, step in enumerate(block.body)
        if isinstance(step, ir.Assign) and step.value is expression
    )
    variable = block.scope.make_temp(expression.loc)
    block.body.insert(at, ir.Assign(value, variable, expression.loc))
    return variable


def _value(function: Any, variable: Any) -> Any:
    """Of a global, or of a name in one; and None for anything else."""
    origin = ir_utils.guard(function.get_definition, variable)
    if getattr(origin, "op", None) == "getattr":
        return getattr(_value(function, origin.value), origin.attr, None)
    return origin.value if isinstance(origin, ir.Const | ir.Global | ir.FreeVar) else None
