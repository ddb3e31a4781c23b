"""The martingale mixture of Flynn, Reeb, Kandemir and Peters (2023), seen through four ridges.

The set is Σ(y − θ·x)² ≤ R² and ‖θ‖ ≤ S. Adding α times the second inequality to the first gives an
ellipsoid around the ridge with regulariser α, for every α at once: no union bound is needed.
"""

import math
from typing import Any

from banditlab._compiler.classes import compiled
from banditlab._compiler.faces import never_compiled
from banditlab._compiler.jit import kernel
from banditlab._core.problem import Problem
from banditlab._core.validate import Bools, Floats
from banditlab.agents._confidence.base import ConfidenceSet
from banditlab.agents._confidence.ellipsoid import ridge_bound
from banditlab.oracles._oracle import raised
from banditlab.oracles._ridge import Ridge, is_plain_ridge

_MULTIPLES = (4, 16, 64)  # of λ, whose own ellipsoid is the tight one


@compiled
class Mixture(ConfidenceSet):
    name = "mixture"
    refusal = "needs a plain Ridge, not {oracle}"

    @classmethod
    def suits(cls, oracle: Any) -> bool:
        return is_plain_ridge(oracle)

    def __init__(self, model: Any, problem: Problem, delta: float) -> None:
        self.model, self.delta, self.log_odds = model, delta, -math.log(delta)
        self.others = [Ridge(multiple * model.reg).start(problem) for multiple in _MULTIPLES]
        self.noise_std, self.theta_norm = model.noise_std, model.theta_norm

    def interval(self, arms: Floats) -> tuple[Floats, Floats]:
        centres, half_widths = self.ends(arms)
        for arm in range(len(arms)):
            lower, upper = centres[arm], half_widths[arm]
            centres[arm], half_widths[arm] = (upper + lower) / 2, (upper - lower) / 2
        return raised(centres, self.model._offset), half_widths

    def upper(self, arms: Floats, mask: Bools) -> Any:
        return self.ends(arms)[1]

    def ends(self, arms: Floats) -> tuple[Floats, Floats]:
        """If the set is empty, σ or S is wrong, and the tight ellipsoid stands alone."""
        lower, upper = self.model._moments(arms)
        noise = self.noise_std**2 * (self.model.log_det + 2.0 * self.log_odds)
        radius = math.sqrt(noise + self.model.reg * self.theta_norm**2)
        for arm in range(len(arms)):
            mean, half_width = lower[arm], radius * math.sqrt(upper[arm])
            lower[arm], upper[arm] = mean - half_width, mean + half_width
        for ridge in self.others:
            if self.squared_radius(noise, ridge.reg, ridge._least_loss) < 0.0:
                return lower, upper
        for ridge in self.others:
            radius = math.sqrt(self.squared_radius(noise, ridge.reg, ridge._least_loss))
            means, leverages = ridge._moments(arms)
            _narrow(lower, upper, means, radius, leverages)
        return lower, upper

    def squared_radius(self, noise: float, reg: float, least_loss: float) -> Any:
        """r²(α) = R² + αS² − L(α)."""
        return self.model._least_loss - least_loss + noise + reg * self.theta_norm**2

    def learn(self, x: Floats, reward: float) -> None:
        self.model.learn(x, reward)
        for ridge in self.others:
            ridge.learn(x, reward)

    @never_compiled
    def bound(self, rounds: Any, problem: Problem) -> tuple[str, Floats] | None:
        return ridge_bound(self.model, self.delta, rounds, problem)


@kernel
def _narrow(lower: Floats, upper: Floats, means: Floats, radius: float, leverages: Floats) -> None:
    """An interval that would leave nothing is passed over."""
    for arm in range(len(means)):
        half_width = radius * math.sqrt(leverages[arm])
        low = max(lower[arm], means[arm] - half_width)
        high = min(upper[arm], means[arm] + half_width)
        if low <= high:
            lower[arm], upper[arm] = low, high
