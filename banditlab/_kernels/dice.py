"""Counter-based random numbers: each is a pure function of a key, a turn and a position.

So a round is the same whatever was drawn before it, looking at a draw does not use it up, and a
loop of draws has no dependency to keep it from vectorising. The generator is SplitMix64 (Steele,
Lea and Flood 2014), seeded for each turn by another.
"""

from typing import NamedTuple

import numpy as np

from banditlab._compiler.jit import inlined

_U = np.uint64
GOLDEN = _U(0x9E3779B97F4A7C15)
MIXING = ((_U(30), _U(0xBF58476D1CE4E5B9)), (_U(27), _U(0x94D049BB133111EB)))


class Dice(NamedTuple):
    """The random numbers of one turn of one stream."""

    key: int
    turn: int

    @classmethod
    def from_rng(cls, rng: np.random.Generator) -> "Dice":
        return cls(int(rng.bit_generator.random_raw()) - 2**63, 0)


@inlined
def splitmix(seed: np.uint64, position: int) -> np.uint64:
    """The 64 bits that a SplitMix64 with this seed returns at a position, counted from 0."""
    bits = seed + _U(position + 1) * GOLDEN
    for shift, factor in MIXING:
        bits = (bits ^ (bits >> shift)) * factor
    return bits ^ (bits >> _U(31))


@inlined
def uniform(dice: Dice, position: int) -> float:
    """A uniform number in [0, 1), from the top 52 bits."""
    bits = splitmix(splitmix(_U(dice.key), dice.turn), position)
    return float(bits >> _U(12)) * 2.0**-52
