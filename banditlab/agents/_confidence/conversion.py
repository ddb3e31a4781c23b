"""Confidence sets built from any oracle's forecasts, around a ridge kept beside it."""

import math
from typing import Any

from banditlab._compiler.arrays import as_number, lent
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem
from banditlab._core.scales import reward_unit
from banditlab._core.validate import Floats
from banditlab.agents._confidence.base import AroundRidge
from banditlab.oracles._queries import has_ridge_form
from banditlab.oracles._ridge import Ridge


class _FromForecasts(AroundRidge):
    keeps_a_ridge = True

    @classmethod
    def plays_ball(cls, oracle: Any) -> bool:
        return has_ridge_form(oracle)

    def __init__(self, model: Any, problem: Problem, delta: float, reg: float | str) -> None:
        self.model, self.ridge, self.delta = model, Ridge(reg).start(problem), delta
        self.noise_std, self.bias = self.ridge.noise_std, self.ridge.reg * self.ridge.theta_norm**2
        self.unit = reward_unit(problem) if reg == "auto" else 1.0
        self.forecast_loss = 0.0

    def teach_oracle(self, x: Floats, reward: float) -> Any:
        """Returns its forecast from before."""
        forecast = as_number(self.model.predict(lent(x)))
        self.model.learn(lent(x), reward)
        return forecast


@compiled
class LikelihoodRatio(_FromForecasts):
    """Every θ whose square loss is within 2σ²·ln(1/δ) of the forecaster's.

    After Emmenegger, Mutný and Krause (2023). It holds for any forecaster, and a better one makes
    it narrower.
    """

    name = "likelihood_ratio"

    def radius(self) -> float:
        slack = self.bias - 2 * self.noise_std**2 * math.log(self.delta)
        return math.sqrt(max(self.forecast_loss - self.ridge._least_loss + slack, 0.0))

    def learn(self, x: Floats, reward: float) -> None:
        self.forecast_loss += (reward - self.teach_oracle(x, reward)) ** 2
        self.ridge.learn(x, reward)


@compiled
class RegretConversion(_FromForecasts):
    """The online-to-confidence-set conversion of Abbasi-Yadkori, Pál and Szepesvári (2012).

    The ridge learns the forecasts, so its least loss is λ‖θ̂‖² + Σ(ŷ − θ̂·x)². Their formula adds
    1 to a loss, which holds in any unit of the rewards.
    """

    name = "regret_bound"
    needed_methods = ("regret_bound",)
    largest_delta = 0.25

    def radius(self) -> float:
        bound, sigma = as_number(self.model.regret_bound()), self.noise_std
        reach = (sigma * math.sqrt(8) + math.sqrt(self.unit**2 + bound)) / self.unit
        noise = 32 * sigma**2 * math.log(reach / self.delta)
        squared = self.bias + self.unit**2 + 2 * bound + noise - self.ridge._least_loss
        return math.sqrt(max(squared, 0.0))

    def learn(self, x: Floats, reward: float) -> None:
        self.ridge.learn(x, self.teach_oracle(x, reward))
