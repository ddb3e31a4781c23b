"""SeqSEW's posterior for one rule of η, and when its particles are moved."""

import math

from banditlab._compiler.classes import compiled
from banditlab._core.validate import Floats
from banditlab._kernels.dice import Dice, uniform
from banditlab.oracles._particles import Particles


@compiled
class Posterior:
    """η = min(cap, scale/B²)."""

    def __init__(self, cloud: Particles, rule: tuple[float, float], dice: Dice) -> None:
        self.cloud, (self.eta_cap, self.eta_scale), (self.key, self.turn) = cloud, rule, dice
        self.tau = self.surprise = 0.0  # the surprise is that since the last sweep

    def restart(self, tau: float) -> None:
        self.tau, self.surprise = tau, 0.0
        self.cloud.restart(self.fresh_dice(), tau)

    def learn(self, x: Floats, y: float, squared_limit: float, next_squared_limit: float) -> None:
        eta, next_eta = self.eta(squared_limit), self.eta(next_squared_limit)
        self.cloud.make_room()
        self.surprise += self.cloud.observe(x, y, math.sqrt(squared_limit), eta, next_eta)
        self.rejuvenate(next_eta, next_eta != eta)

    def rejuvenate(self, eta: float, eta_changed: bool) -> None:
        """Sweep when the data have moved the posterior. Surprise alone grows with mere noise."""
        cloud = self.cloud
        depleted = cloud.effective_size() < len(cloud.weights) / 2
        if depleted:
            cloud.resample(uniform(self.fresh_dice(), 0))
        has_moved = self.surprise >= 1.0 and cloud.is_pulled(eta)
        if eta_changed or depleted or has_moved or cloud.seen == 1:
            for _ in range(3 if eta_changed else 1):
                cloud.sweep(self.fresh_dice(), eta, self.tau)
            self.surprise = 0.0

    def eta(self, squared_limit: float) -> float:
        return min(self.eta_cap, self.eta_scale / squared_limit)

    def fresh_dice(self) -> Dice:
        self.turn += 1
        return Dice(self.key, self.turn - 1)
