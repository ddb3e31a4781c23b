"""The log-loss to second order around a point: ℒ + g·Δ + ΔᵀHΔ/2."""

from typing import Any

import numpy as np

from banditlab._compiler.arrays import copy_into, empty
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import LANES, dot, load, load_unpadded, padded_zeros, store
from banditlab.agents._confidence.cholesky import factorise, substitute, sum_outer_products
from banditlab.oracles._fits.fit import first
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.logistic import log_loss, residual_and_slope


@kernel
def _expand(rows: Floats, theta: Floats, gradient: Floats, slopes: Floats) -> float:
    """One pass over a tally's rows gives ℒ, and writes g and each row's weight in H."""
    dim, loss = len(theta), 0.0
    gradient[:] = 0.0
    for at in range(len(slopes)):
        x, weight = rows[at][:dim], rows[at, dim]
        logit, y = dot(theta, x), rows[at, dim + 1] / weight
        residual, slope = residual_and_slope(logit, y)
        loss, slopes[at] = loss + weight * log_loss(logit, y), weight * slope
        for i in range(0, dim, LANES):
            store(gradient, i, load(gradient, i) - (weight * residual) * load_unpadded(x, i))
    return loss


@kernel
def _curvature(rows: Floats, slopes: Floats, v: Floats) -> float:
    curvature = 0.0
    for at in range(len(slopes)):
        curvature += slopes[at] * dot(v, rows[at]) ** 2
    return curvature


class Expansion:
    """H is summed only when it is needed, since most points are only asked for ℒ and g."""

    def __init__(self, history: Any, dim: int) -> None:
        self.history, self.dim, self.row_by_row = history, dim, LeastSquares(dim, 1.0)
        self.theta, self.loss, self.gradient = np.zeros(dim), 0.0, padded_zeros(dim)
        self.slopes, self.scales = np.zeros(0), np.zeros(dim)
        self.hessian, self.upper = padded_zeros(2, dim, dim)
        self.is_summed = self.is_factored = False

    def move_to(self, theta: Floats) -> None:
        if len(self.slopes) != self.history.size:
            self.slopes = empty(self.history.size)
        copy_into(self.theta, theta)
        self.loss = _expand(self.history.rows, self.theta, self.gradient, self.slopes)
        self.is_summed = False

    def curvature(self, v: Floats) -> float:
        """vᵀHv."""
        return _curvature(self.history.rows, self.slopes, v)

    def factor(self, shift: float) -> None:
        """H + shift·I. Bierman's updates are quicker for few rows, and keep what a sum loses."""
        self.is_factored = False
        if 8 * len(self.slopes) > self.dim:
            if not self.is_summed:
                sum_outer_products(self.history.rows, self.slopes, self.hessian)
                self.is_summed = True
            self.is_factored = factorise(self.hessian, shift, self.upper, self.scales)
        if not self.is_factored:
            self.row_by_row.restart(shift)
            for at in range(len(self.slopes)):
                self.row_by_row.absorb(self.history.features(at), 0.0, self.slopes[at])

    def solve(self, v: Floats) -> Any:
        """(H + shift·I)⁻¹v."""
        if not self.is_factored:
            return self.row_by_row.solve(v)
        solution = first(v, self.dim)
        substitute(self.upper, self.scales, solution)
        return solution
