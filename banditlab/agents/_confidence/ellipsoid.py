"""The confidence sets that Ridge and Forward carry themselves. docs/formulas.md has the table."""

import math
from typing import Any

from banditlab._compiler.classes import compiled
from banditlab._core.formulas import log_volume, noise_radius
from banditlab._core.problem import Problem
from banditlab._core.validate import Bools, Floats


def ellipsoid_around(model: Any, delta: float, *, is_tight: bool) -> Any:
    if model.discount < 1 or (is_tight and model._looks_ahead):
        return FromMoments(model, delta, is_tight)
    return (ForwardEllipsoid if model._looks_ahead else Ellipsoid)(model, delta, is_tight)


def facts_for_bound(model: Any, problem: Problem, delta: float) -> dict[str, Any] | None:
    """The arguments of OFUL's bounds; None if one is unknown, or σ or S is believed too small."""
    if problem.arm_norm is None or problem.noise_std is None or problem.theta_norm is None:
        return None
    sigma, norm = model.noise_std, model.theta_norm
    if sigma < problem.noise_std or min(norm, model._ball() or norm) < problem.theta_norm:
        return None
    sizes = {"dim": problem.dim, "reg": model.reg, "arm_norm": problem.arm_norm}
    return sizes | {"noise_std": sigma, "theta_norm": norm, "delta": delta}


@compiled
class Ellipsoid:
    """The prediction ± radius·width."""

    def __init__(self, model: Any, delta: float, is_tight: bool) -> None:
        self.model, self.is_tight, self.log_odds = model, is_tight, -math.log(delta)
        self.dim, self.reg, self.discount = model.dim, model.reg, model.discount
        self.noise_std, self.theta_norm = model.noise_std, model.theta_norm
        self.looks_ahead = model._looks_ahead

    def radius(self, arms: Floats) -> Any:
        if self.is_tight:
            noise = self.noise_std**2 * (self.model.log_det + 2.0 * self.log_odds)
            return math.sqrt(self.reg * self.theta_norm**2 + noise)
        return self.paper_radius(self.model._largest_norm)

    def paper_radius(self, max_norm: float) -> Any:
        """√λ·S + ρ(X). Under a discount, t becomes the sum of the squared weights."""
        seen, squared = float(self.model._seen), self.discount**2
        rounds = seen + 1.0 if squared == 1.0 else (1.0 - squared**seen) / (1.0 - squared)
        volume = log_volume(rounds, self.dim, self.reg, max_norm)
        noise = noise_radius(volume, self.noise_std, self.log_odds)
        return math.sqrt(self.reg) * self.theta_norm + noise

    def interval(self, arms: Floats) -> tuple[Floats, Floats]:
        return self.model.predict(arms), self.radius(arms) * self.model.width(arms)

    def upper(self, arms: Floats, mask: Bools) -> Any:
        return self.model.upper(arms, self.radius(arms), mask)

    def ellipsoid(self) -> tuple[Floats, Floats, float]:
        """Its centre, G and radius. On Ridge, the radius is the same for any arms."""
        gram = self.model.gram
        return self.model.coef, gram, self.radius(gram)

    def learn(self, x: Floats, reward: float) -> None:
        self.model.learn(x, reward)


@compiled
class ForwardEllipsoid(Ellipsoid):
    def radius(self, arms: Floats) -> Any:
        """(√λ + ‖x‖)·S + ρ(max(X, ‖x‖)), for each arm."""
        max_norm, radii = self.model._largest_norm, self.model.norms(arms)
        shared = self.paper_radius(max_norm)
        for arm in range(len(radii)):
            norm = radii[arm]
            radii[arm] = (
                self.paper_radius(norm) if norm > max_norm else shared
            ) + norm * self.theta_norm
        return radii


@compiled
class FromMoments(Ellipsoid):
    """Ridge's m ± radius·√v, and what follows from that for forward. Undiscounted, v is w."""

    def interval(self, arms: Floats) -> tuple[Floats, Floats]:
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
        centres, half_widths = self.interval(arms)
        return centres + half_widths
