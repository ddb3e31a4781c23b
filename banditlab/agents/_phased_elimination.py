"""Elimination in phases, each on an optimal design."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from banditlab._compiler.arrays import as_floats, empty
from banditlab._compiler.classes import compiled
from banditlab._core.component import Component
from banditlab._core.problem import Problem, stated
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.choice import shares_of_best
from banditlab.agents._agent import Agent
from banditlab.agents._design import Design
from banditlab.agents._fixed_arms import NeedsFixedArms
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.vectors import are_equal, zeros

_NO_PRIOR = 1e-13  # a λ that is negligible in the design's basis, where G is at least about I


@compiled
@dataclass(frozen=True, repr=False, kw_only=True)
class PhasedElimination(NeedsFixedArms, Component, Agent):
    """Measures the surviving fixed arms to within ε = unit·2^−phase, and drops those 2ε behind.

    After chapter 22 of Lattimore and Szepesvári (2020). Each phase plays a G-optimal design, and
    fits least squares to its own rewards alone. With probability 1 − δ the best arm stays among
    `policy.survivors`. It needs no bound on θ. A phase lasts until its rewards have arrived, so an
    arm that is never available stalls it.

    Args:
        delta: δ.
        unit: How large a mean may be. By default S·X for the longest arm's X, or else 2σ.
        noise_std: σ, in place of the problem's.
    """

    delta: float = 0.05
    unit: float | None = None
    noise_std: float | None = None

    def __post_init__(self) -> None:
        number("delta", self.delta, above=0, below=1)
        if self.unit is not None:
            number("unit", self.unit, above=0)
        if self.noise_std is not None:
            number("noise_std", self.noise_std, at_least=0)

    def start(self, problem: Problem, seed: int = 0) -> Self:
        self._expect_fixed_arms(problem)
        self._sigma = stated(problem, "noise_std") if self.noise_std is None else self.noise_std
        self._unit, self._offset = self.unit or 2 * self._sigma or 1.0, problem.reward_offset
        self._theta_norm = 0.0 if self.unit else problem.theta_norm or 0.0
        self._design, self._fit = Design(0.01), LeastSquares(problem.dim, 1.0)
        self.phase, self._coordinates = 0, np.empty((0, 0))
        # Each has a number for every arm, once the arms are known. The last four are of this phase.
        self._alive, self._means = np.empty(0), np.empty(0)
        self._quotas, self._asked, self._received, self._sums = (np.empty(0) for _ in range(4))
        return self

    @property
    def survivors(self) -> Any:
        """The indices of the arms not yet dropped."""
        return np.flatnonzero(self._alive)

    def choose(self, arms: Floats, mask: Bools) -> int:
        arm = self.pick(self._priorities(arms, mask), mask)
        self._asked[arm] += 1.0
        return arm

    def probabilities(self, arms: Floats, mask: Bools) -> Floats:
        return shares_of_best(as_floats(self._priorities(arms, mask)), mask)

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        """A reward counts if the phase still wants one of that arm, whenever it was asked for."""
        for wanted in range(len(self._quotas)):
            if self._is_wanted(wanted) and are_equal(x, self._arms[wanted]):
                self._received[wanted] += 1.0
                self._sums[wanted] += reward - self._offset
                if not self._is_wanted(wanted) and are_equal(self._received, self._quotas):
                    self._eliminate()
                    self._plan()
                return

    def _is_wanted(self, arm: int) -> bool:
        return bool(self._received[arm] < self._quotas[arm])

    def _priorities(self, arms: Floats, mask: Bools) -> Any:
        """The wanted arm that is farthest behind its quota; if none is available, the best one."""
        if self._meets_arms(arms):
            self._alive, self._means = zeros(len(arms)), zeros(len(arms))
            self._alive[:] = 1.0
            largest = self._theta_norm * self._fit.norms(arms).max()
            self._unit = largest if largest > 0.0 else self._unit
            self._plan()
        priorities, is_any_wanted = empty(len(arms)), False
        for arm in range(len(arms)):
            is_wanted = self._is_wanted(arm)
            priorities[arm] = self._quotas[arm] / (self._asked[arm] + 0.5) if is_wanted else 0.0
            is_any_wanted |= is_wanted and mask[arm]
        return priorities if is_any_wanted else self._means.copy()

    def _accuracy(self) -> float:
        return self._unit * max(0.5**self.phase, 1e-50)

    def _plan(self) -> None:
        self.phase += 1
        count, phase = len(self._arms), float(self.phase)
        weights, variance, self._coordinates = self._design.solve(
            as_floats(self._arms), self._alive
        )
        log_odds = math.log(2 * count * phase * (phase + 1) / self.delta)
        plays = 2 * (self._sigma / self._accuracy()) ** 2 * variance * log_odds
        self._quotas, self._asked = zeros(count), zeros(count)
        self._received, self._sums = zeros(count), zeros(count)
        for arm in range(count):
            if self._alive[arm] and weights[arm] > 0.0:
                self._quotas[arm] = max(np.ceil(plays * weights[arm]), 1.0)

    def _eliminate(self) -> None:
        self._fit.restart(_NO_PRIOR)
        for arm in range(len(self._arms)):
            plays = self._quotas[arm]
            if plays > 0.0:
                self._fit.absorb(self._in_basis(arm), self._sums[arm] / plays, plays)
        best = -math.inf
        for arm in range(len(self._arms)):
            if self._alive[arm]:
                self._means[arm] = self._fit.mean(self._in_basis(arm))
                best = max(best, self._means[arm])
        for arm in range(len(self._arms)):
            if best - self._means[arm] > 2 * self._accuracy():
                self._alive[arm] = 0.0

    def _in_basis(self, arm: int) -> Any:
        x = zeros(self._arms.shape[1])
        for i in range(len(self._coordinates)):
            x[i] = self._coordinates[i, arm]
        return as_floats(x)
