"""Exponential forgetting that keeps the regulariser (Russac, Vernade and Cappé 2019).

V = λI + Σγᵗ⁻ˢxxᵀ and Ṽ = λI + Σγ²⁽ᵗ⁻ˢ⁾xxᵀ. Each sum is kept as a triangular root, with y carried
through the first. The root's d rows stand for the whole history, and the fit is rebuilt from them
each round, in O(d³).
"""

import math

import numpy as np

from banditlab._compiler.arrays import empty, uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.roots import NEGLIGIBLE, rotate_in


@kernel
def _fade(root: Floats, share: float) -> None:
    """A direction that is never played fades to exactly 0."""
    for i in range(len(root)):
        for j in range(i, root.shape[1]):
            root[i, j] = share * root[i, j] if abs(root[i, j]) > NEGLIGIBLE else 0.0


@compiled
class Discounted(LeastSquares):
    def __init__(self, dim: int, reg: float, discount: float) -> None:
        super().__init__(dim, reg)
        self.discount, self.row = discount, np.zeros(dim + 1)
        self.root, self.squared_root = np.zeros((2, dim, dim + 1))  # of V and of Ṽ

    @kernel
    def absorb(self, x: Floats, y: float, weight: float) -> float:
        mean, dim, scale = self.mean(x), self.dim, math.sqrt(weight)
        _fade(self.root, math.sqrt(self.discount))
        _fade(self.squared_root, self.discount)
        rotate_in(self.root, x, y, scale, self.row)
        rotate_in(self.squared_root, x, 0.0, scale, self.row)
        self.restart(self.reg)
        for i in range(dim):
            LeastSquares.absorb(self, uncounted(self.root[i][:dim]), self.root[i, dim], 1.0)
        return mean

    def reset(self) -> None:
        self.restart(self.reg)
        self.root[:], self.squared_root[:] = 0.0, 0.0

    def noise_shares(self, arms: Floats) -> Floats:
        """v = xᵀV⁻¹ṼV⁻¹x."""
        shares = empty(len(arms))
        for arm in range(len(arms)):
            solved = self.solve(arms[arm])
            shares[arm] = self.reg * dot(solved, solved)
            for i in range(self.dim):
                shares[arm] += dot(solved, self.squared_root[i]) ** 2
        return shares  # type: ignore[no-any-return]
