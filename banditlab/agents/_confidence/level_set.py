"""The highest θ·x over ‖θ‖ ≤ S and ℒ(θ) ≤ limit.

ℒ is convex, so any point in the ball gives a floor and a ceiling on that value, and both meet it at
the best point. Newton's steps go there from the centre c, the point of least ℒ, but only while the
arm may still win.
"""

import math
from typing import Any

from banditlab._compiler.arrays import empty
from banditlab._compiler.classes import compiled
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.choice import tie_floor
from banditlab._kernels.lanes import dot
from banditlab.agents._confidence.newton import Newton, combined, norm
from banditlab.oracles._fits.fit import first
from banditlab.oracles._fits.logistic import Tally
from banditlab.oracles._fits.vectors import zeros

_ACCURACY, _ROUNDING = 1e-10, 1e-13  # relative; the first is below TIE
_LEAST_SLACK = 1e-6
_SUFFICIENT = 0.1  # Armijo's share of the gain that a step promises
_BEND = 8.0  # about so many logits wide, where a row's loss turns from flat to straight
_MOST_STEPS = 10_000


@compiled
class LevelSet:
    def __init__(self, dim: int, radius: float) -> None:
        self.dim, self.radius, self.history = dim, radius, Tally(dim)
        self.centre, self.probe = (Newton(self.history, dim, radius) for _ in range(2))
        self.is_centred, self.centre_nu = True, 0.0
        self.limit = self.slack = 0.0

    def add(self, x: Floats, reward: float) -> None:
        self.history.add(x, reward, 1.0)
        self.is_centred = False

    def least_loss(self) -> Any:
        """The least ℒ in the ball, or a little more."""
        if not self.is_centred:
            self.recentre()
        return self.centre.loss

    def recentre(self) -> None:
        """Newton's method from the last centre, with backtracking."""
        centre, no_arm = self.centre, zeros(self.dim)
        centre.move_to(centre.theta)
        for _ in range(_MOST_STEPS):
            theta, loss = first(centre.theta, self.dim), centre.loss
            step, self.centre_nu = centre.step(no_arm, 0.0, 0.0, self.centre_nu)
            gain, share = -dot(step, centre.gradient), 1.0
            while share * gain > _ROUNDING * (1.0 + loss):
                centre.move_to(combined(1.0, theta, share, step))
                if centre.loss < loss - _SUFFICIENT * share * gain:
                    break
                share /= 2
            if not centre.loss < loss:
                break
        self.is_centred = True

    def place(self, limit: float) -> bool:
        """Set the limit. Says whether the set has an inside."""
        self.limit, self.slack = limit, limit - self.least_loss()
        return bool(self.slack > _LEAST_SLACK)

    def highest(self, x: Floats, sign: float) -> float:
        """Of sign·θ·x: never too low, and within 1e-6·S·‖x‖."""
        return self.bracket(combined(sign, x, 0.0, x), -math.inf, _MOST_STEPS)[1]

    def race(self, arms: Floats, mask: Bools) -> Any:
        """Ceilings that put the highest available arm first, and ties beside it."""
        count = len(arms)
        ceilings, bar = empty(count), -math.inf  # an arm below the bar can neither win nor tie
        for arm in range(count):
            ceilings[arm] = self.radius * norm(arms[arm])
        for steps in (1, _MOST_STEPS):
            favourite, racing = _favourite(ceilings, mask, bar)
            for turn in range(count if racing > 1 else 0):
                arm = (favourite + turn) % count
                if mask[arm] and ceilings[arm] >= bar:
                    floor, ceilings[arm] = self.bracket(first(arms[arm], self.dim), bar, steps)
                    bar = max(bar, tie_floor(floor))
        favourite = _favourite(ceilings, mask, bar)[0]
        for arm in range(count):
            if mask[arm] and ceilings[arm] >= bar:  # nothing has told it from the favourite
                ceilings[arm] = ceilings[favourite]
        return ceilings

    def bracket(self, x: Floats, bar: float, steps: int) -> tuple[float, float]:
        """A floor and a ceiling, after so many steps or once the ceiling is below the bar."""
        reach, base = self.radius * norm(x), dot(x, self.centre.theta)
        ceiling, rise, idle = reach, 0.0, 0
        nu = self.centre_nu + self.slack / self.radius**2
        for taken in range(steps):
            if not (ceiling >= bar and ceiling - base - rise > _ACCURACY * reach and idle < 3):
                break
            noise = self.noise(x, rise)
            # Beyond the limit, the floor trades slack for rise. Within it, this bounds the best t.
            is_beyond = taken > 0 and self.probe.loss > self.limit
            least_t = self.slack / (max(rise, noise) if is_beyond else ceiling - base)
            if taken == 0:
                step, nu = self.centre.step(x, self.limit, least_t, nu)
                theta, gain = first(self.centre.theta, self.dim), dot(x, step)
            else:
                step, nu = self.probe.step(x, self.limit, least_t, nu)
                theta, gain = first(self.probe.theta, self.dim), self.promise(x, step)
            ceiling = min(ceiling, self.search(x, theta, step, rise, gain, bar))
            idle += self.rise(x) <= rise + noise  # the ceiling settles a step or two later
            rise = self.rise(x)
        return base + rise, ceiling

    def search(
        self, x: Floats, theta: Floats, step: Floats, rise: float, gain: float, bar: float
    ) -> float:
        """Move the probe along a step to a higher floor. Returns the least ceiling on the way.

        A step that is too long has met a bend that H did not show. Bisection stops in that bend.
        """
        low, high, share, steepness, ceiling = 0.0, 1.0, 1.0, 0.0, math.inf
        noise = self.noise(x, rise)
        while True:
            self.probe.move_to(combined(1.0, theta, share, step))
            ceiling, climb = min(ceiling, self.ceiling(x)), dot(step, self.probe.gradient)
            is_higher = self.rise(x) >= rise + _SUFFICIENT * share * gain - noise
            is_found = is_higher and (high - low) * steepness <= _BEND
            if is_found or ceiling < bar or not (high - low) * abs(gain) > noise:
                return ceiling
            is_inside = self.probe.loss <= self.limit
            if is_higher and (is_inside or dot(x, step) * self.slack > self.rise(x) * climb):
                low = share
            else:
                high, steepness = share, abs(climb)
            share = (low + high) / 2

    def stretch(self, loss: float) -> Any:
        """A point with this loss lies in the set once it is so many times nearer to c."""
        return max(1.0, (loss - self.centre.loss) / self.slack)

    def rise(self, x: Floats) -> Any:
        """The probe's floor, less c·x."""
        ahead = dot(x, self.probe.theta) - dot(x, self.centre.theta)
        return ahead / self.stretch(self.probe.loss)

    def promise(self, x: Floats, step: Floats) -> Any:
        """What a step adds to the probe's floor, to first order."""
        now = self.stretch(self.probe.loss)
        then = self.stretch(self.probe.loss + dot(step, self.probe.gradient))
        return (dot(x, step) - self.rise(x) * (then - now)) / now

    def noise(self, x: Floats, rise: float) -> Any:
        """What rounding may do to a floor."""
        return _ROUNDING * (self.radius * norm(x) + rise * self.limit / self.slack)

    def ceiling(self, x: Floats) -> float:
        """ℒ lies above its tangent at the probe, so the set lies in a cap: g·θ ≤ height."""
        g, reach = self.probe.gradient, self.radius * norm(x)
        height = self.limit - self.probe.loss + dot(self.probe.theta, g)
        height += _ROUNDING * (self.limit + self.radius * norm(g))
        if self.radius**2 * dot(x, g) <= height * reach:
            return reach
        share = dot(x, g) / dot(g, g)
        rim = math.sqrt(max(self.radius**2 - height**2 / dot(g, g), 0.0))
        return float(share * height + rim * norm(combined(1.0, x, -share, g)))


def _favourite(ceilings: Floats, mask: Bools, bar: float) -> tuple[int, int]:
    """The highest of the available arms that reach the bar, and their number."""
    favourite, racing = 0, 0
    for arm in range(len(ceilings)):
        if mask[arm] and ceilings[arm] >= bar:
            favourite = arm if racing == 0 or ceilings[arm] > ceilings[favourite] else favourite
            racing += 1
    return favourite, racing
