"""Numba's passes, changed so that a user's code means what it means in Python."""

import functools
from contextvars import ContextVar
from typing import Any

import numpy as np
from numba.core import (
    compiler,
    compiler_machinery,
    ir,
    typed_passes,
    types,
    untyped_passes,
)

from banditlab._compiler import (
    differences,
    fields,
    integers,
    interrupts,
    library,
    overlaps,
    places,
    unbound,
)
from banditlab._compiler.routines import Routine
from banditlab._compiler.shapes import Instance
from banditlab._compiler.thrift import ThriftyLower

compiling: ContextVar[Routine] = ContextVar("compiling")

_pass = compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        ours = {typed_passes.NopythonTypeInference: _Inference, typed_passes.NativeLowering: _Code}
        manager.passes = [(ours.get(step, step), title) for step, title in manager.passes]
        if compiling.get().style == "checked":
            manager.add_pass_after(_Unbound, untyped_passes.IRProcessing)
        manager.finalize()
        return [manager]


@_pass
class _Unbound(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "banditlab_unbound"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        unbound.guard_variables(state.func_ir)
        return True


@_pass
class _Inference(typed_passes.NopythonTypeInference):  # type: ignore[misc]
    _name = "banditlab_inference"

    def run_pass(self, state: Any) -> bool:
        if compiling.get().style not in ("checked", "library"):
            super().run_pass(state)
        else:
            self._infer_as_in_python(state)
        if compiling.get().is_users:
            differences.refuse_known(state.func_ir, state.typemap)
        fields.check_assignments(state.func_ir, state.typemap, compiling.get())
        return True

    def _infer_as_in_python(self, state: Any) -> None:
        from banditlab._compiler import everyday  # it loads all that Numba knows of NumPy

        everyday.spell_out_dtypes(state.func_ir)
        if compiling.get().is_users:
            library.take_out_calls(state.func_ir)
        fields.send_parts_through_python(state.func_ir, state.args, compiling.get())
        numbas = state.typingctx
        state.typingctx = everyday.Typing(numbas)
        try:
            super().run_pass(state)
            if integers.make_powers_real(state.func_ir, state.typemap):
                state.return_type = None
                super().run_pass(state)
        finally:
            state.typingctx = numbas


@_pass
class _Code(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "banditlab_lowering"

    @property
    def lowering_class(self) -> type:
        return _UsersLower if compiling.get().is_users else _Lower


class _Lower(ThriftyLower):
    """Loops that may take long listen for Ctrl-C."""

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(block is self.blocks[header] for header in self._listening):
            interrupts.listen(self.context, self.builder)

    @functools.cached_property
    def _listening(self) -> list[int]:
        return [loop.header for loop in self.loops if self._may_take_long(loop, self.loops)]

    def _may_take_long(self, loop: Any, loops: list[Any]) -> bool:
        """An outermost loop that is three deep, or that calls what may hold further ones."""

        def depth(label: int) -> int:
            return sum(label in other.body for other in loops)

        calls = (call for label in loop.body for call in self.blocks[label].find_exprs("call"))
        return depth(loop.header) == 1 and (
            max(map(depth, loop.body)) >= 3
            or any(getattr(self.typeof(call.func.name), "may_take_long", False) for call in calls)
        )

    def lower_inst(self, inst: Any) -> None:
        if isinstance(inst, ir.SetAttr) and isinstance(self.typeof(inst.target.name), Instance):
            owner, value = (self._typed(variable) for variable in (inst.target, inst.value))
            fields.assign(self.context, self.builder, owner, inst.attr, value)
        else:
            super().lower_inst(inst)

    def _typed(self, variable: Any) -> tuple[Any, Any]:
        return self.typeof(variable.name), self.loadvar(variable.name)


class _UsersLower(_Lower):
    """A function under the user's own `numba.njit` keeps Numba's arithmetic, as it would alone."""

    has_short_loops = False

    def _may_take_long(self, loop: Any, loops: list[Any]) -> bool:
        return True

    def pre_lower(self) -> None:
        super().pre_lower()
        places.clear(self.builder)

    def lower_inst(self, inst: Any) -> None:
        current, count = self.builder.block, len(self.function.blocks)
        super().lower_inst(inst)
        if not isinstance(inst, ir.Return):
            for block in (current, *self.function.blocks[count:]):
                if block.is_terminated and block.terminator.opname == "ret":
                    places.mark(block.terminator, compiling.get(), inst.loc.line)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        if compiling.get().style != "checked":
            return super().lower_binop(resty, expr, op)
        self._check_integers(op, [expr.lhs, expr.rhs])
        kinds = [self.typeof(side.name) for side in (expr.lhs, expr.rhs)]
        if expr.op != "inplace_binop" or not all(isinstance(k, types.Array) for k in kinds):
            return super().lower_binop(resty, expr, op)
        context, builder = self.context, self.builder
        target, source = self._typed(expr.lhs), self._typed(expr.rhs)
        overlaps.check_fits(context, builder, target, source)
        self.incref(*source)
        apart = overlaps.apart_from(context, builder, *source, [target])
        callee = context.typing_context.resolve_value_type(op)
        signature = callee.get_call_type(context.typing_context, kinds, {})
        result = context.get_function(callee, signature)(builder, (target[1], apart))
        self.decref(source[0], apart)
        return context.cast(builder, result, signature.return_type, resty)

    def lower_call(self, resty: Any, expr: Any) -> Any:
        """Some of Numba's functions, such as `ascontiguousarray`, return a read-only array as a
        writable one. The rounds are shared, so that must be a copy."""
        callee = self.typeof(expr.func.name)
        if compiling.get().style == "checked":
            self._check_integers(getattr(callee, "typing_key", None), expr.args)
        self._copies: list[tuple[Any, Any]] = []
        result = super().lower_call(resty, expr)
        for copy in self._copies:
            self.decref(*copy)
        if not (isinstance(resty, types.Array) and resty.mutable) or hasattr(callee, "emit"):
            return result
        given = [self._typed(variable) for variable in (*expr.args, *dict(expr.kws).values())]
        if isinstance(callee, types.BoundFunction):
            given.append((callee.this, self.loadvar(expr.func.name)))
        lent = [one for one in given if isinstance(one[0], types.Array) and not one[0].mutable]
        return (
            overlaps.apart_from(self.context, self.builder, resty, result, lent) if lent else result
        )

    def fold_call_args(self, callee: Any, signature: Any, *given: Any) -> Any:
        """As in `np.add(P, P.T, P)`: what overlaps the output is read from a copy."""
        values, kinds = list(super().fold_call_args(callee, signature, *given)), signature.args
        function = getattr(callee, "typing_key", None)
        count = (
            function.nin if isinstance(function, np.ufunc) else 2 * (function in overlaps.PRODUCTS)
        )
        outputs = list(zip(kinds[count:], values[count:], strict=True)) if count else []
        for at in range(count) if outputs and compiling.get().style == "checked" else ():
            if isinstance(kinds[at], types.Array):
                self.incref(kinds[at], values[at])
                values[at] = overlaps.apart_from(
                    self.context, self.builder, kinds[at], values[at], outputs
                )
                self._copies.append((kinds[at], values[at]))
        return values

    def _check_integers(self, function: Any, operands: list[Any]) -> None:
        if integers.is_checked(function, [self.typeof(operand.name) for operand in operands]):
            values = [self.loadvar(operand.name) for operand in operands]
            integers.check(self.context, self.builder, function, values)
