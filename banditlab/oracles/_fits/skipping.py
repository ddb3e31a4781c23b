"""A width costs O(d²) and a ceiling on it O(d), so arms that cannot win keep their ceiling."""

import math
from typing import Any

import numpy as np

from banditlab._compiler.arrays import empty, item
from banditlab._compiler.background import largest_eigenvalue_of_square
from banditlab._compiler.classes import compiled
from banditlab._core.formulas import TIE
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import DOZEN, dot
from banditlab.oracles._fits.fit import upper_end
from banditlab.oracles._fits.least_squares import LeastSquares

_COST_OF_A_DOZEN = 3.0  # in widths taken one at a time


@compiled
class Skipping(LeastSquares):
    """G only grows, so an old eigenvalue of G⁻¹ still gives w ≤ ‖x‖²·`largest_variance`."""

    def __init__(self, dim: int, reg: float, *, by_dozens: bool) -> None:
        super().__init__(dim, reg, by_dozens=by_dozens)
        self.largest_variance = 1 / reg
        self.rounds, self.tighten_at = 0, 16 * dim
        self.usual_contenders = 1e6

    def upper(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> Floats:
        self.rounds += 1
        if self.rounds >= self.tighten_at:
            self.tighten()
        count = len(arms)
        means, upper = self.means(arms), empty(count)
        favourite, highest = 0, -math.inf
        for arm in range(count):
            limit = dot(arms[arm], arms[arm]) * self.largest_variance * (1 + 1e-6)
            centre = max(means[arm], upper_end(means[arm], limit, 0.0, looks_ahead))
            upper[arm] = centre + max(item(radius, arm), 0.0) * math.sqrt(limit)
            if mask[arm] and upper[arm] > highest:
                favourite, highest = arm, upper[arm]
        is_crowded = self.usual_contenders > _COST_OF_A_DOZEN * ((count + DOZEN - 1) // DOZEN)
        leverages = self.measured(arms)[1] if is_crowded else means
        leader, highest, contenders = favourite, -math.inf, 0
        for step in range(count):
            arm = favourite if step == 0 else 0 if step == favourite else step
            if mask[arm] and not upper[arm] < highest - 2 * TIE * abs(highest):
                leverage = leverages[arm] if is_crowded else self.leverage(arms[arm])
                upper[arm] = upper_end(means[arm], leverage, item(radius, arm), looks_ahead)
                if upper[arm] > highest:
                    leader, highest = arm, upper[arm]
                contenders += 1
        if is_crowded and count <= DOZEN:
            self.remember(leader, leverages[leader])
        self.usual_contenders = 0.9 * min(self.usual_contenders, count) + 0.1 * contenders
        return upper  # type: ignore[no-any-return]

    def loosen(self) -> None:
        self.largest_variance = 1.0 / self.reg

    def restart_with(self, regs: Floats) -> None:
        """The prior's eigenvalue serves until it is worth finding the true one."""
        LeastSquares.restart_with(self, regs)
        self.largest_variance, self.tighten_at = 1.0 / regs.min(), 16 * self.dim

    def remember(self, arm: int, leverage: float) -> None:
        """Keep the Mx of an arm that was just measured, since it is likely to be played."""
        for i in range(self.dim):
            self.latest_x[i] = self.tile[DOZEN * i + arm]
            self.projection[i] = self.tile[DOZEN * (self.dim + i) + arm]
        self.is_projected, self.latest_leverage = True, leverage

    def tighten(self) -> None:
        """It costs O(d³), so it is done ever more seldom."""
        root = np.empty((self.dim, self.dim))
        for j in range(self.dim):
            for i in range(self.dim):
                root[j, i] = math.sqrt(self.variances[j]) * self.factor[j, i]
        self.largest_variance = largest_eigenvalue_of_square(root)
        self.tighten_at = self.rounds * 5 // 4 + 8 * self.dim
