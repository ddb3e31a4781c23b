"""Searches along a row of values."""

import math

from banditlab._compiler.jit import inlined
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import (
    LANES,
    lanes_reach,
    larger,
    larger_lanes,
    largest,
    load,
    load_unpadded,
    set_bits,
    trailing_zeros,
    where_set,
    zero_lanes,
)


@inlined
def largest_available(values: Floats, mask: Bools) -> float:
    """Of those that the mask allows, passing over NaN. It is −∞ if there are none."""
    count, best = len(values), -math.inf
    if count < LANES:
        for at in range(count):
            best = larger(values[at] if mask[at] else -math.inf, best)
        return best
    bests, last = best + zero_lanes(), count - LANES  # the last sixteen may overlap the others
    for first in range(0, last, LANES):
        bests = where_set(mask, first, larger_lanes(load(values, first), bests), bests)
    return float(largest(where_set(mask, last, larger_lanes(load(values, last), bests), bests)))


@inlined
def next_reaching(values: Floats, mask: Bools, start: int, bar: float) -> int:
    """The first place from `start` on that the mask allows, and whose value is not below the bar;
    or else the length."""
    count = len(values)
    while start < count - LANES:
        found = lanes_reach(load(values, start), bar) & set_bits(mask, start)
        if found:
            return start + trailing_zeros(found)
        start += LANES
    found = lanes_reach(load_unpadded(values, start), bar) | 1 << (count - start)
    while start + trailing_zeros(found) < count and not mask[start + trailing_zeros(found)]:
        found &= found - 1
    return start + trailing_zeros(found)
