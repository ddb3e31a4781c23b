"""Leaves out two things that Numba and LLVM do by habit, and that short methods pay for."""

import functools
from typing import Any

from llvmlite.ir import IntType, MDValue
from numba.core import analysis, ir, lowering


class ThriftyLower(lowering.Lower):  # type: ignore[misc]
    """It counts no references to an argument, which the caller keeps alive. And it unrolls
    none of our loops: they are short, and LLVM would take longer over the copies than they save."""

    has_short_loops = True

    @functools.cached_property
    def loops(self) -> list[Any]:
        return list(analysis.compute_cfg_from_blocks(self.blocks).loops().values())

    @functools.cached_property
    def _borrowed(self) -> set[str]:
        """The arguments that nothing is assigned to. A generator outlives its call, so has none."""
        steps = [step for block in self.blocks.values() for step in block.find_insts(ir.Assign)]
        arguments = {step.target.name for step in steps if isinstance(step.value, ir.Arg)}
        assigned = {step.target.name for step in steps if not isinstance(step.value, ir.Arg)}
        return set() if self.func_ir.is_generator else arguments - assigned

    def lower_assign(self, kind: Any, step: Any) -> Any:
        value = super().lower_assign(kind, step)
        if step.target.name in self._borrowed:
            self.decref(kind, value)  # Numba drops this together with its own incref
        return value

    def delvar(self, name: str) -> None:
        if name not in self._borrowed:
            super().delvar(name)

    def post_block(self, block: Any) -> None:
        super().post_block(block)
        for loop in self.loops if self.has_short_loops else ():
            is_inside = any(block is self.blocks[label] for label in loop.body)
            if is_inside and loop.header in block.terminator.get_targets():
                self.builder.block.terminator.set_metadata("llvm.loop", self._not_unrolled())

    def _not_unrolled(self) -> Any:
        module = self.builder.module
        hints = ["llvm.loop.unroll.disable"], ["llvm.loop.interleave.count", IntType(32)(1)]
        nodes = [module.add_metadata(hint) for hint in hints]
        node = MDValue(module, [], name=str(len(module.metadata)))
        node.operands = (node, *nodes)  # LLVM knows a loop's hints by their naming themselves first
        return node
