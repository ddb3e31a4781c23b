"""Confidence sets for logistic rewards: every θ with ‖θ‖ ≤ S whose log-loss is below a limit."""

import math
from typing import Any

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, stated
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.lanes import dot
from banditlab.agents._confidence.base import ConfidenceSet
from banditlab.agents._confidence.level_set import LevelSet
from banditlab.oracles._fits.logistic import as_probabilities, log_loss
from banditlab.oracles._logistic import Logistic


class _BelowLimit(ConfidenceSet):
    """An empty set means that S or the model is wrong. The oracle's predictions then stand in."""

    refusal = "needs Logistic, not {oracle}"
    needed_facts = ("theta_norm",)
    limit: Any

    @classmethod
    def suits(cls, oracle: Any) -> bool:
        return isinstance(oracle, Logistic)

    def __init__(self, model: Any, problem: Problem, delta: float) -> None:
        self.model, self.dim, self.log_odds = model, problem.dim, -math.log(delta)
        self.theta_norm = number("theta_norm", stated(problem, "theta_norm"), above=0)
        self.set = LevelSet(problem.dim, self.theta_norm)
        self.forecast_loss, self.seen, self.arm_norm = 0.0, 0, problem.arm_norm or 1.0

    def interval(self, arms: Floats) -> tuple[Floats, Floats]:
        lower, upper = self.model._logits(arms), self.model._logits(arms)
        if self.set.place(self.limit()):
            for arm in range(len(arms)):
                lower[arm] = -self.set.highest(arms[arm], -1.0)
                upper[arm] = self.set.highest(arms[arm], 1.0)
        return as_probabilities(lower, upper)

    def upper(self, arms: Floats, mask: Bools) -> Any:
        """As logits, which rank arms whose probabilities would all round to 1."""
        if self.set.place(self.limit()):
            return self.set.race(arms, mask)
        return self.model._logits(arms)

    def learn(self, x: Floats, reward: float) -> None:
        # MacKay's approximation to the probability that Laplace's posterior predicts.
        spread = math.sqrt(1.0 + math.pi / 8 * self.model.width(lent(x)) ** 2)
        forecast = (self.model._base + dot(x, self.model.coef)) / spread
        self.model.learn(lent(x), reward)
        self.set.add(as_floats(x), reward)
        self.forecast_loss += log_loss(forecast, reward)
        self.seen, self.arm_norm = self.seen + 1, max(self.arm_norm, math.sqrt(dot(x, x)))


@compiled
class LogisticLikelihoodRatio(_BelowLimit):
    """After Emmenegger, Mutný and Krause (2023). It holds for any forecasts."""

    name = "likelihood_ratio"

    def limit(self) -> float:
        return self.forecast_loss + self.log_odds


@compiled
class OFUGLB(_BelowLimit):
    """Lee, Yun and Jun (2024). Their arms have X = 1, so SX takes the place of their S."""

    name = "ofuglb"

    def limit(self) -> Any:
        reach = self.theta_norm * self.arm_norm
        covering = 2 * math.e * reach * (1 + reach / 2) * self.seen / self.dim
        return self.set.least_loss() + self.log_odds + self.dim * math.log(max(math.e, covering))
