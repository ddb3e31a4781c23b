"""Between dice and NumPy's generators, in compiled code and in Python alike."""

import ctypes
import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.np.random.generator_core import next_uint64

from banditlab._compiler.jit import in_python, inlined, intrinsic, kernel
from banditlab._compiler.routines import routine_of
from banditlab._compiler.units import unit_for
from banditlab._kernels.dice import Dice, splitmix, uniform

_U = np.uint64
_KEY, _TURN, _POSITION = range(3)
_STATE = types.CPointer(types.int64)


def dice_from(rng: np.random.Generator) -> Dice:
    """What `Dice.from_rng` gives, for compiled code."""
    return Dice(int(np.int64(next_uint64(rng.bit_generator) ^ _U(2**63))), 0)


def dice_generator() -> np.random.Generator:
    """A generator that draws the numbers of whichever dice it is `put_at`."""
    return np.random.Generator(_DiceBits())


def put_at(rng: np.random.Generator, dice: Dice, position: int) -> None:
    """Only for what `dice_generator` returns."""
    state = _state_of(rng)
    state[_KEY], state[_TURN], state[_POSITION] = dice.key, dice.turn, position


class _DiceBits(np.random.BitGenerator):
    """Fills in `bitgen_t`, which is NumPy's C interface for new bit generators."""

    def __init__(self, seed: Any = 0) -> None:
        super().__init__(seed)
        self.state_array = self.seed_seq.generate_state(3, _U).view(np.int64) >> 1
        bits, half, unit = _c_functions()
        bitgen = (ctypes.c_void_p * 5).from_address(_open_capsule(self.capsule, b"BitGenerator"))
        # Its fields: state, next_uint64, next_uint32, next_double and next_raw.
        bitgen[:] = [self.state_array.ctypes.data, bits, half, unit, bits]

    @property
    def state(self) -> Any:
        return {"bit_generator": "Dice", "state": self.state_array.tolist()}

    @state.setter
    def state(self, value: Any) -> None:
        self.state_array[:] = value["state"]

    def __reduce__(self) -> Any:
        return _DiceBits, (self.seed_seq,), self.state

    def __setstate__(self, state: Any) -> None:
        self.state = state


_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@in_python(lambda rng: rng.bit_generator.state_array)
@intrinsic
def _state_of(typing: Any, rng: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = cgutils.create_struct_proxy(rng)(context, builder, values[0]).bit_generator
        fields = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))
        address = fields(context, builder, bits).state_address
        return builder.inttoptr(address, context.get_value_type(_STATE))

    return _STATE(rng), emit


@inlined
def _next_bits(state: Any) -> Any:
    state[_POSITION] += 1
    return splitmix(splitmix(_U(state[_KEY]), state[_TURN]), state[_POSITION] - 1)


@inlined
def _next_half(state: Any) -> Any:
    return np.uint32(_next_bits(state) >> _U(32))


@inlined
def _next_unit(state: Any) -> float:
    state[_POSITION] += 1
    return uniform(Dice(state[_KEY], state[_TURN]), state[_POSITION] - 1)


@intrinsic
def _addresses_for_c(typing: Any) -> Any:
    """Of those three, each wrapped in C's calling convention."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = []
        for function in (_next_bits, _next_half, _next_unit):
            code = unit_for(routine_of(function), (_STATE,)).code
            context.add_linking_libs([code.library])
            returns, state = map(context.get_value_type, (code.signature.return_type, _STATE))
            name = f"dice{function.__name__}"
            wrapper = ir.Function(builder.module, ir.FunctionType(returns, [state]), name)
            wrapper.linkage, body = "internal", ir.IRBuilder(wrapper.append_basic_block())
            call = context.call_internal_no_propagate
            body.ret(call(body, code.fndesc, code.signature, wrapper.args)[1])
            addresses.append(builder.ptrtoint(wrapper, cgutils.intp_t))
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.intp, 3)(), emit


@functools.cache
@kernel
def _c_functions() -> Any:
    return _addresses_for_c()
