"""Between dice and NumPy's generators, in compiled code and in Python alike."""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.np.random.generator_core import next_uint64

from banditlab._compiler.jit import in_python, intrinsic
from banditlab._compiler.lowering import Function
from banditlab._compiler.routines import routine_of
from banditlab._kernels.dice import Dice

_U = np.uint64
_LOW = _U(2**32 - 1)
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
# Without 128-bit integers, as on Windows, NumPy keeps the high half of each number first.
_HIGH_FIRST = sys.platform == "win32"


def dice_from(rng: np.random.Generator) -> Dice:
    """What `Dice.from_rng` gives, for compiled code."""
    return Dice(int(np.int64(next_uint64(rng.bit_generator) ^ _U(2**63))), 0)


def _reseed_in_python(rng: np.random.Generator, dice: Dice) -> None:
    rng.bit_generator.state = np.random.PCG64([word % 2**64 for word in map(int, dice)]).state


def _seed_words(dice: Dice) -> tuple[Any, Any, Any, Any]:
    """The four words that NumPy's SeedSequence makes of a key and a turn."""
    pool, size = np.zeros(4, dtype=np.uint64), 0
    for word in (_U(dice.key), _U(dice.turn)):
        pool[size], pool[size + 1] = word & _LOW, word >> _U(32)
        size += 2 if word >> _U(32) else 1
    constant = _U(0x43B0D7E5)
    for at in range(4):
        pool[at], constant = _hash(pool[at], constant, _U(0x931E8875))
    for source in range(4):
        for target in range(4):
            if source != target:
                hashed, constant = _hash(pool[source], constant, _U(0x931E8875))
                mixed = (_U(0xCA01F9DD) * pool[target] - _U(0x4973F715) * hashed) & _LOW
                pool[target] = mixed ^ (mixed >> _U(16))
    words, constant = np.zeros(4, dtype=np.uint64), _U(0x8B51F9DD)
    for at in range(8):
        hashed, constant = _hash(pool[at % 4], constant, _U(0x58F38DED))
        words[at // 2] |= hashed << _U(32 * (at % 2))
    return words[0], words[1], words[2], words[3]


def _hash(value: Any, constant: Any, factor: Any) -> tuple[Any, Any]:
    following = constant * factor & _LOW
    value = (value ^ constant) * following & _LOW
    return value ^ (value >> _U(16)), following


@in_python(_reseed_in_python)
@intrinsic
def reseed(typing: Any, rng: Any, dice: Any) -> Any:
    """Put a PCG64 generator where `default_rng([key, turn])` starts."""
    seeding = Function(routine_of(_seed_words))
    seeding.get_call_type(typing, (dice,), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, wide = ir.IntType(64), ir.IntType(128)
        words = cgutils.unpack_tuple(
            builder, seeding.emit(context, builder, (dice,), None, [values[1]])
        )
        start, stream = (
            builder.or_(builder.shl(builder.zext(high, wide), wide(64)), builder.zext(low, wide))
            for high, low in (words[:2], words[2:])
        )
        step = builder.or_(builder.shl(stream, wide(1)), wide(1))
        state = builder.add(builder.mul(builder.add(step, start), wide(_MULTIPLIER)), step)
        bits = cgutils.create_struct_proxy(rng)(context, builder, values[0]).bit_generator
        outer = builder.inttoptr(
            cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))(
                context, builder, bits
            ).state_address,
            word.as_pointer(),
        )
        builder.store(word(0), builder.gep(outer, [word(1)]))  # no half of a draw is left over
        inner = builder.inttoptr(builder.load(outer), word.as_pointer())
        shifts = (64, 0) if _HIGH_FIRST else (0, 64)
        halves = (builder.lshr(number, wide(by)) for number in (state, step) for by in shifts)
        for at, half in enumerate(halves):
            builder.store(builder.trunc(half, word), builder.gep(inner, [word(at)]))
        return context.get_dummy_value()

    return types.none(rng, dice), emit
