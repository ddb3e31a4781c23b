"""What Numba compiles, but not to what Python does. It is refused, and so runs as Python."""

import operator
import random
from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types

from banditlab._compiler.errors import READ_ONLY, refusal

_GLOBAL_GENERATORS = (np.random.RandomState, random.Random)
# These write to the argument in this position, or of this name, even if it is read-only.
_WRITERS = {np.fill_diagonal: (0, "a"), np.nditer: (0, "op"), np.dot: (2, "out")}


def refuse_known(function: Any, typemap: Any) -> None:
    for block in function.blocks.values():
        for call in block.find_exprs("call"):
            _check_call(call, typemap)
        for step in block.find_insts((ir.SetItem, ir.StaticSetItem)):
            if is_read_only(getattr(typemap[step.target.name], "array_type", None)):  # x.flat
                raise refusal(*READ_ONLY, step.loc)
        for step in block.find_exprs("unary"):
            origin = ir_utils.guard(function.get_definition, step.value)
            is_flag = isinstance(typemap[step.value.name], types.Boolean)
            if step.fn is operator.invert and is_flag and getattr(origin, "op", "") == "getattr":
                raise refusal("~ turns Python's True into −2", "write not", step.loc)


def _check_call(call: Any, typemap: Any) -> None:
    callee = getattr(typemap[call.func.name], "typing_key", None)
    is_bound = isinstance(getattr(callee, "__self__", None), _GLOBAL_GENERATORS)
    if is_bound or "numpy.random" in (getattr(callee, "__module__", None) or ""):
        raise refusal(
            "compiled code has a global generator of its own, which no seed reaches",
            'draw from self.rng = bl.make_rng(seed, "agent")',
            call.loc,
        )
    given = dict(enumerate(call.args)) | dict(call.kws)
    for place in given.keys() & _WRITERS.get(callee, ()):
        if is_read_only(typemap[given[place].name]):
            raise refusal(*READ_ONLY, call.loc)


def is_read_only(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(is_read_only, kind))
    return isinstance(kind, types.Array) and not kind.mutable
