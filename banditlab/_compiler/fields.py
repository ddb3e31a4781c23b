"""How compiled code reads and assigns the fields of its own object."""

from typing import Any

import numpy as np
from numba.core import cgutils, imputils, ir, ir_utils, types

from banditlab._compiler.differences import is_read_only
from banditlab._compiler.errors import refusal
from banditlab._compiler.interpreter import ask
from banditlab._compiler.routines import Routine, written
from banditlab._compiler.shapes import Instance, Parts

_RANKS = (types.Boolean, types.Integer, types.Float)


def _slot(context: Any, builder: Any, instance: Instance, address: Any, name: str) -> Any:
    slot = builder.gep(address, [cgutils.intp_t(instance.root.offsets[name])])
    return builder.bitcast(slot, context.get_data_type(instance.field_type(name)).as_pointer())


def load(context: Any, builder: Any, instance: Instance, address: Any, name: str) -> Any:
    kind = instance.field_type(name)
    value = context.unpack_value(builder, kind, _slot(context, builder, instance, address, name))
    return imputils.impl_ret_borrowed(context, builder, kind, value)


def assign(
    context: Any, builder: Any, owner: tuple[Instance, Any], name: str, given: tuple[Any, Any]
) -> None:
    """An array that is only lent, or whose entries lie in another order, is copied."""
    kind, slot = owner[0].field_type(name), _slot(context, builder, *owner, name)
    if not _is_copied(kind, given[0]):
        replace(context, builder, kind, slot, context.cast(builder, given[1], given[0], kind))
        return
    made = kind.copy(readonly=False, layout="F" if kind.layout == "F" else "C")
    copier = _copy_by_columns if made.layout == "F" else _copy
    copy = context.compile_internal(builder, copier, made(given[0]), [given[1]])
    replace(context, builder, kind, slot, copy)
    context.nrt.decref(builder, made, copy)


def _is_copied(kind: Any, given: Any) -> bool:
    is_array = isinstance(given, types.Array)
    return is_array and not (given.mutable and kind.layout in (given.layout, "A"))


def _copy(array: Any) -> Any:
    return array.copy()


def _copy_by_columns(array: Any) -> Any:
    return np.asfortranarray(array.copy())


def replace(context: Any, builder: Any, kind: Any, slot: Any, value: Any) -> None:
    old = context.unpack_value(builder, kind, slot)
    context.pack_value(builder, kind, value, slot)
    if context.data_model_manager[kind].contains_nrt_meminfo():
        keep_counting(builder)
        context.nrt.incref(builder, kind, value)
        context.nrt.decref(builder, kind, old)


def keep_counting(builder: Any) -> None:
    """Or Numba 0.62 would drop all counting of references from a function that returns no array."""
    builder.module.add_named_metadata("numba_args_may_always_need_nrt", [builder.function])


def check_assignments(function: Any, typemap: Any, routine: Routine) -> None:
    """Numba would cast: `self.total += 0.5` would round down if `total` began as 0."""
    for block in function.blocks.values():
        for step in block.find_insts(ir.SetAttr):
            if isinstance(typemap[step.target.name], Instance):
                _check(step, function, typemap, routine)


def _check(step: Any, function: Any, typemap: Any, routine: Routine) -> None:
    owner, name = typemap[step.target.name], step.attr
    if owner.path is not None:
        cure = "give that object a method that does so"
        raise refusal(f"another object's {name} cannot be assigned to", cure, step.loc)
    kind, given = owner.root.kinds.get(name), types.unliteral(typemap[step.value.name])
    is_fixed = routine.is_users and name in owner.root.blueprint.fixed
    if not isinstance(kind, types.Type) or hasattr(kind, "routine") or is_fixed:
        raise refusal(f"{name} cannot be replaced after start", "use another attribute", step.loc)
    if is_read_only(given) and not isinstance(given, types.Array):
        cure = "keep a .copy() of it"
        raise refusal(f"{name} would keep an array that is only lent", cure, step.loc)
    if not fits(kind, given):
        is_sum = isinstance(kind, types.Integer) and isinstance(given, types.Float)
        cure = "start it as 0.0, not 0" if is_sum else "start it with that type"
        raise refusal(f"{name} began as {kind} and is given {given}", cure, step.loc)
    if _is_copied(kind, given) and given.mutable and _is_view(step.value, function, typemap):
        cure = "assign a .copy() of it"
        raise refusal(f"{name} would be a view of an attribute, in another order", cure, step.loc)


def fits(kind: Any, given: Any) -> bool:
    """Whether a field of this kind can hold such a value, with nothing lost."""
    if isinstance(kind, types.Array) and isinstance(given, types.Array):
        return (kind.dtype, kind.ndim) == (given.dtype, given.ndim)
    held, new = (
        next((at for at, rank in enumerate(_RANKS) if isinstance(one, rank)), None)
        for one in (kind, given)
    )
    return bool(kind == given) or (held is not None and new is not None and new <= held)


def _is_view(variable: Any, function: Any, typemap: Any) -> bool:
    origin = ir_utils.guard(function.get_definition, variable)
    if getattr(origin, "op", None) not in ("getattr", "getitem", "static_getitem"):
        return False
    is_field = isinstance(typemap[origin.value.name], Instance)
    return is_field or _is_view(origin.value, function, typemap)


def send_parts_through_python(function: Any, arguments: tuple[Any, ...], routine: Routine) -> None:
    """Python keeps parts alive, so it carries out `self.model = m` and `self.models[k] = m`."""

    def holds_parts(variable: Any, name: str) -> bool:
        origin = ir_utils.guard(function.get_definition, variable)
        owner = arguments[origin.index] if isinstance(origin, ir.Arg) else None
        is_self = isinstance(owner, Instance) and owner.path is None
        return is_self and isinstance(owner.root.kinds.get(name), Parts)  # type: ignore[union-attr]

    for block in function.blocks.values():
        for step in list(block.body):
            if isinstance(step, ir.SetAttr) and holds_parts(step.target, step.attr):
                _ask_instead(block, step, f"set {step.attr}", [step.target, step.value])
            elif isinstance(step, ir.SetItem | ir.StaticSetItem):
                held = ir_utils.guard(function.get_definition, step.target)
                name = held.attr if getattr(held, "op", None) == "getattr" else None
                if name in routine.indexed and holds_parts(held.value, name):
                    index = step.index if isinstance(step, ir.SetItem) else step.index_var
                    _ask_instead(block, step, f"put {name}", [held.value, index, step.value])
    function._definitions = ir_utils.build_definitions(function.blocks)


def _ask_instead(block: Any, step: Any, request: str, operands: list[Any]) -> None:
    asking = written(f"lambda it, *given: guard(it, {request!r}, given)", ask)
    callee, result = (block.scope.make_temp(step.loc) for _ in range(2))
    at = block.body.index(step)
    block.body[at : at + 1] = [
        ir.Assign(ir.Global("asking", asking, step.loc), callee, step.loc),
        ir.Assign(ir.Expr.call(callee, operands, (), step.loc), result, step.loc),
    ]
