"""Python's whole numbers, in 64 bits: a result is Python's, or else an error.

A power may also be a fraction. So one that only ever serves as a real number is taken as one.
"""

import math
import operator
from collections import defaultdict
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils, ir, ir_utils, types

_TOO_LARGE = "a whole number has outgrown the 64 bits of compiled code; make it a float, as in 2.0"
_NEGATIVE_POWER = "a whole number to a negative power is no whole number; write 2.0 ** k for 2 ** k"
_WITH_OVERFLOW = {
    **dict.fromkeys((operator.add, operator.iadd), "sadd_with_overflow"),
    **dict.fromkeys((operator.sub, operator.isub), "ssub_with_overflow"),
    **dict.fromkeys((operator.mul, operator.imul), "smul_with_overflow"),
}
_POWERS = (operator.pow, operator.ipow, pow)
_DIVISIONS = (operator.floordiv, operator.ifloordiv, operator.mod, operator.imod, divmod)
_SHIFTS = (operator.lshift, operator.ilshift, operator.rshift, operator.irshift)
_ROUNDINGS = (int, round, math.floor, math.ceil, math.trunc)
_COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge)
_DOUBLE = llvm.DoubleType()


def is_checked(function: Any, kinds: list[Any]) -> bool:
    if len(kinds) == 1:
        return function in _ROUNDINGS and isinstance(kinds[0], types.Float)
    is_known = function in (*_WITH_OVERFLOW, *_POWERS, *_DIVISIONS, *_SHIFTS)
    return is_known and [types.unliteral(kind) for kind in kinds] == [types.int64] * 2


def check(context: Any, builder: Any, function: Any, values: list[Any]) -> None:
    """Raise if this operation on these numbers would not give what it gives in Python."""

    def refuse(is_wrong: Any, kind: type[Exception], message: str) -> None:
        with cgutils.if_unlikely(builder, is_wrong):
            context.call_conv.return_user_exc(builder, kind, (message,))

    def is_too_large(real: Any) -> Any:
        size = builder.call(builder.module.declare_intrinsic("llvm.fabs", [real.type]), [real])
        return builder.fcmp_unordered(">=", size, real.type(2.0**63))

    if function in _ROUNDINGS:
        message = "NaN, infinity or a number beyond 2**63 cannot become a whole number"
        refuse(is_too_large(values[0]), OverflowError, message)
        return
    left, right = values
    if function in _WITH_OVERFLOW:
        result = getattr(builder, _WITH_OVERFLOW[function])(left, right)
        refuse(builder.extract_value(result, 1), OverflowError, _TOO_LARGE)
    elif function in _DIVISIONS:
        refuse(cgutils.is_null(builder, right), ZeroDivisionError, "integer division by zero")
    elif function in _POWERS:
        refuse(cgutils.is_neg_int(builder, right), ValueError, _NEGATIVE_POWER)
        power = builder.module.declare_intrinsic("llvm.pow", [_DOUBLE])
        estimate = builder.call(power, [builder.sitofp(value, _DOUBLE) for value in values])
        refuse(is_too_large(estimate), OverflowError, _TOO_LARGE)
    else:
        message = "compiled code shifts by 0 to 63 places"
        refuse(builder.icmp_unsigned(">", right, right.type(63)), OverflowError, message)
        if function in (operator.lshift, operator.ilshift):
            back = builder.ashr(builder.shl(left, right), right)
            refuse(builder.icmp_signed("!=", back, left), OverflowError, _TOO_LARGE)


def make_powers_real(function: Any, typemap: Any) -> bool:
    """Write `(a * 1.0) ** b` where that changes nothing else. Says whether it did anywhere."""
    uses, is_changed = _Uses(function, typemap), False
    for block in function.blocks.values():
        for step in list(block.find_insts(ir.Assign)):
            power = step.value
            if _operator(power) not in _POWERS or not _is_whole(typemap[step.target.name]):
                continue
            if _is_negative(function, power.rhs) or uses.are_real(step.target):
                one, base = (block.scope.make_temp(step.loc) for _ in range(2))
                at = block.body.index(step)
                block.body[at:at] = [
                    ir.Assign(ir.Const(1.0, step.loc), one, step.loc),
                    ir.Assign(
                        ir.Expr.binop(operator.mul, power.lhs, one, step.loc), base, step.loc
                    ),
                ]
                step.value, is_changed = (
                    ir.Expr.binop(operator.pow, base, power.rhs, step.loc),
                    True,
                )
    function._definitions = ir_utils.build_definitions(function.blocks)
    return is_changed


def _operator(value: Any) -> Any:
    is_operation = getattr(value, "op", None) in ("binop", "inplace_binop", "unary")
    return value.fn if is_operation else None


def _is_whole(kind: Any) -> bool:
    return isinstance(kind, types.Integer)


def _is_real(kind: Any) -> bool:
    return isinstance(getattr(kind, "dtype", kind), types.Float)


def _is_negative(function: Any, exponent: Any) -> bool:
    written = ir_utils.guard(function.get_definition, exponent)
    return _operator(written) is operator.neg or (
        isinstance(written, ir.Const) and written.value < 0
    )


class _Uses:
    def __init__(self, function: Any, typemap: Any) -> None:
        self._typemap, self._steps = typemap, defaultdict[str, list[Any]](list)
        for block in function.blocks.values():
            for step in block.body:
                made = step.target if isinstance(step, ir.Assign) else None
                for variable in step.list_vars():
                    self._steps[variable.name] += [] if variable is made else [step]

    def are_real(self, variable: Any, on_the_way: frozenset[str] = frozenset()) -> bool:
        """Whether it, and all that is computed from it, ends up among real numbers."""
        if variable.name in on_the_way:
            return True
        on_the_way |= {variable.name}
        return all(self._is_real(step, variable, on_the_way) for step in self._steps[variable.name])

    def _is_real(self, step: Any, variable: Any, on_the_way: frozenset[str]) -> bool:
        kinds = self._typemap
        if isinstance(step, ir.SetAttr):
            shape = getattr(kinds[step.target.name], "root", None)
            return shape is not None and _is_real(shape.kinds.get(step.attr))
        if isinstance(step, ir.SetItem | ir.StaticSetItem):
            return step.value.name == variable.name and _is_real(kinds[step.target.name])
        if not isinstance(step, ir.Assign):
            return False
        value, result = step.value, kinds[step.target.name]
        if _operator(value) in _COMPARISONS:
            return any(_is_real(kinds[side.name]) for side in (value.lhs, value.rhs))
        if getattr(value, "op", None) == "call":
            callee = getattr(kinds[value.func.name], "typing_key", None)
            if callee not in (float, min, max, abs) and not _is_mathematics(callee):
                return False
        elif _operator(value) is None and getattr(value, "op", "phi") != "phi":
            return False
        if _is_real(result):
            return True
        is_exact = _operator(value) in (None, operator.neg, *_WITH_OVERFLOW)
        return is_exact and _is_whole(result) and self.are_real(step.target, on_the_way)


def _is_mathematics(function: Any) -> bool:
    is_ufunc = isinstance(function, np.ufunc) and "d" * function.nin + "->d" in function.types
    return is_ufunc or function in (math.log, math.log2, math.log10, math.log1p, math.sqrt)
