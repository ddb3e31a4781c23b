"""Confidence intervals that Ridge and Forward carry themselves. docs/formulas.md has the table."""

import math
from typing import Any, NamedTuple

from banditlab._compiled.jit import kernel
from banditlab._compiled.lanes import dot
from banditlab._formulas import log_volume, noise_radius
from banditlab._validate import Floats
from banditlab.oracles._linear import LinearKernel, look_ahead


def only_teach(self: Any, oracle: Any, x: Floats, reward: float, arm: int) -> None:
    oracle.learn(x, reward, arm)


@kernel
class Ellipsoid(NamedTuple):
    tight: bool
    log_odds: float  # ln(1/δ)

    def radius(self, oracle: LinearKernel) -> float:
        if self.tight:
            noise = oracle.noise_std**2 * (oracle.log_det[0] + 2.0 * self.log_odds)
            return math.sqrt(oracle.reg * oracle.theta_norm**2 + noise)
        return self.paper_radius(oracle, oracle.max_norm[0])

    def paper_radius(self, oracle: LinearKernel, max_norm: float) -> float:
        """√λ·S + ρ(X). Under a discount, t becomes the sum of the squared weights."""
        seen, squared = float(oracle.observations[0]), oracle.rule.discount**2
        rounds = seen + 1.0 if squared == 1.0 else (1.0 - squared**seen) / (1.0 - squared)
        volume = log_volume(rounds, oracle.dim, oracle.reg, max_norm)
        noise = noise_radius(volume, oracle.noise_std, self.log_odds)
        return math.sqrt(oracle.reg) * oracle.theta_norm + noise

    def half_width(
        self,
        oracle: LinearKernel,
        x: Floats,
        radius: float,
        deviation: float,
        leverage: float,
        shrink: float,
    ) -> float:
        """`deviation` is √w, or √v under a discount, and `shrink` is 1 + w."""
        if not oracle.forward:
            return radius * deviation
        norm = math.sqrt(dot(x, x))
        if self.tight or oracle.rule.discount < 1.0:
            return (radius * deviation + leverage * norm * oracle.theta_norm) / shrink
        if norm > oracle.max_norm[0]:
            radius = self.paper_radius(oracle, norm)
        return deviation / math.sqrt(shrink) * (radius + norm * oracle.theta_norm)

    def interval(
        self, oracle: LinearKernel, x: Floats, arm: int, radius: float
    ) -> tuple[float, float]:
        leverage = oracle.fit.leverage(x, arm)
        deviation = math.sqrt(oracle.rule.variance(oracle.fit, leverage))
        centre = look_ahead(oracle.mean(x, arm), leverage, oracle.forward)
        return centre, self.half_width(oracle, x, radius, deviation, leverage, 1.0 + leverage)

    def ceiling(self, oracle: LinearKernel, x: Floats, arm: int, radius: float) -> float:
        centre, width = oracle.optimism_limit(x, arm)
        return centre + self.half_width(oracle, x, radius, width, width * width, 1.0)

    teach = only_teach


@kernel
class FixedRadius(NamedTuple):
    alpha: float

    def radius(self, oracle: Any) -> float:
        return self.alpha

    def interval(self, oracle: Any, x: Floats, arm: int, radius: float) -> tuple[float, float]:
        return oracle.predict(x, arm), radius * oracle.width(x, arm)

    def ceiling(self, oracle: Any, x: Floats, arm: int, radius: float) -> float:
        centre, width = oracle.optimism_limit(x, arm)
        return float(centre + radius * width)

    teach = only_teach
