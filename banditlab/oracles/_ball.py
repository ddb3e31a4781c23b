"""Ridge regression over ‖θ‖ ≤ S.

Outside the ball the minimiser is (I + μG⁻¹)⁻¹θ̂, with the μ that gives it norm S. Lanczos steps on
G⁻¹ cost O(d²) each and make that a small tridiagonal problem (after Gould, Lucidi, Roma and Toint
1999). A few steps usually reach rounding error, and d steps always do.
"""

import math
from typing import NamedTuple

import numpy as np

from banditlab._compiled.jit import compiled, kernel, shares
from banditlab._compiled.lanes import add_scaled, copy_padded, dot, padded_zeros
from banditlab._validate import Floats
from banditlab.oracles._least_squares import LeastSquares
from banditlab.oracles._linear import unweighted_variance
from banditlab.oracles._span import remove_span

_TOLERANCE = 1e-13


@compiled
def _solve(diagonal: Floats, beside: Floats, shift: float, pivots: Floats, b: Floats) -> None:
    """b ← (I + shift·T)⁻¹b for the tridiagonal T."""
    size = len(b)
    pivots[0] = 1.0 + shift * diagonal[0]
    for i in range(1, size):
        multiple = shift * beside[i - 1] / pivots[i - 1]
        pivots[i] = 1.0 + shift * (diagonal[i] - multiple * beside[i - 1])
        b[i] -= multiple * b[i - 1]
    b[size - 1] /= pivots[size - 1]
    for i in range(size - 2, -1, -1):
        b[i] = (b[i] - shift * beside[i] * b[i + 1]) / pivots[i]


@compiled
def _find_shift(work: Floats, size: int, shift: float, target: float) -> float:
    """Newton's method for ‖h‖ = target, where h = (I + shift·T)⁻¹e₁ is left in work[2].

    1/‖h‖ is concave in the shift, so steps from below never overshoot.
    """
    diagonal, beside, h, slope, pivots = work[0], work[1], work[2][:size], work[3][:size], work[4]
    for _ in range(100):
        for i in range(size):
            h[i] = i == 0
        _solve(diagonal, beside, shift, pivots, h)
        norm = math.sqrt(dot(h, h))
        if norm <= target * (1.0 + _TOLERANCE):
            break
        for i in range(size):
            slope[i] = diagonal[i] * h[i]
        for i in range(size - 1):
            slope[i] += beside[i] * h[i + 1]
            slope[i + 1] += beside[i] * h[i]
        _solve(diagonal, beside, shift, pivots, slope)
        shift += (norm / target - 1.0) * norm * norm / dot(h, slope)
    return shift


@kernel
@shares(variance=unweighted_variance)
class StayInBall(NamedTuple):
    coef: Floats
    radius: float
    basis: Floats  # the Lanczos vectors
    work: Floats
    discount: float = 1.0

    def update(self, fit: LeastSquares, x: Floats, y: float, arm: int) -> float:
        leverage = fit.absorb(x, y, arm)
        copy_padded(self.coef[0], fit.estimate[0])
        norm = math.sqrt(dot(self.coef[0], self.coef[0]))
        if norm > self.radius:
            self.project(fit, norm)
        return leverage

    def project(self, fit: LeastSquares, norm: float) -> None:
        diagonal, beside, solution, discarded = (
            self.work[0],
            self.work[1],
            self.work[2],
            self.work[5],
        )
        target, shift, size = self.radius / norm, 0.0, 0
        direction, length = self.coef[0], norm
        while size < fit.width:
            for j in range(fit.width):
                self.basis[size, j] = direction[j] / length
            diagonal[size] = fit.leverage(self.basis[size], 0)
            fit.solve_latest(0)
            direction = fit.gain
            length = remove_span(self.basis[: size + 1], direction, discarded)
            beside[size] = length
            size += 1
            shift = _find_shift(self.work, size, shift, target)
            if shift * length * abs(solution[size - 1]) <= _TOLERANCE * target:
                break
        for j in range(fit.width):
            self.coef[0, j] = 0.0
        for i in range(size):
            add_scaled(self.coef[0], norm * solution[i], self.basis[i])


def new_ball(fit: LeastSquares, radius: float) -> StayInBall:
    width = fit.width
    return StayInBall(
        padded_zeros(1, width), radius, padded_zeros(width, width), np.zeros((6, width))
    )
