"""Ridge regression over ‖θ‖ ≤ S.

Outside the ball the minimiser is (I + μG⁻¹)⁻¹θ̂, with the μ that gives it norm S. Golub–Kahan steps
on a root of G⁻¹ cost O(d²) each, and reduce G⁻¹ to CᵀC for a small upper bidiagonal C, without
squaring its condition number. A few steps usually reach rounding error, and d steps always do.
"""

import math
from typing import Any

import numpy as np

from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import add_scaled, copy_padded, dot, padded_zeros
from banditlab.oracles._fits.factor import spread
from banditlab.oracles._fits.fit import add_widths, first
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.unregularised import remove_span

_TOLERANCE = 1e-13


@kernel
def _solve(diagonal: Floats, beside: Floats, shift: float, pivots: Floats, b: Floats) -> None:
    """b ← (I + shift·CᵀC)⁻¹b. The pivots are sums of positive terms, so nothing cancels."""
    last, excess = len(b) - 1, 1.0
    for i in range(last + 1):
        pivots[i] = shift * diagonal[i] ** 2 + excess
        excess = 1.0 + shift * beside[i] ** 2 * excess / pivots[i]
        if i < last:
            b[i + 1] -= shift * diagonal[i] * beside[i] / pivots[i] * b[i]
    b[last] /= pivots[last]
    for i in range(last - 1, -1, -1):
        b[i] = (b[i] - shift * diagonal[i] * beside[i] * b[i + 1]) / pivots[i]


@kernel
def _find_shift(
    diagonal: Floats, beside: Floats, shift: float, target: float, h: Floats, work: Floats
) -> float:
    """Newton's method for ‖h‖ = target, where h = (I + shift·CᵀC)⁻¹e₁.

    1/‖h‖ is concave in the shift, so steps from below never overshoot.
    """
    last, again, pivots = len(h) - 1, work[0][: len(h)], work[1]
    for _ in range(100):
        for i in range(last + 1):
            h[i] = i == 0
        _solve(diagonal, beside, shift, pivots, h)
        norm = math.sqrt(dot(h, h))
        if norm <= target * (1.0 + _TOLERANCE):
            break
        for i in range(last + 1):
            again[i] = h[i]
        _solve(diagonal, beside, shift, pivots, again)
        slope = diagonal[last] ** 2 * h[last] * again[last]
        for i in range(last):
            slope += (diagonal[i] * h[i] + beside[i] * h[i + 1]) * (
                diagonal[i] * again[i] + beside[i] * again[i + 1]
            )
        shift += (norm / target - 1.0) * norm * norm / slope
    return shift


@kernel
def _extend(basis: Floats, size: int, direction: Floats, discarded: Floats) -> float:
    """Add to the first `size` rows what is new in a direction, and return that part's length."""
    length = remove_span(basis[:size], direction, discarded)
    for j in range(len(direction)):
        basis[size, j] = direction[j] / length if length > 0.0 else 0.0
    return length


@compiled
class InBall(LeastSquares):
    def __init__(self, dim: int, reg: float, radius: float) -> None:
        super().__init__(dim, reg, by_tiles=False)
        self.radius, self.constrained = float(radius), padded_zeros(dim)
        # Orthonormal rows, the first along θ̂; and others that span their images under the root.
        self.right, self.left = padded_zeros(2, dim + 1, dim)
        self.diagonal, self.beside, self.solution = np.zeros((3, dim))
        self.work = np.zeros((2, dim))

    @kernel
    def mean(self, x: Floats) -> float:
        return dot(x, self.constrained)

    def coef(self) -> Floats:
        return first(self.constrained, self.dim)

    def reset(self) -> None:
        self.restart(self.reg)
        self.constrained[:] = 0.0

    def upper(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> Floats:
        upper = self.means(arms)
        add_widths(upper, self.measured(arms)[1], radius, looks_ahead)
        return upper

    @kernel
    def absorb(self, x: Floats, y: float, weight: float) -> float:
        mean = self.mean(x)
        LeastSquares.absorb(self, x, y, weight)
        copy_padded(self.constrained, self.estimate)
        norm = math.sqrt(dot(self.estimate, self.estimate))
        if norm > self.radius:
            self.constrain(norm)
        return mean

    @kernel
    def constrain(self, norm: float) -> None:
        coef, unused = self.constrained, self.work[0]
        target, shift, size = self.radius / norm, 0.0, 0
        _extend(self.right, 0, coef, unused)
        while size < self.dim:
            self.leverage(self.right[size])
            for j in range(self.dim):
                self.weights[j] = math.sqrt(self.variances[j]) * self.projection[j]
            self.diagonal[size] = _extend(self.left, size, self.weights, unused)
            spread(self.factor, self.variances, self.left[size], self.weights, self.gain)
            self.beside[size] = _extend(self.right, size + 1, self.gain, unused)
            coupling = self.diagonal[size] * self.beside[size]
            size += 1
            shift = _find_shift(
                self.diagonal, self.beside, shift, target, self.solution[:size], self.work
            )
            if shift * coupling * abs(self.solution[size - 1]) <= _TOLERANCE * target:
                break
        for j in range(self.dim):
            coef[j] = 0.0
        for i in range(size):
            add_scaled(coef, norm * self.solution[i], self.right[i])
