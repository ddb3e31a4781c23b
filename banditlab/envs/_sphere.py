"""Arms on a sphere or in a ball, with their means, which are cheapest while they are in cache."""

import math

import numpy as np

from banditlab._compiler.arrays import part_at
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.dice import Dice
from banditlab._kernels.lanes import LANES, load, padded, prefetch, store
from banditlab._kernels.normals import GROUP, place_normals
from banditlab._kernels.rows import products_and_squares

_NORMALS_AT_ONCE = 1500


def draw_on_sphere(
    dice: Dice, first: int, shape: tuple[int, int, int], used: int, radius: float, theta: Floats
) -> tuple[Floats, Floats]:
    """The rounds from the first on. An arm is the start of `used` normals, scaled to the radius."""
    count, n_arms, dim = shape
    arms, means = np.empty(math.prod(shape) + LANES), np.empty(count * n_arms)
    at_once = 4 * (1 + _NORMALS_AT_ONCE // (4 * used))
    longer, sums = np.zeros(padded(used)), np.empty((2, at_once))
    longer[:dim] = theta
    room = np.zeros(min(at_once, len(means)) * used + GROUP + LANES)
    _draw(dice, first * n_arms, used, dim, radius, longer, room, sums, arms, means)
    return arms[:-LANES].reshape(shape), means.reshape(count, n_arms)


@kernel
def _draw(
    dice: Dice,
    first: int,
    used: int,
    dim: int,
    radius: float,
    theta: Floats,
    room: Floats,
    sums: Floats,
    arms: Floats,
    means: Floats,
) -> None:
    """Whole lanes are stored, so an arm's end spills into the next, whose start comes later."""
    at_once, products, scales = sums.shape[1], sums[0], sums[1]
    for done in range(0, len(means), at_once):
        some = min(at_once, len(means) - done)
        start = place_normals(room, dice, (first + done) * used, some * used)
        products_and_squares(part_at(room, start, (some, used)), theta, products, scales)
        own, scaled = part_at(means, done, some), part_at(arms, done * dim, some * dim)
        for arm in range(some):
            scales[arm] = radius / math.sqrt(scales[arm])
            own[arm] = scales[arm] * products[arm]
        for j in range((dim - 1) // LANES * LANES, -1, -LANES):
            for arm in range(some):
                prefetch(scaled, (arm + at_once) * dim + j)
                store(scaled, arm * dim + j, scales[arm] * load(room, start + arm * used + j))
