"""A normal belief about θ, centred on a fit's estimate."""

import math
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, empty
from banditlab._core.validate import Floats
from banditlab._kernels.dice import Dice
from banditlab._kernels.generators import dice_from
from banditlab._kernels.normals import fill_normal
from banditlab.oracles._oracle import checked


class GaussianBelief:
    """θ ~ N(θ̂, σ²G⁻¹)."""

    _fit: Any
    dim: int
    noise_std: float

    def width(self, arms: Any) -> Any:
        """√(xᵀG⁻¹x)."""
        if arms.ndim == 1:
            return math.sqrt(self._fit.leverage(checked(arms, self.dim)))
        widths = self._fit.leverages(checked(arms, self.dim))
        for arm in range(len(widths)):
            widths[arm] = math.sqrt(widths[arm])
        return widths

    def sample(self, rng: np.random.Generator) -> Any:
        """A θ from N(θ̂, σ²G⁻¹)."""
        return self._draw(dice_from(rng), 1.0)

    def _sampled_scores(self, arms: Floats, dice: Dice, scale: float) -> Any:
        return self._fit.products(checked(arms, self.dim), self._draw(dice, scale))

    def _draw(self, dice: Dice, scale: float) -> Any:
        if math.isnan(self.noise_std):
            raise ValueError("the problem states no noise_std; give it noise_std=")
        normals = empty(self.dim)
        fill_normal(normals, dice, 2)  # position 0 breaks ties
        theta, deviation = self._fit.coef(), self._fit.deviation(as_floats(normals))
        for j in range(self.dim):
            theta[j] += scale * self.noise_std * deviation[j]
        return theta
