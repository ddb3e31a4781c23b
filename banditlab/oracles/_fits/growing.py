"""Fits that can gain a feature, which is 0 in all that they have learnt: G becomes G ⊕ λ.

They are classes of their own because an array that may be replaced costs a count of references.
"""

from banditlab._compiler.classes import compiled
from banditlab._kernels.lanes import padded
from banditlab.oracles._fits.ball import InBall
from banditlab.oracles._fits.discount import Discounted
from banditlab.oracles._fits.factor import tile_length
from banditlab.oracles._fits.fixed_arms import OnFixedArms
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.vectors import enlarged, lengthened, zero_matrix, zeros

_FOR_EVER = 2**62


class _Growing(LeastSquares):
    def grow_factor(self) -> None:
        new, dim = self.dim, self.dim + 1
        self.factor = enlarged(self.factor, dim + 2, padded(dim))
        self.variances = lengthened(self.variances, padded(dim + 2))
        self.factor[new, new], self.variances[new] = 1.0, 1.0 / self.reg
        self.estimate = lengthened(self.estimate, padded(dim))
        self.latest_x, self.projection = zeros(padded(dim)), zeros(padded(dim))
        self.weights, self.gain = zeros(padded(dim)), zeros(padded(dim))
        self.tile, self.dim, self.is_projected = zeros(tile_length(dim)), dim, False


@compiled
class GrowingOnFixedArms(_Growing, OnFixedArms):
    def grow(self) -> None:
        """Its arms are now too short to be asked about, so their steps stay owed."""
        self.grow_factor()
        self.owed_gain, self.unasked = zeros(padded(self.dim)), _FOR_EVER


@compiled
class GrowingInBall(_Growing, InBall):
    def grow(self) -> None:
        self.grow_factor()
        dim = self.dim
        self.constrained = lengthened(self.constrained, padded(dim))
        self.right, self.left = zero_matrix(dim + 1, padded(dim)), zero_matrix(dim + 1, padded(dim))
        self.diagonal, self.beside, self.solution = zeros(dim), zeros(dim), zeros(dim)
        self.work = zero_matrix(2, dim)


@compiled
class GrowingDiscounted(_Growing, Discounted):
    def grow(self) -> None:
        self.grow_factor()
        dim = self.dim
        self.root, self.row = enlarged(self.root, dim, dim + 1), zeros(dim + 1)
        self.squared_root = enlarged(self.squared_root, dim, dim + 1)
        for i in range(dim):  # y stays in the last column
            self.root[i, dim], self.root[i, dim - 1] = self.root[i, dim - 1], 0.0
