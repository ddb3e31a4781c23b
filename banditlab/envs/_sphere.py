"""Arms on a sphere or in a ball, with their means, which are cheapest while they are in cache."""

import math

import numpy as np

from banditlab._compiler.arrays import row_at
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.dice import Dice
from banditlab._kernels.lanes import LANES, load, padded, prefetch, store
from banditlab._kernels.normals import fill_normal
from banditlab._kernels.rows import products_and_squares

_NORMALS_AT_ONCE = 1536


def draw_on_sphere(
    dice: Dice, first: int, shape: tuple[int, int, int], used: int, radius: float, theta: Floats
) -> tuple[Floats, Floats]:
    """The rounds from the first on. An arm is the start of `used` normals, scaled to the radius."""
    count, n_arms, dim = shape
    arms, means = np.empty(math.prod(shape) + LANES), np.empty(count * n_arms)
    stride = used + used % 2
    at_once = _NORMALS_AT_ONCE // stride // LANES * LANES or 1 + _NORMALS_AT_ONCE // stride
    work = np.zeros((at_once + 1, stride + LANES))
    longer = np.zeros(padded(stride))
    longer[:dim] = theta
    sums = np.empty((2, padded(at_once)))
    normals = work.ravel()[: at_once * stride].reshape(at_once, stride)
    _draw(dice, first * n_arms, used, dim, radius, longer, normals, sums, arms, means)
    return arms[:-LANES].reshape(shape), means.reshape(count, n_arms)


@kernel
def _draw(
    dice: Dice,
    first: int,
    used: int,
    dim: int,
    radius: float,
    theta: Floats,
    normals: Floats,
    sums: Floats,
    arms: Floats,
    means: Floats,
) -> None:
    """Whole lanes are stored, so an arm's end spills into the next, whose start comes later."""
    (at_once, stride), products, scales = normals.shape, sums[0], sums[1]
    for done in range(0, len(means), at_once):
        some = min(at_once, len(means) - done)
        drawn, own = row_at(normals, 0, some * stride), row_at(means, done, some)
        fill_normal(drawn, dice, (first + done) * stride // 2)
        for arm in range(some * (stride - used)):
            normals[arm, used] = 0.0
        products_and_squares(normals[:some], theta, products, scales)
        for arm in range(some):
            scales[arm] = radius / math.sqrt(scales[arm])
            own[arm] = scales[arm] * products[arm]
        scaled = row_at(arms, done * dim, some * dim)
        for j in range((dim - 1) // LANES * LANES, -1, -LANES):
            for arm in range(some):
                prefetch(scaled, (arm + at_once) * dim + j)
                store(scaled, arm * dim + j, scales[arm] * load(drawn, arm * stride + j))
