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

# A direction that is never played fades into denormal numbers, which are slow and inexact.
_FADED = 1e-140


@kernel
def fade_and_add(root: Floats, fade: float, x: Floats, y: float, scale: float, row: Floats) -> None:
    """Scale an upper-triangular root, then rotate the row scale·(x, y) into it."""
    dim = len(x)
    for j in range(dim):
        row[j] = scale * x[j]
    row[dim] = scale * y
    for i in range(dim):
        for j in range(i, dim + 1):
            root[i, j] = fade * root[i, j] if abs(root[i, j]) > _FADED else 0.0
        if abs(row[i]) > _FADED:
            length = math.sqrt(root[i, i] ** 2 + row[i] ** 2)
            cos, sin = root[i, i] / length, row[i] / length
            for j in range(i, dim + 1):
                root[i, j], row[j] = (
                    cos * root[i, j] + sin * row[j],
                    cos * row[j] - sin * root[i, j],
                )


@compiled
class Discounted(LeastSquares):
    def __init__(self, dim: int, reg: float, discount: float) -> None:
        super().__init__(dim, reg)
        self.discount, self.row = discount, np.zeros(dim + 1)
        self.root, self.squared_root = np.zeros((2, dim, dim + 1))  # of V and of Ṽ

    @kernel
    def absorb(self, x: Floats, y: float, weight: float) -> float:
        mean, dim, scale = self.mean(x), self.dim, math.sqrt(weight)
        fade_and_add(self.root, math.sqrt(self.discount), x, y, scale, self.row)
        fade_and_add(self.squared_root, self.discount, x, 0.0, scale, self.row)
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
