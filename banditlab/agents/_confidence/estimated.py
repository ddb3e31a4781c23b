"""The tight ellipsoid, for a model that has had to learn σ and its prior."""

import math
from typing import Any

from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem
from banditlab._core.validate import Bools, Floats
from banditlab.agents._confidence.base import ConfidenceSet
from banditlab.oracles._bayesian_ridge import BayesianRidge
from banditlab.oracles._queries import has_ridge_form


@compiled
class Estimated(ConfidenceSet):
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
        self.model, self.slack = model, problem.dim - 2.0 * math.log(delta)

    def radius(self) -> Any:
        return self.model.noise_std * math.sqrt(self.slack + self.model.log_det)

    def interval(self, arms: Floats) -> Any:
        return self.model.interval(arms, self.radius())

    def upper(self, arms: Floats, mask: Bools) -> Any:
        return self.model._upper(arms, self.radius(), mask)

    def ellipsoid(self) -> tuple[Floats, Floats, float]:
        return self.model.coef, self.model.gram, self.radius()

    def learn(self, x: Floats, reward: float) -> None:
        self.model.learn(x, reward)
