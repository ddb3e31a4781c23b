"""Newton's step in the ball: to the best point p with ‖p‖ ≤ S for q, the log-loss's expansion.

With multipliers t and ν, p = θ + Δ minimises q − t·x·p + ν‖p‖²/2, so Δ = (H + νI)⁻¹(t·x − g − νθ).
Each ν gives t in closed form, and ν is either 0 or the root of ‖p‖ = S.
"""

import math
from typing import Any

from banditlab._compiler.arrays import empty
from banditlab._compiler.classes import compiled
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import dot
from banditlab.agents._confidence.expansion import Expansion

_DAMPING = 1e-12  # for a singular H. It shortens steps, and leaves their goal where it is.


@compiled
class Newton(Expansion):
    def __init__(self, history: Any, dim: int, radius: float) -> None:
        super().__init__(history, dim)
        self.radius = radius

    def step(self, x: Floats, limit: float, least_t: float, nu: float) -> tuple[Floats, float]:
        """Δ and ν for the highest x·p with q ≤ limit, given a guess at ν; or, if x is 0, for the
        least q. q may pass the limit if each unit of x·p that it buys costs under `least_t`."""
        theta, square, reach = self.theta, self.radius**2, self.radius * norm(x)
        if reach > 0.0:
            step = combined(square / reach, x, -1.0, theta)
            if self.loss + dot(step, self.gradient) + self.curvature(step) / 2 <= limit:
                return step, nu
        damping = _DAMPING * (1.0 + self.radius * norm(self.gradient)) / square
        low, high = -math.inf, math.inf
        for _ in range(100):
            self.factor(nu + damping)
            descent, along = combined(-nu, theta, -1.0, self.gradient), self.solve(x)
            room = limit - self.loss + nu * (square - dot(theta, theta)) / 2
            step, t = self.pulled(descent, x, along, room, least_t)
            point = combined(1.0, theta, 1.0, step)
            excess = dot(point, point) / square - 1.0
            # Missing the sphere must cost less than the step gains. A p outside it is scaled back.
            stake = 1.0 + self.loss + nu * square + t * reach
            cost = excess * (stake if excess > 0.0 else -nu * square)
            decrement = dot(step, descent) + t * dot(step, x)
            gain = min(decrement, least_t * dot(step, x) + max(self.loss - limit, 0.0))
            low, high = (nu, high) if excess > 0.0 else (low, nu)
            if cost <= max(0.1 * gain, 1e-14 * stake) or high <= low * (1.0 + 1e-12):
                break
            nu = _within(nu + self.change_in_nu(point, x, along, t, least_t), low, high, damping)
        return combined(1.0 / math.sqrt(1.0 + max(excess, 0.0)), point, -1.0, theta), nu

    def pulled(
        self, descent: Floats, x: Floats, along: Floats, room: float, least_t: float
    ) -> tuple[Floats, float]:
        """Δ, and the t at which q + ν‖p‖²/2 rises by `room`. `along` is (H + νI)⁻¹x."""
        w = dot(x, along)
        if w == 0.0:
            return self.solve(descent), 0.0
        # Where ℒ is flat, t·x all but cancels the descent. That must come before the solve.
        most = max(-dot(descent, along) / w, 0.0)
        rest = combined(1.0, descent, most, x)
        downhill = self.solve(rest)
        spare = (2.0 * (room - most * dot(x, downhill)) + dot(rest, downhill)) / w
        if most**2 + spare <= least_t**2:
            return combined(1.0, downhill, least_t - most, along), least_t
        t = math.sqrt(most**2 + spare)
        return combined(1.0, downhill, spare / (t + most), along), t

    def change_in_nu(
        self, point: Floats, x: Floats, along: Floats, t: float, least_t: float
    ) -> float:
        """Newton's, on what is nearly linear in ν: 1/‖p‖ if t is held, or else (‖p‖² − S²)/w²."""
        fall = dot(point, self.solve(point))  # of ‖p‖²/2
        if t <= least_t:
            return (norm(point) / self.radius - 1.0) * dot(point, point) / fall
        excess, overlap = dot(point, point) - self.radius**2, dot(point, along)
        fall -= (overlap * (overlap - excess / (2 * t)) + excess * dot(along, along)) / dot(
            x, along
        )
        return excess / (2 * fall)


def _within(guess: float, low: float, high: float, damping: float) -> float:
    """The guess if it lies between the values tried; or else 0, and then their geometric mean."""
    if max(low, 0.0) < guess < high:
        return guess
    if low < 0.0:
        return 0.0
    return math.sqrt((low + damping) * high) if high < math.inf else 16.0 * (low + damping)


def norm(v: Floats) -> float:
    return math.sqrt(dot(v, v))


def combined(a: float, u: Floats, b: float, v: Floats) -> Any:
    """a·u + b·v, over the length of u."""
    both = empty(len(u))
    for j in range(len(u)):
        both[j] = a * u[j] + b * v[j]
    return both
