"""Bierman's U-D factor (1977): G⁻¹ = Mᵀ·diag(v)·M, with M unit lower triangular.

So xᵀG⁻¹x is a sum of squares, which rounding cannot turn negative, and neither G⁻¹ nor b = Σyx is
ever formed. M and v have two more rows, of zeros, and all rows are padded to whole lanes.
"""

import math

from banditlab._compiler.arrays import entry
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Floats, fits_in_memory
from banditlab._kernels.lanes import (
    LANES,
    load,
    load_columns,
    padded_zeros,
    store,
    total,
    zero_lanes,
)


def new_factors(count: int, dim: int, variance: float) -> tuple[Floats, Floats]:
    """M and v for several fits with G⁻¹ = variance·I."""
    fits_in_memory(f"a model of dimension {dim}", 3 * count * dim**2, fix="lower dim")
    factors, variances = padded_zeros(count, dim + 2, dim), padded_zeros(count, dim + 2)
    stride = factors.shape[2]
    factors.reshape(count, -1)[:, : dim * stride : stride + 1], variances[:, :dim] = 1.0, variance
    return factors, variances


def tile_length(dim: int) -> int:
    return LANES * dim


@inlined
def _project_pair(factor: Floats, j: int, x: Floats) -> tuple[float, float]:
    """Entries j and j + 1 of Mx. Rows go in pairs, which share their loads of x."""
    upper, lower = zero_lanes(), zero_lanes()
    for i in range(0, j + 2, LANES):
        part = load(x, i)
        upper = upper + load(factor[j], i) * part
        lower = lower + load(factor[j + 1], i) * part
    return total(upper), total(lower)


@kernel
def project(factor: Floats, variances: Floats, dim: int, x: Floats, projection: Floats) -> float:
    """Set projection = Mx and return xᵀG⁻¹x."""
    leverage = 0.0
    for pair in range((dim + 1) // 2):
        j = 2 * pair
        f, g = _project_pair(factor, j, x)
        projection[j], projection[j + 1] = f, g
        leverage += variances[j] * f * f + variances[j + 1] * g * g
    return leverage


@kernel
def shrink(
    factor: Floats,
    variances: Floats,
    dim: int,
    x: Floats,
    weight: float,
    is_projected: bool,
    projection: Floats,
    gain: Floats,
) -> float:
    """Add weight·xxᵀ to G. Returns xᵀG⁻¹x and leaves gain = G⁻¹x, both from before.

    Unless Mx is known, it is taken on the way, so that a large factor is read only once.
    """
    leverage, alpha, inverse = 0.0, 1.0 / weight, weight
    for pair in range((dim + 1) // 2):
        j = 2 * pair  # so that LLVM knows it is not negative
        f, g = (projection[j], projection[j + 1]) if is_projected else _project_pair(factor, j, x)
        leverage += variances[j] * f * f + variances[j + 1] * g * g
        weighted_f, weighted_g = variances[j] * f, variances[j + 1] * g
        middle = alpha + weighted_f * f
        last = middle + weighted_g * g
        inverse_middle, inverse_last = 1.0 / middle, 1.0 / last
        variances[j] *= alpha * inverse_middle
        variances[j + 1] *= middle * inverse_last
        if j % LANES == 0:
            store(gain, j, zero_lanes())
        for i in range(0, j + 2, LANES):
            upper, lower, sums = load(factor[j], i), load(factor[j + 1], i), load(gain, i)
            store(factor[j], i, upper - (f * inverse) * sums)
            sums = sums + weighted_f * upper
            store(factor[j + 1], i, lower - (g * inverse_middle) * sums)
            store(gain, i, sums + weighted_g * lower)
        alpha, inverse = last, inverse_last
    return leverage


@kernel
def combine_rows(factor: Floats, weights: Floats, out: Floats) -> None:
    """out = Mᵀ·weights."""
    for i in range(0, len(out), LANES):
        sums = zero_lanes()
        for j in range(i, len(factor) - 2):
            sums = sums + weights[j] * load(factor[j], i)
        store(out, i, sums)


@kernel
def spread(factor: Floats, variances: Floats, z: Floats, weights: Floats, out: Floats) -> None:
    """out = Mᵀ·diag(√v)·z: a draw from N(0, G⁻¹), if z is standard normal."""
    for j in range(len(z)):
        weights[j] = math.sqrt(variances[j]) * z[j]
    combine_rows(factor, weights, out)


@kernel
def multiply_by_gram(factor: Floats, variances: Floats, x: Floats) -> None:
    """x ← Gx, by substitution."""
    for j in range(len(x) - 1, -1, -1):
        for i in range(j):
            x[i] -= factor[j, i] * x[j]
    for j in range(len(x)):
        x[j] /= variances[j]
        for i in range(j):
            x[j] -= factor[j, i] * x[i]


@kernel
def restart_factor(factor: Floats, variances: Floats, dim: int, variance: float) -> None:
    """Back to G⁻¹ = variance·I."""
    for j in range(dim):
        variances[j] = variance
        for i in range(j):
            factor[j, i] = 0.0


@kernel
def write_evidence(
    factor: Floats, variances: Floats, theta: Floats, reg: float, first: int, rows: Floats
) -> None:
    """2d rows of x, y and weight, with x from the `first` column on, and zeros to begin with.

    G = Σccᵀ/v over the columns c of M⁻¹, so d examples stand for the data and the regulariser. The
    other d take the regulariser back. They come last, which keeps G well away from singular.
    """
    dim = len(rows) // 2
    for j in range(dim):
        column = rows[j][first:]
        column[j] = 1.0
        for i in range(j, dim):
            for k in range(j, i):
                column[i] -= factor[i, k] * column[k]
            rows[j, -2] += column[i] * theta[i]
        rows[j, -1] = 1.0 / variances[j]
        rows[dim + j, first + j], rows[dim + j, -1] = 1.0, -reg


@inlined
def transpose(arms: Floats, first: int, tile: Floats) -> None:
    """Sixteen arms from the first on, column by column, so that lanes run across arms."""
    count, dim = arms.shape
    for i in range(0, dim - 1, 2):
        left, right = load_columns(arms, first, i)
        store(tile, LANES * i, left)
        store(tile, LANES * (i + 1), right)
    for lane in range(LANES * (dim % 2)):
        tile[LANES * (dim - 1) + lane] = entry(arms, min(first + lane + 1, count) * dim - 1)


@kernel
def measure(
    factor: Floats,
    variances: Floats,
    theta: Floats,
    arms: Floats,
    tile: Floats,
    means: Floats,
    leverages: Floats,
) -> None:
    """Every arm's x·θ and xᵀG⁻¹x, into padded rows, reading the factor once for sixteen arms."""
    (count, dim), stride = arms.shape, factor.shape[1]
    for first in range(0, count, LANES):
        transpose(arms, first, tile)
        mean, leverage = zero_lanes(), zero_lanes()
        for i in range(dim):
            mean = mean + entry(theta, i) * load(tile, LANES * i)
        for j in range(0, dim, 3):
            a, b, c = zero_lanes(), zero_lanes(), zero_lanes()
            for i in range(min(j + 3, dim)):
                column = load(tile, LANES * i)
                a = a + entry(factor, j * stride + i) * column
                b = b + entry(factor, (j + 1) * stride + i) * column
                c = c + entry(factor, (j + 2) * stride + i) * column
            leverage = leverage + entry(variances, j) * a * a + entry(variances, j + 1) * b * b
            leverage = leverage + entry(variances, j + 2) * c * c
        store(means, first, mean)
        store(leverages, first, leverage)
