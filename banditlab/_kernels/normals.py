"""Box and Muller's normal numbers, sixteen pairs at a time.

Left to itself, LLVM takes four pairs at a time and then waits on each step of the two series. It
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
from banditlab._kernels.dice import GOLDEN, MIXING, ONE, Dice, splitmix
from banditlab._kernels.lanes import LANES, call, repeat

# The smallest uniform number is 2⁻⁵², so no normal number is larger than this.
LARGEST_NORMAL = 8.5

_AT_ONCE = 512
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.uint64))
_TWO_TO_52 = int(np.float64(2**52).view(np.uint64))
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_WORDS, _REALS = ir.VectorType(_I64, LANES), ir.VectorType(ir.DoubleType(), LANES)

# Taylor series, highest term first, each cut where the rest is below rounding error.
_ATANH = tuple(1 / (2 * k + 1) for k in range(9, -1, -1))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, -1, -1))
_COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))


def _operator(on_words: str, on_reals: str = "") -> Any:
    def apply(self: "_Vector", other: Any) -> "_Vector":
        given = self.value, self.like(other).value
        if self.value.type == _WORDS:
            return self.like(getattr(self.builder, on_words)(*given))
        return self.like(getattr(self.builder, on_reals)(*given, flags=("contract",)))

    return apply


class _Vector:
    """Arithmetic on it writes LLVM's instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def like(self, other: Any) -> "_Vector":
        if isinstance(other, int | float | np.integer):
            kind = self.value.type
            other = kind([int(other) if kind == _WORDS else float(other)] * LANES)
        return other if isinstance(other, _Vector) else _Vector(self.builder, other)

    __add__, __sub__ = _operator("add", "fadd"), _operator("sub", "fsub")
    __mul__, __truediv__ = _operator("mul", "fmul"), _operator("udiv", "fdiv")
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")

    def recast(self) -> "_Vector":
        """The same bits: words as floats, or floats as words."""
        other = _REALS if self.value.type == _WORDS else _WORDS
        return self.like(self.builder.bitcast(self.value, other))

    def series(self, terms: tuple[float, ...]) -> "_Vector":
        value = self.like(terms[0])
        for term in terms[1:]:
            value = value * self + term
        return value

    def sqrt(self) -> "_Vector":
        return self.like(call(self.builder, f"llvm.sqrt.v{LANES}f64", _REALS, self.value))


def _mix(bits: Any) -> Any:
    for shift, factor in MIXING:
        bits = (bits ^ (bits >> shift)) * factor
    return bits ^ (bits >> 31)


def _one_to_two(bits: Any) -> Any:
    return ((bits >> 12) | ONE).recast()


def _squared_radius(bits: Any) -> Any:
    """−2·ln x, for a uniform x = m·2ᵉ with m in [√½, √2)."""
    unit = _one_to_two(bits)
    shifted = (unit.like(2) - unit).recast() + (int(ONE) - _ROOT_HALF)
    exponent = ((shifted >> 52) | _TWO_TO_52).recast() - (2**52 + 1023)
    mantissa = ((shifted & (2**52 - 1)) + _ROOT_HALF).recast()
    ratio = (mantissa - 1) / (mantissa + 1)
    return (exponent * math.log(2) + ratio * 2 * (ratio * ratio).series(_ATANH)) * -2


def _pairs(squared_radius: Any, bits: Any) -> Any:
    # An angle in one quarter of the circle; two spare bits pick the quarter.
    angle = (_one_to_two(bits) - 1.5) * (math.pi / 2)
    square = angle * angle
    cos, sin = square.series(_COS), angle * square.series(_SIN)
    radius, builder = (squared_radius.sqrt().recast() ^ (bits << 63)).recast(), bits.builder
    swap = builder.icmp_signed("<", (bits << 62).value, _WORDS(None))
    first, second = (builder.select(swap, x.value, y.value) for x, y in ((sin, cos), (cos, sin)))
    by_turns = [half * LANES + lane for lane in range(LANES) for half in (0, 1)]
    order = ir.VectorType(_I32, 2 * LANES)(by_turns)
    return builder.shuffle_vector((radius * first).value, (radius * second).value, order)


@intrinsic
def _store_normals(typing: Any, out: Any, at: Any, count: Any, seed: Any, position: Any) -> Any:
    """At most `_AT_ONCE` numbers from out[at] on, in three passes, each of short steps."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, (at, count, seed, position) = (
            context.make_array(out)(context, builder, values[0]),
            values[1:],
        )
        work = cgutils.alloca_once(builder, ir.ArrayType(_WORDS, _AT_ONCE // LANES))
        groups = builder.udiv(builder.add(count, _I64(2 * LANES - 1)), _I64(2 * LANES))

        def passing() -> Iterator[tuple[Any, Any, Any]]:
            with cgutils.for_range(builder, groups) as loop:
                first = builder.gep(work, [_I64(0), builder.mul(loop.index, _I64(2))])
                yield builder.mul(loop.index, _I64(2 * LANES)), first, builder.gep(first, [_I64(1)])

        for done, first, second in passing():
            state = builder.add(seed, builder.mul(builder.add(position, done), _I64(int(GOLDEN))))
            steps = _WORDS([(2 * lane + 1) * int(GOLDEN) % 2**64 for lane in range(LANES)])
            states = _Vector(builder, repeat(builder, state, LANES)) + steps
            builder.store(_mix(states).value, first)
            builder.store(_mix(states + GOLDEN).value, second)
        for _, first, _ in passing():
            builder.store(
                _squared_radius(_Vector(builder, builder.load(first))).recast().value, first
            )
        for _, first, second in passing():
            squared_radius, bits = (_Vector(builder, builder.load(one)) for one in (first, second))
            normals = _pairs(squared_radius.recast(), bits)
            builder.store(normals, builder.bitcast(first, normals.type.as_pointer()), align=8)
        cgutils.raw_memcpy(builder, builder.gep(array.data, [at]), work, count, 8)
        return context.get_dummy_value()

    return types.none(out, types.intp, types.intp, types.uint64, types.intp), emit


@kernel
def fill_normal(out: Floats, dice: Dice, start: int) -> None:
    """Normal numbers start, start + 1, ... of a turn, for an even `start`."""
    seed = splitmix(np.uint64(dice.key), dice.turn)
    for at in range(0, len(out), _AT_ONCE):
        _store_normals(out, at, min(_AT_ONCE, len(out) - at), seed, start + at)
