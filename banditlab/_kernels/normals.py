"""Box and Muller's normal numbers, in single precision, sixteen pairs at a time.

Sixteen of the dice's 64-bit numbers give a group of 32. The halves of the first eight are the
radii, and those of the others the angles. Every step is rounded on its own, with no fused
multiply-add, so all processors draw the very same bits.

Left to itself, LLVM takes a few pairs at a time and then waits on each step of the series. It
would also keep to 256 bits on a CPU that has 512.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from banditlab._compiler.jit import intrinsic, kernel
from banditlab._core.validate import Floats
from banditlab._kernels.dice import GOLDEN, MIXING, Dice, splitmix
from banditlab._kernels.lanes import LANES, call, repeat, shuffled

# The smallest uniform number is 2⁻³¹, so no normal number is larger than this.
LARGEST_NORMAL = 6.6

GROUP, _AT_ONCE = 2 * LANES, 512
_ONE, _ROOT_HALF = (int(np.float32(value).view(np.uint32)) for value in (1, math.sqrt(0.5)))
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_HALVES, _REALS = ir.VectorType(_I32, LANES), ir.VectorType(ir.FloatType(), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), GROUP)

# Chebyshev's interpolants of atanh(x)/x, sin(x)/x and cos(x), as series in x², highest term first.
# On the ranges below, they are right to single precision.
_ATANH = 0.206474546, 0.333261334, 1.00000012
_SIN = -0.000195039043, 0.00833203579, -0.166666507, 1.0
_COS = -0.00135857793, 0.0416550149, -0.499998564, 1.0


def _operator(on_integers: str, on_reals: str = "") -> Any:
    def apply(self: "_Vector", other: Any) -> "_Vector":
        given = self.value, self.like(other).value
        if self.value.type != _REALS:
            return self.like(getattr(self.builder, on_integers)(*given))
        # Without a flag of its own, Numba would let it fuse with its neighbours.
        return self.like(getattr(self.builder, on_reals)(*given, flags=("nnan",)))

    return apply


class _Vector:
    """Arithmetic on it writes LLVM's instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def like(self, other: Any) -> "_Vector":
        if isinstance(other, int | float | np.integer):
            kind = self.value.type
            other = kind([kind.element(float(other) if kind == _REALS else int(other))] * LANES)
        return other if isinstance(other, _Vector) else _Vector(self.builder, other)

    __add__, __sub__ = _operator("add", "fadd"), _operator("sub", "fsub")
    __mul__, __truediv__ = _operator("mul", "fmul"), _operator("udiv", "fdiv")
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")

    def cast(self, instruction: str, kind: Any) -> "_Vector":
        return self.like(getattr(self.builder, instruction)(self.value, kind))

    def recast(self) -> "_Vector":
        """The same bits: integers as floats, or floats as integers."""
        return self.cast("bitcast", _HALVES if self.value.type == _REALS else _REALS)

    def series(self, terms: tuple[float, ...]) -> "_Vector":
        value = self.like(terms[0])
        for term in terms[1:]:
            value = value * self + term
        return value

    def sqrt(self) -> "_Vector":
        return self.like(call(self.builder, f"llvm.sqrt.v{LANES}f32", _REALS, self.value))


def _mix(bits: Any) -> Any:
    for shift, factor in MIXING:
        bits = (bits ^ (bits >> shift)) * factor
    return bits ^ (bits >> 31)


def _radius(bits: Any) -> Any:
    """√(−2·ln u), for a uniform u = m·2ᵉ with m in [√½, √2). It is never 0, since u is below 1."""
    unit = ((bits >> 1) | 1).cast("sitofp", _REALS) * (2.0**-31 - 2.0**-55)
    shifted = unit.recast() + (_ONE - _ROOT_HALF)
    exponent = ((shifted >> 23) - 127).cast("sitofp", _REALS)
    mantissa = ((shifted & (2**23 - 1)) + _ROOT_HALF).recast()
    ratio = (mantissa - 1) / (mantissa + 1)
    series = (ratio * ratio).series(tuple(-4 * term for term in _ATANH))
    return (exponent * (-2 * math.log(2)) + ratio * series).sqrt()


