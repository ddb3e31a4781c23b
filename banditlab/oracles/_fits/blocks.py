"""If each arm has a block of features to itself, G is block-diagonal: a small factor for each."""

import math
from typing import Any

from banditlab._compiler.arrays import empty
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, kernel
from banditlab._core import memory
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import add_scaled, copy_padded, dot, padded, padded_zeros
from banditlab.oracles._fits.factor import (
    combine_rows,
    multiply_by_gram,
    new_factors,
    project,
    restart_factor,
    shrink,
    spread,
    write_evidence,
)
from banditlab.oracles._fits.fit import Fit, add_widths, first, is_same
from banditlab.oracles._fits.vectors import sole_block, zero_matrix, zeros


@compiled
class InBlocks(Fit):
    """Any question can be answered. Learning an x that lies in several blocks joins them all."""

    def __init__(self, arms: Floats, reg: float) -> None:
        self.arms, self.blocks, self.size = arms, len(arms), arms.shape[1] // len(arms)
        self.factors, self.variances = new_factors(self.blocks, self.size, 1 / reg)
        self.estimates = padded_zeros(self.blocks, self.size)
        self.x, self.projection, self.weights, self.gain = padded_zeros(4, self.size)
        self.reg, self.log_det, self.residual = reg, 0.0, 0.0
        self.has_room_to_join = 3 * 8 * arms.shape[1] ** 2 <= memory.available()

    @inlined
    def has_own_blocks(self, arms: Floats) -> bool:
        return is_same(arms, self.arms) and self.blocks > 1

    def part(self, x: Floats, block: int) -> Floats:
        return x[block * self.size : (block + 1) * self.size]

    @kernel
    def leverage_in(self, block: int, part: Floats) -> float:
        copy_padded(self.x, part)
        return project(
            self.factors[block], self.variances[block], self.size, self.x, self.projection
        )

    def mean(self, x: Floats) -> float:
        mean = 0.0
        for block in range(self.blocks):
            mean += dot(self.part(x, block), self.estimates[block])
        return mean

    def leverage(self, x: Floats) -> float:
        leverage = 0.0
        for block in range(self.blocks):
            part = self.part(x, block)
            leverage += self.leverage_in(block, part) if dot(part, part) > 0.0 else 0.0
        return leverage

    def absorb(self, x: Floats, y: float, weight: float) -> float:
        block = sole_block(x, self.size)
        if block < 0:
            self.join()
            block = 0
        return self.absorb_in(block, self.part(x, block), y, weight)

    @kernel
    def absorb_in(self, block: int, part: Floats, y: float, weight: float) -> float:
        copy_padded(self.x, part)
        mean, factor, variances = (
            dot(self.x, self.estimates[block]),
            self.factors[block],
            self.variances[block],
        )
        leverage = shrink(
            factor, variances, self.size, self.x, weight, False, self.projection, self.gain
        )
        step = (y - mean) / (1.0 / weight + leverage)
        add_scaled(self.estimates[block], step, self.gain)
        self.residual += step * (y - mean)
        self.log_det += math.log(1.0 + weight * leverage)
        return mean

    def join(self) -> None:
        """Become one block, whose factor has the others along its diagonal."""
        if not self.has_room_to_join:
            raise ValueError(
                "learning an x that lies in several arms' blocks needs a d × d factor, and that "
                "does not fit in memory; learn the arms as they are, or use fewer features"
            )
        size, dim = self.size, self.blocks * self.size
        factor = zero_matrix(dim + 2, padded(dim))
        variances, estimates = zero_matrix(1, padded(dim + 2)), zero_matrix(1, padded(dim))
        for block in range(self.blocks):
            self.place(self.variances[block], block, variances[0])
            self.place(self.estimates[block], block, estimates[0])
            for j in range(size):
                self.place(self.factors[block, j], block, factor[block * size + j])
        self.factors = factor.reshape(1, dim + 2, padded(dim))
        self.variances, self.estimates, self.blocks, self.size = variances, estimates, 1, dim
        self.x, self.projection = zeros(padded(dim)), zeros(padded(dim))
        self.weights, self.gain = zeros(padded(dim)), zeros(padded(dim))

    def reset(self) -> None:
        for block in range(self.blocks):
            restart_factor(self.factors[block], self.variances[block], self.size, 1.0 / self.reg)
        self.estimates[:], self.log_det, self.residual = 0.0, 0.0, 0.0

    def restart_with(self, regs: Floats) -> None:
        self.reset()
        for j in range(len(regs)):
            self.variances[j // self.size, j % self.size] = 1.0 / regs[j]

    def evidence(self) -> Any:
        size = self.size
        rows = zero_matrix(2 * self.blocks * size, self.blocks * size + 2)
        for block in range(self.blocks):
            own, theta = rows[2 * block * size : 2 * (block + 1) * size], self.estimates[block]
            write_evidence(
                self.factors[block], self.variances[block], theta, self.reg, block * size, own
            )
        return rows

    def means(self, arms: Floats) -> Floats:
        if not self.has_own_blocks(arms):
            return Fit.means(self, arms)
        means = empty(len(arms))
        for arm in range(len(arms)):
            means[arm] = dot(self.part(arms[arm], arm), self.estimates[arm])
        return means  # type: ignore[no-any-return]

    def leverages(self, arms: Floats) -> Floats:
        if not self.has_own_blocks(arms):
            return Fit.leverages(self, arms)
        leverages = empty(len(arms))
        for arm in range(len(arms)):
            leverages[arm] = self.leverage_in(arm, self.part(arms[arm], arm))
        return leverages  # type: ignore[no-any-return]

    def moments_against(self, arms: Floats, arm: int) -> tuple[Floats, Floats]:
        """For z and x in different blocks zᵀG⁻¹x = 0, so z − x has w_z + w_x."""
        if not self.has_own_blocks(arms):
            return Fit.moments_against(self, arms, arm)
        means, leverages = self.moments(arms)
        mean, leverage = means[arm], leverages[arm]
        for other in range(len(arms)):
            means[other] -= mean
            leverages[other] += leverage
        leverages[arm] = 0.0
        return means, leverages

    def upper_against(self, arms: Floats, arm: int, radius: float, mask: Bools) -> Floats:
        upper, leverages = self.moments_against(arms, arm)
        add_widths(upper, leverages, radius, False)
        return upper

    def are_orthogonal(self, arms: Floats) -> bool:
        return self.has_own_blocks(arms)

    def products(self, arms: Floats, theta: Floats) -> Floats:
        if not self.has_own_blocks(arms):
            return Fit.products(self, arms, theta)
        values = empty(len(arms))
        for arm in range(len(arms)):
            values[arm] = dot(self.part(arms[arm], arm), self.part(theta, arm))
        return values  # type: ignore[no-any-return]

    def norms(self, arms: Floats) -> Floats:
        if not self.has_own_blocks(arms):
            return Fit.norms(self, arms)
        norms = empty(len(arms))
        for arm in range(len(arms)):
            norms[arm] = math.sqrt(dot(self.part(arms[arm], arm), self.part(arms[arm], arm)))
        return norms  # type: ignore[no-any-return]

    def place(self, values: Floats, block: int, whole: Floats) -> None:
        for j in range(self.size):
            whole[block * self.size + j] = values[j]

    def coef(self) -> Floats:
        coef = empty(self.blocks * self.size)
        for block in range(self.blocks):
            self.place(self.estimates[block], block, coef)
        return coef  # type: ignore[no-any-return]

    def solve(self, v: Floats) -> Floats:
        solved = empty(len(v))
        for block in range(self.blocks):
            self.leverage_in(block, self.part(v, block))
            for j in range(self.size):
                self.weights[j] = self.variances[block, j] * self.projection[j]
            combine_rows(self.factors[block], self.weights, self.gain)
            self.place(self.gain, block, solved)
        return solved  # type: ignore[no-any-return]

    def times_gram(self, v: Floats) -> Floats:
        product = first(v, len(v))
        for block in range(self.blocks):
            multiply_by_gram(self.factors[block], self.variances[block], self.part(product, block))
        return product

    def deviation(self, z: Floats) -> Floats:
        drawn = empty(len(z))
        for block in range(self.blocks):
            factor, variances = self.factors[block], self.variances[block]
            spread(factor, variances, self.part(z, block), self.weights, self.gain)
            self.place(self.gain, block, drawn)
        return drawn  # type: ignore[no-any-return]
