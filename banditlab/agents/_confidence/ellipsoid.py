"""The confidence sets that Ridge and Forward carry themselves. docs/formulas.md has the table."""

import math
from typing import Any

from banditlab import bounds
from banditlab._compiler.classes import compiled
from banditlab._compiler.faces import never_compiled
from banditlab._core.formulas import log_volume, noise_radius
from banditlab._core.problem import Problem
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.dice import Dice
from banditlab.agents._confidence.base import ConfidenceSet
from banditlab.oracles._forward import Forward
from banditlab.oracles._linear import LinearOracle
from banditlab.oracles._oracle import raised
from banditlab.oracles._ridge import is_ridge


def facts_for_bound(model: Any, problem: Problem, delta: float) -> dict[str, Any] | None:
    """The arguments of OFUL's bounds; None if one is unknown, or σ or S is believed too small."""
    if problem.arm_norm is None or problem.noise_std is None or problem.theta_norm is None:
        return None
    sigma, norm = model.noise_std, model.theta_norm
    if sigma < problem.noise_std or min(norm, model._ball() or norm) < problem.theta_norm:
        return None
    sizes = {"dim": problem.dim, "reg": model.reg, "arm_norm": problem.arm_norm}
    return sizes | {"noise_std": sigma, "theta_norm": norm, "delta": delta}


def ridge_bound(
    model: Any, delta: float, rounds: Any, problem: Problem
) -> tuple[str, Floats] | None:
    """For any set that is never wider than the paper's ellipsoid."""
    if not (facts := facts_for_bound(model, problem, delta)):
        return None
    largest_mean = facts["arm_norm"] * problem.theta_norm
    if largest_mean <= 1 <= facts["reg"] ** 0.5 * facts["theta_norm"]:
        return "OFUL bound, bounded rewards", bounds.oful_bounded_rewards(rounds, **facts)
    return "OFUL bound", bounds.oful(rounds, **facts)


@compiled
class PaperEllipsoid(ConfidenceSet):
    """The prediction ± radius·width."""

    name = "paper"
    refusal = "needs Ridge or Forward with reg above 0, not {oracle}; use radius='likelihood_ratio'"
    takes_a_new_model = True

    @classmethod
    def suits(cls, oracle: Any) -> bool:
        return isinstance(oracle, LinearOracle) and oracle._is_as_built() and oracle.reg != 0

    @classmethod
    def plays_ball(cls, oracle: Any) -> bool:
        return is_ridge(oracle) and oracle.discount == 1

    @classmethod
    def keeps_promise(cls, oracle: Any, theta_norm: float) -> bool:
        """That of `Ridge(max_norm)` is centred in a ball that must hold θ."""
        return bool((oracle._ball() or math.inf) >= theta_norm)

    def __init__(self, model: Any, problem: Problem, delta: float) -> None:
        self.model, self.delta, self.log_odds = model, delta, -math.log(delta)
        self.dim, self.reg, self.discount = model.dim, model.reg, model.discount
        self.noise_std, self.theta_norm = model.noise_std, model.theta_norm
        self.looks_ahead = model._looks_ahead

    def radius(self, arms: Floats) -> Any:
        return self.paper_radius(self.model._largest_norm)

    def paper_radius(self, max_norm: float) -> Any:
        """√λ·S + ρ(X). Under a discount, t becomes the sum of the squared weights."""
        seen, squared = float(self.model.n_examples), self.discount**2
        rounds = seen + 1.0 if squared == 1.0 else (1.0 - squared**seen) / (1.0 - squared)
        volume = log_volume(rounds, self.dim, self.reg, max_norm)
        noise = noise_radius(volume, self.noise_std, self.log_odds)
        return math.sqrt(self.reg) * self.theta_norm + noise

    def interval(self, arms: Floats) -> Any:
        return self.model.interval(arms, self.radius(arms))

    def upper(self, arms: Floats, mask: Bools) -> Any:
        return self.model._upper(arms, self.radius(arms), mask)

    def pick(self, arms: Floats, mask: Bools, dice: Dice) -> Any:
        return self.model._pick_upper(arms, self.radius(arms), mask, dice)

    def ellipsoid(self) -> tuple[Floats, Floats, float]:
        """Its centre, G and radius. On Ridge, the radius is the same for any arms."""
        gram = self.model.gram
        return self.model.coef, gram, self.radius(gram)

    def learn(self, x: Floats, reward: float) -> None:
        self.model.learn(x, reward)

    @never_compiled
    def bound(self, rounds: Any, problem: Problem) -> tuple[str, Floats] | None:
        return ridge_bound(self.model, self.delta, rounds, problem)


