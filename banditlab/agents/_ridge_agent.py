"""What the agents that keep a ridge of their own, and its ellipsoid, share."""

from dataclasses import dataclass
from typing import Any, Self

from banditlab._compiler.arrays import as_floats
from banditlab._core.problem import Problem, stated
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.searches import largest_available
from banditlab.agents._confidence.ellipsoid import TightEllipsoid
from banditlab.agents._oracle_agent import InformedAgent
from banditlab.oracles._oracle import check_reg
from banditlab.oracles._ridge import Ridge


@dataclass(frozen=True, repr=False, kw_only=True)
class RidgeAgent(InformedAgent):
    """With probability 1 − δ, ‖θ̂ − θ‖_G ≤ β at all times, whichever arms are played."""

    reg: Any = "auto"
    delta: float = 0.05

    def __post_init__(self) -> None:
        if self.reg is not None or type(self).reg is not None:
            check_reg(self.reg, above=0)
        number("delta", self.delta, above=0, below=1)
        super().__post_init__()

    def _new_model(self, problem: Problem, seed: int) -> Any:
        return Ridge(self.reg).start(problem, seed)

    def start(self, problem: Problem, seed: int = 0) -> Self:
        self._problem = self._believed(problem)
        for fact in ("noise_std", "theta_norm"):
            stated(self._problem, fact)
        self.model = self._new_model(self._problem, seed)
        self._ellipsoid = TightEllipsoid(self.model, self._problem, self.delta)
        return self

    def interval(self, arms: Floats) -> Any:
        """The centre and half-width of each arm's confidence interval: m and β√w."""
        return self._ellipsoid.interval(arms)

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        self.model.learn(x, reward)

    @property
    def promised_coverage(self) -> float:
        """The least probability that a run's intervals all hold."""
        return 1 - self.delta

    def _leads_over(self, arms: Floats, arm: int, mask: Bools) -> Any:
        """The most that each arm's mean may exceed this one's by: exact for the largest, Δ̄."""
        return self.model._upper_against(arms, arm, self._ellipsoid.radius(arms), mask)

    def _gap_bound(self, arms: Floats, arm: int, mask: Bools) -> float:
        """Δ̄ = max over available z of m_z − m_x + β‖z − x‖_{G⁻¹}."""
        return largest_available(as_floats(self._leads_over(arms, arm, mask)), mask)
