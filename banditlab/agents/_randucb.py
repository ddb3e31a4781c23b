"""Optimism with a random radius."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, with_facts
from banditlab._core.scales import matched_reg, working_noise
from banditlab._core.validate import Bools, Floats, fits_in_memory, number, whole
from banditlab._kernels.choice import pick_by_chance, shares_of_best
from banditlab._kernels.dice import Dice, uniform
from banditlab.agents._ridge_agent import RidgeAgent
from banditlab.agents._supplied import plays_the_best
from banditlab.oracles._fits.vectors import add_share, zeros
from banditlab.oracles._ridge import Ridge

_CHANCE_OF_FULL_RADIUS = 1e-6


@compiled
@dataclass(frozen=True, repr=False, kw_only=True)
class RandUCB(RidgeAgent):
    """Plays the highest m + Z·β·√w, with one random Z a round (Vaswani et al. 2020).

    Z is one of some even points of [0, 1], weighted by a normal density around 0; but Z = 1 has
    probability 1e-6. The paper's regret bound divides by that, so in practice there is none.

    Args:
        points: How many values Z has.
        spread: The density's standard deviation.
        reg: λ. By default 1e-4·σ²/S², as in its authors' code, where S = 1. Z is mostly small, so
            it takes that wide a prior to try every direction.
        delta: δ, for OFUL's tight radius β.
        noise_std, theta_norm: σ and S, in place of the problem's.
    """

    points: int = 20
    spread: float = 0.125
    reg: Any = None

    _draws_its_scores = True

    def __post_init__(self) -> None:
        points = whole("points", self.points, at_least=2)
        fits_in_memory("the values of Z", 4 * points, fix="lower points")
        number("spread", self.spread, above=0)
        super().__post_init__()

    def _new_model(self, problem: Problem, seed: int) -> Any:
        if self.reg is not None:
            return super()._new_model(problem, seed)
        sigma = working_noise(problem)
        return Ridge(matched_reg(problem, sigma, 1e-4)).start(with_facts(problem, noise_std=sigma))

    def start(self, problem: Problem, seed: int = 0) -> Self:
        self._levels = np.linspace(0, 1, int(self.points))
        density = np.exp(-0.5 * (self._levels[:-1] / self.spread) ** 2)
        rest = (1 - _CHANCE_OF_FULL_RADIUS) * density / density.sum()
        self._chances = np.append(rest, _CHANCE_OF_FULL_RADIUS)
        return super().start(problem, seed)

    def scores(self, arms: Floats) -> Any:
        """The index, for the Z of the next `choose`."""
        means, half_widths = self.interval(arms)
        add_share(means, self._levels[self._next_point()], half_widths)
        return means

    @plays_the_best
    def choose(self, arms: Floats, mask: Bools) -> int:
        return self.pick(self.contenders(arms, mask), mask)

    def contenders(self, arms: Floats, mask: Bools) -> Any:
        return self._index(arms, mask, self._next_point())

    def probabilities(self, arms: Floats, mask: Bools) -> Any:
        chances = zeros(len(arms))
        for point in range(len(self._levels)):
            add_share(
                chances, self._chances[point], shares_of_best(self._index(arms, mask, point), mask)
            )
        return chances

    def _next_point(self) -> int:
        return pick_by_chance(self._chances, uniform(Dice(self._key, self._turn), 1), 0)

    def _index(self, arms: Floats, mask: Bools, point: int) -> Any:
        return self.model._upper(arms, self._levels[point] * self._ellipsoid.radius(arms), mask)