@compiled
class TightEllipsoid(PaperEllipsoid):
    name = "tight"

    def radius(self, arms: Floats) -> Any:
        """√(λS² + σ²·(ln det(G/λ) + 2·ln(1/δ)))."""
        noise = self.noise_std**2 * (self.model.log_det + 2.0 * self.log_odds)
        return math.sqrt(self.reg * self.theta_norm**2 + noise)


@compiled
class ForwardEllipsoid(PaperEllipsoid):
    @classmethod
    def suits(cls, oracle: Any) -> bool:
        return super().suits(oracle) and isinstance(oracle, Forward)

    def radius(self, arms: Floats) -> Any:
        """(√λ + ‖x‖)·S + ρ(max(X, ‖x‖)), for each arm."""
        max_norm, radii = self.model._largest_norm, self.model.norms(arms)
        shared, longer = self.paper_radius(max_norm), 0
        for arm in range(len(radii)):
            longer += radii[arm] > max_norm
        if not longer:  # a loop without the logarithm vectorises
            for arm in range(len(radii)):
                radii[arm] = shared + radii[arm] * self.theta_norm
            return radii
        for arm in range(len(radii)):
            norm = radii[arm]
            own = self.paper_radius(norm) if norm > max_norm else shared
            radii[arm] = own + norm * self.theta_norm
        return radii

    @never_compiled
    def bound(self, rounds: Any, problem: Problem) -> tuple[str, Floats] | None:
        facts = facts_for_bound(self.model, problem, self.delta)
        return ("OFUL^f bound", bounds.oful_forward(rounds, **facts)) if facts else None


class _FromMoments(PaperEllipsoid):
    """Ridge's m ± radius·√v, and what follows from that for forward. Undiscounted, v is w."""

    bound, pick = ConfidenceSet.bound, ConfidenceSet.pick

    def interval(self, arms: Floats) -> tuple[Floats, Floats]:
        centres, half_widths = self.around_offset(arms)
        return raised(centres, self.model._offset), half_widths

    def around_offset(self, arms: Floats) -> tuple[Floats, Floats]:
        m, w = self.model._moments(arms)
        v = self.model._noise_shares(arms) if self.discount < 1.0 else w.copy()
        radius, norms = self.radius(arms), self.model.norms(arms)
        for arm in range(len(arms)):
            v[arm] = radius * math.sqrt(v[arm])
            if self.looks_ahead:
                m[arm] /= 1.0 + w[arm]
                v[arm] = (v[arm] + w[arm] * norms[arm] * self.theta_norm) / (1.0 + w[arm])
        return m, v

    def upper(self, arms: Floats, mask: Bools) -> Any:
        centres, half_widths = self.around_offset(arms)
        return centres + half_widths


@compiled
class TightForwardEllipsoid(_FromMoments, TightEllipsoid):
    @classmethod
    def suits(cls, oracle: Any) -> bool:
        return ForwardEllipsoid.suits(oracle)


@compiled
class DiscountedEllipsoid(_FromMoments):
    @classmethod
    def suits(cls, oracle: Any) -> bool:
        return super().suits(oracle) and oracle.discount < 1

    @classmethod
    def promised_coverage(cls, delta: float) -> None:
        return None
