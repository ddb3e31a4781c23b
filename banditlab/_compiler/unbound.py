"""Numba reads a variable that was never assigned as 0. Python raises, and so must we."""

import dis
from typing import Any

from numba.core import analysis, ir, ir_utils

from banditlab._compiler.routines import routine_of


def _require(is_assigned: bool) -> None:
    if not is_assigned:
        raise UnboundLocalError("a variable on this line has not been given a value")


def guard_variables(function: Any) -> None:
    """Give a flag to each variable that some path reads before it assigns."""
    blocks, first = function.blocks, function.blocks[min(function.blocks)]
    code, steps = function.func_id.code, analysis.compute_use_defs(blocks)
    # From Python 3.12, a comprehension reads its variable's earlier value, to put it back.
    saved = {s.argval for s in dis.get_instructions(code) if s.opname == "LOAD_FAST_AND_CLEAR"}
    flags = {
        name: first.scope.redefine(f"{name}_is_assigned", first.loc)
        for name in code.co_varnames
        if name not in saved and _may_be_read_first(name, blocks, steps)
    }
    if not flags:
        return
    for block in blocks.values():
        block.body = [new for step in block.body for new in _guarded(step, flags, block.scope)]
    first.body[:0] = [
        ir.Assign(ir.Const(False, first.loc), flag, first.loc) for flag in flags.values()
    ]
    function._definitions = ir_utils.build_definitions(blocks)


def _may_be_read_first(name: str, blocks: Any, steps: Any) -> bool:
    reached = [min(blocks)]
    for label in reached:  # it grows, with the blocks that can be entered without the variable
        if name in steps.usemap[label]:
            return True
        if name not in steps.defmap[label]:
            reached += set(blocks[label].terminator.get_targets()).difference(reached)
    return False


def _guarded(step: Any, flags: dict[str, Any], scope: Any) -> list[Any]:
    target, at, steps = step.target if isinstance(step, ir.Assign) else None, step.loc, []
    for variable in step.list_vars():
        if variable is not target and variable.name in flags:
            callee, result = scope.make_temp(at), scope.make_temp(at)
            steps += [
                ir.Assign(ir.Global("require", routine_of(_require), at), callee, at),
                ir.Assign(ir.Expr.call(callee, [flags[variable.name]], (), at), result, at),
            ]
    steps.append(step)
    if target is not None and target.name in flags:
        steps.append(ir.Assign(ir.Const(True, at), flags[target.name], at))
    return steps
