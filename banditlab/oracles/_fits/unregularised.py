"""Least squares with no regulariser, in an orthonormal basis of the span seen so far."""

import math

import numpy as np

from banditlab._compiler.arrays import uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats, fits_in_memory
from banditlab._kernels.lanes import add_scaled, copy_padded, dot, padded_zeros
from banditlab.oracles._fits.fit import Fit, first
from banditlab.oracles._fits.least_squares import LeastSquares

# An x is outside the span if its distance from it exceeds this share of its norm.
SPAN_CUTOFF = 1e-8


@kernel
def remove_span(basis: Floats, rest: Floats, coordinates: Floats) -> float:
    """Take from `rest` its part along orthonormal rows, and return the norm that remains."""
    for i in range(len(basis)):
        coordinates[i] = 0.0
    for _ in range(2):  # the second pass removes what rounding left of the first
        for i in range(len(basis)):
            along = dot(rest, basis[i])
            coordinates[i] += along
            add_scaled(rest, -along, basis[i])
    return math.sqrt(dot(rest, rest))


@compiled
class Unregularised(LeastSquares):
    """An x outside the span has an infinite leverage. What it inherits works in the basis.

    The basis fills from its last row up, because a new direction then adds a first column to the
    lower-triangular factor and leaves the rest alone.
    """

    leverages, upper = Fit.leverages, Fit.upper

    def __init__(self, dim: int, max_rank: int) -> None:
        fits_in_memory(f"a basis of dimension {dim}", max_rank * dim, fix="lower dim")
        super().__init__(max_rank, 0.0)
        self.length, self.unused = dim, max_rank  # how many rows of the basis are still empty
        self.basis, self.rest = padded_zeros(max_rank, dim), padded_zeros(dim)
        self.coordinates = np.zeros(max_rank)

    @property
    def rank(self) -> int:
        return self.dim - self.unused

    @kernel
    def distance(self, x: Floats) -> float:
        """How far x lies outside the span, or 0. Leaves its coordinates and its rest."""
        start = self.unused
        copy_padded(self.rest, x)
        distance = remove_span(self.basis[start:], self.rest, self.coordinates[start:])
        return distance if start and distance > SPAN_CUTOFF * math.sqrt(dot(x, x)) else 0.0

    @kernel
    def mean(self, x: Floats) -> float:
        return 0.0 if self.distance(x) > 0.0 else dot(self.coordinates, self.estimate)

    @kernel
    def leverage(self, x: Floats) -> float:
        if self.distance(x) > 0.0:
            return math.inf
        return LeastSquares.leverage(self, uncounted(self.coordinates))

    @kernel
    def absorb(self, x: Floats, y: float, weight: float) -> float:
        distance = self.distance(x)
        if distance == 0.0:
            return LeastSquares.absorb(self, uncounted(self.coordinates), y, weight)
        # The new coordinate fits y exactly: it is (y − m)/distance.
        new = self.unused - 1
        self.estimate[new] = (y - dot(self.coordinates, self.estimate)) / distance
        LeastSquares.leverage(self, uncounted(self.coordinates))
        for j in range(new + 1, self.dim):
            self.factor[j, new] = -self.projection[j] / distance
        self.variances[new] = 1.0 / (weight * distance**2)
        add_scaled(self.basis[new], 1.0 / distance, self.rest)
        self.unused, self.is_projected = new, False
        return 0.0

    def reset(self) -> None:
        self.restart(math.inf)
        self.basis[:], self.coordinates[:], self.unused = 0.0, 0.0, self.dim

    def coef(self) -> Floats:
        self.rest[:] = 0.0
        for i in range(self.dim):
            add_scaled(self.rest, self.estimate[i], self.basis[i])
        return first(self.rest, self.length)
