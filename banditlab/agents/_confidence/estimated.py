"""The tight ellipsoid, for a model that has had to learn σ and its prior."""

import math
from typing import Any

from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem
from banditlab._core.validate import Floats
from banditlab.agents._confidence.base import AroundRidge
from banditlab.oracles._bayesian_ridge import BayesianRidge
from banditlab.oracles._queries import has_ridge_form


@compiled
class Estimated(AroundRidge):
    """λS² becomes dσ², which is what the learnt prior expects. Estimates promise nothing."""

    name = "estimated"
    refusal = "needs BayesianRidge, not {oracle}"
    needed_facts = ()

    @classmethod
    def suits(cls, oracle: Any) -> bool:
        return isinstance(oracle, BayesianRidge) and has_ridge_form(oracle)

    @classmethod
    def plays_ball(cls, oracle: Any) -> bool:
        return True

    @classmethod
    def promised_coverage(cls, delta: float) -> None:
        return None

    def __init__(self, model: Any, problem: Problem, delta: float) -> None:
        self.ridge, self.slack = model, problem.dim - 2.0 * math.log(delta)

    def radius(self) -> Any:
        return self.ridge.noise_std * math.sqrt(self.slack + self.ridge.log_det)

    def learn(self, x: Floats, reward: float) -> None:
        self.ridge.learn(x, reward)
