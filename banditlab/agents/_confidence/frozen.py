"""An ellipsoid that is seldom brought up to date (Abbasi-Yadkori et al. 2011)."""

import math
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, uncounted
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem
from banditlab._core.validate import Bools, Floats
from banditlab.oracles._fits.discount import fade_and_add
from banditlab.oracles._ridge import Ridge


@compiled
class Frozen:
    """θ̂, G and β stay as they are until det G has grown by a factor of 1 + C.

    What was seen since then waits as a triangular root, whose d rows stand for all of it.
    """

    def __init__(self, live: Any, problem: Problem, growth: float) -> None:
        self.live, self.frozen = live, Ridge(live.reg).start(problem)
        self.log_growth, self.dim = math.log1p(growth), problem.dim
        self.waiting, self.row = np.zeros((self.dim, self.dim + 1)), np.zeros(self.dim + 1)
        self.radius = live.radius(self.waiting)

    def interval(self, arms: Floats) -> tuple[Floats, Floats]:
        return self.frozen.predict(arms), self.radius * self.frozen.width(arms)

    def upper(self, arms: Floats, mask: Bools) -> Any:
        return self.frozen.upper(arms, self.radius, mask)

    def learn(self, x: Floats, reward: float) -> None:
        self.live.learn(x, reward)
        fade_and_add(self.waiting, 1.0, as_floats(x), reward, 1.0, self.row)
        if self.live.model.log_det > self.frozen.log_det + self.log_growth:
            self.refresh()

    def refresh(self) -> None:
        for i in range(self.dim):
            if self.waiting[i, i] != 0.0:
                self.frozen.learn(uncounted(self.waiting[i][: self.dim]), self.waiting[i, self.dim])
                self.waiting[i][:] = 0.0
        self.radius = self.live.radius(self.waiting)  # on ridge, any arms will do
