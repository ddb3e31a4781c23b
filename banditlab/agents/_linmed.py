"""Minimum empirical divergence."""

import math
from dataclasses import dataclass
from typing import Any, Self

from banditlab._compiler.arrays import as_floats, empty
from banditlab._compiler.classes import compiled
from banditlab._core.formulas import TIE, noise_radius
from banditlab._core.problem import Problem, stated
from banditlab._core.scales import matched_reg, working_noise
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.choice import count_of, shares_of_best
from banditlab._kernels.searches import largest_available
from banditlab.agents._design import Design, check_tolerance, design_of_orthogonal
from banditlab.agents._oracle_agent import InformedAgent
from banditlab.oracles._fits.vectors import add_share, zeros
from banditlab.oracles._oracle import check_reg
from banditlab.oracles._ridge import Ridge


@compiled
@dataclass(frozen=True, repr=False, kw_only=True)
class LinMED(InformedAgent):
    """A random rule whose probabilities have a closed form (Balagopalan and Jun 2025).

    An arm's weight f = exp(−(its estimated gap)²/(b·‖leader − x‖²_{G⁻¹})) multiplies a mixture of
    the leader, a G-optimal design and the uniform law. Use it for logs with exact propensities.
    It solves a design in every round. docs/baselines.md says where its authors' code differs.

    Args:
        leader_share, design_share: The mixture's α_emp and α_opt. The uniform law has the rest.
        tol: The design's tolerance, on which the probabilities depend.
        reg: λ. By default σ²/S².
        noise_std, theta_norm: σ and S, in place of the problem's.
    """

    leader_share: float = 0.9
    design_share: float = 0.05
    tol: float = 0.1
    reg: Any = None

    _adjustable = ("leader_share", "design_share")

    def __post_init__(self) -> None:
        shares = (
            number(name, getattr(self, name), at_least=0)
            for name in ("leader_share", "design_share")
        )
        if sum(shares) > 1:
            raise ValueError("leader_share and design_share must add up to at most 1")
        check_tolerance(self.tol)
        if self.reg is not None:
            check_reg(self.reg, above=0)
        super().__post_init__()

    def start(self, problem: Problem, seed: int = 0) -> Self:
        believed = self._believed(problem)
        for fact in ("noise_std", "theta_norm"):
            stated(believed, fact)
        reg = self.reg or matched_reg(believed, working_noise(believed), 1.0)
        self.model: Any = Ridge(reg).start(believed, seed)
        self._design = Design(self.tol)
        return self

    def probabilities(self, arms: Floats, mask: Bools) -> Any:
        """If several arms lead, each does so in equal share."""
        leaders = shares_of_best(as_floats(self.model._means(arms)), mask)
        widths, chances = as_floats(self.model.width(arms)), zeros(len(arms))
        # While some arm's w exceeds 1, half of the chances go to the widest.
        forced = 0.5 if largest_available(widths, mask) > 1.0 + TIE else 0.0
        add_share(chances, forced, shares_of_best(widths, mask))
        for leader in range(len(arms)):
            if leaders[leader] > 0.0:
                share = (1.0 - forced) * leaders[leader]
                add_share(chances, share, self._around(arms, mask, leader))
        return chances

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        self.model.learn(x, reward)

    def _around(self, arms: Floats, mask: Bools, leader: int) -> Any:
        """Chances in proportion to f·(α_opt·design + α_emp·leader + the rest·uniform)."""
        roots = self._roots_of_weights(arms, mask, leader)
        chances, mass = self._design_for(arms, roots), 0.0
        uniform = max(1.0 - self.leader_share - self.design_share, 0.0) / count_of(mask)
        for arm in range(len(arms)):
            mixture = self.design_share * chances[arm] + self.leader_share * (arm == leader)
            chances[arm] = (mixture + uniform) * roots[arm] ** 2
            mass += chances[arm]
        for arm in range(len(arms)):
            chances[arm] = chances[arm] / mass if mass > 0.0 else 1.0 * (arm == leader)
        return chances

    def _design_for(self, arms: Floats, scales: Floats) -> Any:
        if self.model._are_orthogonal(arms):
            return design_of_orthogonal(self.model.norms(arms), scales)
        return self._design.weights(arms, scales)

    def _roots_of_weights(self, arms: Floats, mask: Bools, leader: int) -> Any:
        """√f, or 0 for a masked arm."""
        model = self.model
        noise = noise_radius(model.log_det, model.noise_std, math.log(model.n_examples + 1.0))
        radius = noise + math.sqrt(model.reg) * model.theta_norm
        (gaps, leverages), roots = model._moments_against(arms, leader), empty(len(arms))
        for arm in range(len(arms)):
            ratio = gaps[arm] / (radius * math.sqrt(leverages[arm])) if gaps[arm] != 0.0 else 0.0
            roots[arm] = math.exp(-0.5 * ratio**2) if mask[arm] else 0.0
        return roots
