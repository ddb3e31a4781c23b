"""An ellipsoid that is seldom brought up to date (Abbasi-Yadkori et al. 2011)."""

import math
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.faces import never_compiled
from banditlab._core.problem import Problem, unrotated
from banditlab._core.validate import Bools, Floats, number
from banditlab.agents._confidence.base import ConfidenceSet
from banditlab.agents._confidence.ellipsoid import PaperEllipsoid
from banditlab.oracles._fits.roots import rotate_in
from banditlab.oracles._ridge import Ridge, is_plain_ridge


@compiled
class Frozen(ConfidenceSet):
    """θ̂, G and β stay as they are until det G has grown by a factor of 1 + C.

    What was seen since then waits as a triangular root, whose d rows stand for all of it.
    """

    @classmethod
    def check(cls, live: type[ConfidenceSet], oracle: Any, growth: float) -> None:
        number("switch_after", growth, above=0)
        if not (is_plain_ridge(oracle) and issubclass(live, PaperEllipsoid)):
            raise ValueError("switch_after needs a plain Ridge, and radius='paper' or 'tight'")

    def __init__(self, live: Any, problem: Problem, growth: float) -> None:
        self.live, self.frozen = live, Ridge(live.reg).start(unrotated(problem))
        self.growth, self.log_growth, self.dim = growth, math.log1p(growth), problem.dim
        self.waiting, self.row = np.zeros((self.dim, self.dim + 1)), np.zeros(self.dim + 1)
        self.radius = live.radius(self.waiting)

    def interval(self, arms: Floats) -> Any:
        return self.frozen.interval(arms, self.radius)

    def upper(self, arms: Floats, mask: Bools) -> Any:
        return self.frozen._upper(arms, self.radius, mask)

    def learn(self, x: Floats, reward: float) -> None:
        self.live.learn(x, reward)
        rotate_in(self.waiting, as_floats(x), reward - self.frozen._offset, 1.0, self.row)
        if self.live.model.log_det > self.frozen.log_det + self.log_growth:
            self.refresh()

    def refresh(self) -> None:
        for i in range(self.dim):
            if self.waiting[i, i] != 0.0:
                x, y = uncounted(self.waiting[i][: self.dim]), self.waiting[i, self.dim]
                self.frozen.learn(x, y + self.frozen._offset)
                self.waiting[i][:] = 0.0
        self.radius = self.live.radius(self.waiting)  # on ridge, any arms will do

    @never_compiled
    def bound(self, rounds: Any, problem: Problem) -> tuple[str, Floats] | None:
        if not (found := self.live.bound(rounds, problem)):
            return None
        name, curve = found
        return f"{name}, rare switching", (1 + self.growth) ** 0.5 * curve
