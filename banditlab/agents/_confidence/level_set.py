"""The highest θ·x over ‖θ‖ ≤ S and ℒ(θ) ≤ limit, by a barrier method.

The minimiser of −τθ·x − ln(limit − ℒ) − ln(S² − ‖θ‖²) is within 2/τ of that highest value. So each
τ brackets it, and an arm's τ need grow only while the arm may still win.
"""

import math
from typing import Any

import numpy as np

from banditlab._compiler.classes import compiled
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits.fit import first
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.logistic import Tally, residual_and_slope
from banditlab.oracles._fits.vectors import add_share, zero_matrix, zeros

_GROWTH, _STAGES = 8.0, 8  # τ·S·‖x‖ goes from 2 to 4e6
_CENTRED = 1e-3  # Newton's decrement, squared
_SLACK = 1.25  # widens a bracket, for a point that is only that well centred


@compiled
class LevelSet(Tally):
    def __init__(self, dim: int, radius: float) -> None:
        super().__init__(dim)
        self.radius, self.limit, self.hessian = radius, 0.0, LeastSquares(dim, 1.0)
        self.centre, self.origin = np.zeros((2, dim))

    def least_loss(self) -> float:
        """The least ℒ in the ball, or a little more."""
        theta = zeros(self.dim)
        for stage in range(_STAGES):
            self.minimise(theta, self.origin, 0.0, _GROWTH**stage)
        return self.loss(theta)

    def place(self, limit: float) -> bool:
        """Set the limit and find the set's centre. Says whether the set has an inside."""
        self.limit, theta = limit, zeros(self.dim)
        for stage in range(_STAGES):
            self.minimise(theta, self.origin, 0.0, _GROWTH**stage)
            if self.loss(theta) + _GROWTH**-stage < limit:
                self.minimise(theta, self.origin, 0.0, 0.0)
                self.centre = theta
                return True
        return False

    def highest(self, x: Floats, sign: float) -> float:
        """Of sign·θ·x: never too low, and within 1e-6·S·‖x‖."""
        theta, ceiling = first(self.centre, self.dim), 0.0
        for stage in range(_STAGES):
            ceiling = self.bracket(theta, x, sign, stage)[1]
        return ceiling

    def race(self, arms: Floats, mask: Bools) -> Any:
        """Ceilings that put the highest available arm first, and ties beside it."""
        thetas, ceilings, floor = zero_matrix(len(arms), self.dim), zeros(len(arms)), -math.inf
        for arm in range(len(arms)):
            add_share(thetas[arm], 1.0, self.centre)
            ceilings[arm] = self.radius * math.sqrt(dot(arms[arm], arms[arm]))
        for stage in range(_STAGES):
            for arm in range(len(arms)):
                if mask[arm] and ceilings[arm] >= floor:
                    reached, ceilings[arm] = self.bracket(thetas[arm], arms[arm], 1.0, stage)
                    floor = max(floor, reached)
            racing = 0
            for arm in range(len(arms)):
                racing += mask[arm] and ceilings[arm] >= floor
            if racing == 1:
                break
        return ceilings

    def bracket(self, theta: Floats, x: Floats, sign: float, stage: int) -> tuple[float, float]:
        """Move θ on to this stage. Returns numbers below and above the highest sign·θ·x."""
        reach = self.radius * math.sqrt(dot(x, x))
        if reach == 0.0:
            return 0.0, 0.0
        tau = 2.0 * _GROWTH**stage / reach
        self.minimise(theta, first(x, self.dim), sign * tau, 0.0)
        reached = sign * dot(x, theta)
        return reached, min(reached + _SLACK * 2.0 / tau, reach)

    def barrier(self, theta: Floats, x: Floats, pull: float, weight: float) -> float:
        """−pull·θ·x − ln(S² − ‖θ‖²), plus weight·ℒ; or, with no weight, less ln(limit − ℒ)."""
        room = self.radius**2 - dot(theta, theta)
        if room <= 0.0:
            return math.inf
        loss, value = self.loss(theta), -pull * dot(x, theta) - math.log(room)
        if weight > 0.0:
            return value + weight * loss
        return value - math.log(self.limit - loss) if loss < self.limit else math.inf

    def minimise(self, theta: Floats, x: Floats, pull: float, weight: float) -> None:
        """Newton's method on the barrier, with backtracking."""
        value = self.barrier(theta, x, pull, weight)
        for _ in range(200):
            descent = self.descent(theta, x, pull, weight)
            step, share = self.hessian.solve(descent), 1.0
            decrement = dot(descent, step)
            if decrement <= _CENTRED:
                return
            while True:
                trial = first(theta, self.dim)
                add_share(trial, share, step)
                reached = self.barrier(trial, x, pull, weight)
                if reached <= value - 0.1 * share * decrement:
                    break
                share /= 2
                if share < 1e-12:  # rounding hides what is left to gain
                    return
            add_share(theta, share, step)
            value = reached

    def descent(self, theta: Floats, x: Floats, pull: float, weight: float) -> Any:
        """Minus the barrier's gradient. Leaves its Hessian factored."""
        scale = weight if weight > 0.0 else 1.0 / (self.limit - self.loss(theta))
        stiffness, descent = 2.0 / (self.radius**2 - dot(theta, theta)), zeros(self.dim)
        self.hessian.restart(stiffness)
        for at in range(self.size):
            row, (count, y) = self.features(at), self.outcome(at)
            residual, slope = residual_and_slope(dot(row, theta), y)
            add_share(descent, scale * count * residual, row)
            self.hessian.absorb(row, 0.0, scale * count * slope)
        if weight == 0.0:
            self.hessian.absorb(descent, 0.0, 1.0)
        self.hessian.absorb(theta, 0.0, stiffness**2)
        add_share(descent, pull, x)
        add_share(descent, -stiffness, theta)
        return descent
