"""Information-directed sampling."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

from banditlab._compiler.arrays import as_flags, as_floats, empty
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.formulas import TIE
from banditlab._core.problem import Problem
from banditlab._core.signals import board_of
from banditlab._core.validate import Bools, Floats, one_of
from banditlab._kernels.choice import shares_of_best
from banditlab._kernels.searches import largest_available
from banditlab.agents._ridge_agent import RidgeAgent
from banditlab.oracles._fits.vectors import add_share, zeros

_LEVELS, _LEAST_SHARE = ("noise_levels", "noise_std"), 1e-3


@compiled
@dataclass(frozen=True, repr=False, kw_only=True)
class IDS(RidgeAgent):
    """Draws from the p that minimises (p·Δ)²/(p·I): the squared gap for each unit of information.

    The frequentist form of Kirschner and Krause (2018), on OFUL's tight intervals. Where the noise
    varies, it weights a reward of level ρ by σ²/ρ², and expects that much more of a quiet arm. It
    is told the `noise_levels` of a round's arms, if the environment shows them, and else takes σ.

    Args:
        gap: Δ. "value" is the highest upper bound less the arm's lower bound. "difference" is the
            largest gap that the ellipsoid allows, which is smaller, and costs K times as much.
        gain: I. "directed" is what a play tells of the mean of the arm with the highest upper
            bound, and "full" what it tells of θ.
        reg, delta: λ and δ.
        noise_std, theta_norm: σ and S, in place of the problem's.
    """

    gap: Literal["value", "difference"] = "value"
    gain: Literal["directed", "full"] = "directed"

    def __post_init__(self) -> None:
        one_of("gap", self.gap, ("value", "difference"))
        one_of("gain", self.gain, ("directed", "full"))
        super().__post_init__()

    def start(self, problem: Problem, seed: int = 0) -> Self:
        self._by_difference, self._is_directed = self.gap == "difference", self.gain == "directed"
        # Where a run's noise is all alike, its level must not overrule a σ that the user gave.
        board = board_of(problem)
        may_vary = board is None or any(one.name in _LEVELS for one in board.signals)
        self._usual_level = (problem.noise_std or 0.0) * may_vary
        return super().start(problem, seed)

    def learn(
        self, x: Floats, reward: float, arm: int | None = None, noise_std: float = math.nan
    ) -> None:
        self.model.learn(x, reward, self._weight(noise_std))

    def _weight(self, level: float) -> float:
        """σ²/ρ². A level is never taken for less than a small share of σ, which is safe."""
        if not (self._usual_level > 0.0 and level >= 0.0):
            return 1.0
        return 1.0 / max(level / self._usual_level, _LEAST_SHARE) ** 2

    def probabilities(self, arms: Floats, mask: Bools, noise_levels: Any = None) -> Any:
        """If several arms have the highest upper bound, each is the target in equal share."""
        upper, widths = self.model._means(arms), self.model.width(arms)
        add_share(upper, self._ellipsoid.radius(arms), widths)
        targets, chances = shares_of_best(as_floats(upper), mask), zeros(len(arms))
        gaps, weights = self._gaps(arms, mask, upper, widths), zeros(len(arms))
        weights[:] = 1.0
        if noise_levels is not None:
            self._weigh(as_floats(noise_levels), weights)
        for target in range(len(arms)):
            if targets[target] > 0.0:
                gains = self._gains(arms, widths, weights, target)
                add_best_mixture(chances, targets[target], gaps, gains, as_flags(mask))
        return chances

    def _weigh(self, levels: Floats, weights: Floats) -> None:
        if levels.shape != weights.shape:
            raise ValueError("noise_levels must have one level for each arm")
        for arm in range(len(levels)):
            weights[arm] = self._weight(levels[arm])

    def _gaps(self, arms: Floats, mask: Bools, upper: Floats, widths: Floats) -> Any:
        """Δ̄, or the highest upper bound less each arm's lower bound."""
        gaps, radius = empty(len(arms)), self._ellipsoid.radius(arms)
        highest = largest_available(upper, mask)
        for arm in range(len(arms)):
            if self._by_difference and mask[arm]:
                gaps[arm] = self._gap_bound(arms, arm, mask)
            else:
                gaps[arm] = highest - upper[arm] + 2 * radius * widths[arm]
        return gaps

    def _gains(self, arms: Floats, widths: Floats, weights: Floats, target: int) -> Any:
        """ln(1 + w) for the weighted w, unless they are directed."""
        if self._is_directed and widths[target] > 0.0:
            return self._gains_about(target, arms, widths, weights)
        gains = empty(len(arms))
        for arm in range(len(arms)):
            gains[arm] = math.log1p(weights[arm] * widths[arm] ** 2)
        return gains

    def _gains_about(self, target: int, arms: Floats, widths: Floats, weights: Floats) -> Any:
        """ln((1 + w)/(1 + w − s)), where s is the part of w that lies along the target."""
        cross, gains = self.model._covariances(arms, arms[target]), empty(len(arms))
        for arm in range(len(arms)):
            w = weights[arm] * widths[arm] ** 2
            s = min(weights[arm] * (cross[arm] / widths[target]) ** 2, w)
            gains[arm] = math.log1p(s / (1.0 + (w - s)))
        return gains


@kernel
def add_best_mixture(
    chances: Floats, share: float, gaps: Floats, gains: Floats, mask: Bools
) -> None:
    """The best p lies on the lower convex hull of the points (I, Δ), and the ratio is convex along
    that. So walk the hull from the least gap, until the minimum falls short of the next corner."""
    here = -1
    for arm in range(len(gaps)):
        if mask[arm] and (here < 0 or gaps[arm] < gaps[here]):
            here = arm
    there, far = here, 0.0
    while gaps[here] > 0.0:
        there = _next_corner(here, gaps, gains, mask)
        if there == here:
            break
        rise, run = gaps[there] - gaps[here], gains[there] - gains[here]
        far = max(gaps[here] / rise - 2 * gains[here] / run, 0.0) if rise > 0.0 else 1.0
        if far < 1.0:
            break
        here, far = there, 0.0
    _share_among_equals(chances, share * (1.0 - far), here, gaps, gains, mask)
    _share_among_equals(chances, share * far, there, gaps, gains, mask)


@kernel
def _next_corner(here: int, gaps: Floats, gains: Floats, mask: Bools) -> int:
    """The arm that adds information at the least cost in gap; or this one, if none adds any."""
    found, least = here, math.inf
    for arm in range(len(gaps)):
        if mask[arm] and gains[arm] > gains[here] * (1 + TIE):
            slope = (gaps[arm] - gaps[here]) / (gains[arm] - gains[here])
            if slope < least:
                found, least = arm, slope
    return found


@kernel
def _share_among_equals(
    chances: Floats, share: float, like: int, gaps: Floats, gains: Floats, mask: Bools
) -> None:
    if not gaps[like] + gains[like] < math.inf:
        raise ValueError("an arm's gap is not finite; rescale the arms and rewards, or raise reg")
    count = 0
    for arm in range(len(gaps)):
        count += mask[arm] & _are_tied(gaps, arm, like) & _are_tied(gains, arm, like)
    for arm in range(len(gaps)):
        if mask[arm] & _are_tied(gaps, arm, like) & _are_tied(gains, arm, like):
            chances[arm] += share / count


@inlined
def _are_tied(values: Floats, arm: int, other: int) -> bool:
    return bool(abs(values[arm] - values[other]) <= TIE * abs(values[other]))
