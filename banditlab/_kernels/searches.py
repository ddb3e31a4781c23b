"""Searches along a row of values."""

import math
from typing import Any

from banditlab._compiler.jit import inlined
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import (
    LANES,
    lanes_reach,
    larger,
    larger_lanes,
    largest,
    load,
    trailing_zeros,
    where_set,
    zero_lanes,
)


@inlined
def allowed(values: Floats, mask: Bools, first: int) -> Any:
    """Sixteen values, with −∞ for those that are masked."""
    return where_set(mask, first, load(values, first), -math.inf)


@inlined
def highest(values: Floats, mask: Bools) -> tuple[float, bool]:
    """It is −∞ if there are none, and passes over NaN. Also says whether any is NaN or +∞."""
    count, best, unbounded = len(values), -math.inf, 0
    if count < LANES:
        for at in range(count):
            value = values[at] if mask[at] else -math.inf
            best, unbounded = larger(value, best), unbounded | (not value < math.inf)
    else:
        lanes = allowed(values, mask, count - LANES)  # which may overlap the others
        bests, unbounded = larger_lanes(lanes, best + zero_lanes()), lanes_reach(lanes, math.inf)
        for first in range(0, count - LANES, LANES):
            lanes = allowed(values, mask, first)
            bests, unbounded = larger_lanes(lanes, bests), unbounded | lanes_reach(lanes, math.inf)
        best = largest(bests)
    return best, unbounded != 0


@inlined
def next_reaching(values: Floats, start: int, count: int, bar: float) -> int:
    """In a padded row of so many, the first from `start` on that is not below the bar; or `count`."""
    first = start - start % LANES
    found = (
        lanes_reach(load(values, first), bar) >> (start - first) << (start - first)
        if start < count
        else 0
    )
    while not found and first + LANES < count:
        first += LANES
        found = lanes_reach(load(values, first), bar)
    return min(first + trailing_zeros(found), count) if found else count
