"""Recursive least squares on a square-root factor."""

import math
from typing import Any

from banditlab._compiler.arrays import empty
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import add_scaled, copy_padded, dot, padded, padded_zeros
from banditlab.oracles._fits.factor import (
    combine_rows,
    measure,
    multiply_by_gram,
    new_factors,
    project,
    restart_factor,
    shrink,
    spread,
    tile_length,
    write_evidence,
)
from banditlab.oracles._fits.fit import Fit, add_widths, first
from banditlab.oracles._fits.vectors import zero_matrix


@compiled
class LeastSquares(Fit):
    """`by_tiles` takes many arms' leverages together, which rounds them a little differently."""

    def __init__(self, dim: int, reg: float, *, by_tiles: bool = False) -> None:
        self.dim, self.reg, self.by_tiles = dim, reg, by_tiles
        (self.factor,), (self.variances,) = new_factors(1, dim, 1 / reg if reg else 0.0)
        self.estimate, self.latest_x, self.projection, self.weights, self.gain = padded_zeros(
            5, dim
        )
        self.tile = padded_zeros(tile_length(dim))
        self.is_projected, self.latest_leverage = False, 0.0
        self.log_det = self.residual = 0.0

    @kernel
    def mean(self, x: Floats) -> float:
        return dot(x, self.estimate)

    @kernel
    def leverage(self, x: Floats) -> float:
        """The arm played is often the last one measured, so that one's Mx is remembered."""
        if copy_padded(self.latest_x, x) or not self.is_projected:
            self.latest_leverage = project(
                self.factor, self.variances, self.dim, self.latest_x, self.projection
            )
            self.is_projected = True
        return self.latest_leverage

    @kernel
    def absorb(self, x: Floats, y: float, weight: float) -> float:
        """Leaves x's leverage in `latest_leverage`, and G⁻¹x in `gain`, both from before."""
        mean = dot(x, self.estimate)
        is_known = not copy_padded(self.latest_x, x) and self.is_projected
        factor, variances, projection = self.factor, self.variances, self.projection
        leverage = shrink(
            factor, variances, self.dim, self.latest_x, weight, is_known, projection, self.gain
        )
        step = (y - mean) / (1.0 / weight + leverage)
        add_scaled(self.estimate, step, self.gain)
        self.is_projected, self.latest_leverage = False, leverage
        self.residual += step * (y - mean)
        self.log_det += math.log(1.0 + weight * leverage)
        return mean

    @kernel
    def restart(self, reg: float) -> None:
        """Back to G = reg·I and θ̂ = 0."""
        restart_factor(self.factor, self.variances, self.dim, 1.0 / reg)
        self.estimate[:] = 0.0
        self.is_projected, self.log_det, self.residual = False, 0.0, 0.0

    def restart_with(self, regs: Floats) -> None:
        """Back to G = diag(regs), for a model that never calls `reset` or `evidence`."""
        self.restart(1.0)
        for j in range(self.dim):
            self.variances[j] = 1.0 / regs[j]
        self.loosen()

    def reset(self) -> None:
        self.restart(self.reg)
        self.loosen()

    def evidence(self) -> Any:
        rows = zero_matrix(2 * self.dim, self.dim + 2)
        write_evidence(self.factor, self.variances, self.estimate, self.reg, 0, rows)
        return rows

    def measured(self, arms: Floats) -> tuple[Floats, Floats]:
        count = len(arms)
        both = empty(2 * padded(count))
        means, leverages = both[: padded(count)], both[padded(count) :]
        measure(self.factor, self.variances, self.estimate, arms, self.tile, means, leverages)
        return means[:count], leverages[:count]

    def leverages(self, arms: Floats) -> Floats:
        if self.by_tiles and len(arms) > 2:
            return self.measured(arms)[1]
        return Fit.leverages(self, arms)

    def moments(self, arms: Floats) -> tuple[Floats, Floats]:
        return self.measured(arms) if self.by_tiles else Fit.moments(self, arms)

    def upper(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> Floats:
        upper, leverages = self.measured(arms)
        add_widths(upper, leverages, radius, looks_ahead)
        return upper

    def coef(self) -> Floats:
        return first(self.estimate, self.dim)

    def solve(self, v: Floats) -> Floats:
        self.leverage(v)
        for j in range(self.dim):
            self.weights[j] = self.variances[j] * self.projection[j]
        combine_rows(self.factor, self.weights, self.gain)
        return first(self.gain, self.dim)

    def times_gram(self, v: Floats) -> Floats:
        product = first(v, self.dim)
        multiply_by_gram(self.factor, self.variances, product)
        return product

    def deviation(self, z: Floats) -> Floats:
        spread(self.factor, self.variances, z, self.weights, self.gain)
        return first(self.gain, self.dim)