def _pairs(radius: Any, bits: Any) -> Any:
    # An angle in one quarter of the circle, and never 0; the two lowest bits pick the quarter.
    angle = (((bits >> 8) | 1) - 2**23).cast("sitofp", _REALS) * (math.pi / 2**25)
    square, builder = angle * angle, bits.builder
    cos, sin = square.series(_COS), angle * square.series(_SIN)
    signed = (radius.recast() ^ (bits << 31)).recast()
    swap = builder.icmp_signed("<", (bits << 30).value, _HALVES(None))
    first, second = (builder.select(swap, x.value, y.value) for x, y in ((sin, cos), (cos, sin)))
    pairs = shuffled(builder, (signed * first).value, (signed * second).value, range(GROUP))
    return builder.fpext(pairs, _DOUBLES)


@intrinsic
def _store_normals(typing: Any, out: Any, at: Any, count: Any, seed: Any, position: Any) -> Any:
    """At most `_AT_ONCE` numbers from out[at] on, in three passes, each of short steps."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(out)(context, builder, values[0]).data
        at, count, seed, position = values[1:]
        with builder.goto_entry_block():  # Numba's own `alloca_once` would fill them with zeros
            work = builder.alloca(ir.ArrayType(_HALVES, _AT_ONCE // LANES))
            spare = builder.alloca(_DOUBLES)
        groups = builder.udiv(builder.add(count, _I64(GROUP - 1)), _I64(GROUP))

        def passing() -> Iterator[tuple[Any, Any, Any]]:
            with cgutils.for_range(builder, groups) as loop:
                first = builder.gep(work, [_I64(0), builder.mul(loop.index, _I64(2))])
                yield loop.index, first, builder.gep(first, [_I64(1)])

        for group, first, _ in passing():
            passed = builder.add(position, builder.mul(group, _I64(LANES)))
            state = builder.add(seed, builder.mul(passed, _I64(int(GOLDEN))))
            states = _Vector(builder, repeat(builder, state))
            steps = [(lane + 1) * int(GOLDEN) % 2**64 for lane in range(LANES)]
            bits = _mix(states + states.value.type(steps)).value
            builder.store(bits, builder.bitcast(first, bits.type.as_pointer()), align=8)
        for _, first, _ in passing():
            builder.store(_radius(_Vector(builder, builder.load(first))).recast().value, first)
        for group, first, second in passing():
            radius, bits = (_Vector(builder, builder.load(one)) for one in (first, second))
            normals, done = _pairs(radius.recast(), bits), builder.mul(group, _I64(GROUP))
            place, left = builder.gep(data, [builder.add(at, done)]), builder.sub(count, done)
            with builder.if_else(builder.icmp_signed(">=", left, _I64(GROUP))) as (whole, part):
                with whole:
                    builder.store(normals, builder.bitcast(place, spare.type), align=8)
                with part:
                    builder.store(normals, spare)
                    cgutils.raw_memcpy(builder, place, spare, left, 8)
        return context.get_dummy_value()

    return types.none(out, types.intp, types.intp, types.uint64, types.intp), emit


@kernel
def fill_normal(out: Floats, dice: Dice, position: int) -> None:
    """From the turn's numbers at this position and after."""
    seed = splitmix(np.uint64(dice.key), dice.turn)
    for at in range(0, len(out), _AT_ONCE):
        _store_normals(out, at, min(_AT_ONCE, len(out) - at), seed, position + at // 2)


@kernel
def place_normals(room: Floats, dice: Dice, first: int, count: int) -> int:
    """So many of the turn's normal numbers, from the first on, in room for a `GROUP` more.
    Returns where in the room they start."""
    skipped = first % GROUP
    fill_normal(room[: skipped + count], dice, (first - skipped) // 2)
    return skipped
