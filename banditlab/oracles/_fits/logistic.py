"""Logistic regression, as least squares with weights μ′(z) on the targets z + (y − μ(z))/μ′(z)."""

import math
from typing import Any

import numpy as np

from banditlab._compiler.arrays import empty, uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits.vectors import add_share, are_equal, enlarged, zeros

_LEAST_SLOPE = 1e-100  # it divides a residual


@inlined
def probability_of(logit: float) -> float:
    return 1.0 / (1.0 + math.exp(-logit))


def as_probabilities(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The centres and half-widths of intervals whose ends are given as logits."""
    centres, half_widths = empty(len(lower)), empty(len(lower))
    for arm in range(len(lower)):
        low, high = probability_of(lower[arm]), probability_of(upper[arm])
        centres[arm], half_widths[arm] = (high + low) / 2, (high - low) / 2
    return centres, half_widths


@inlined
def log_loss(logit: float, y: float) -> float:
    """ln(1 + exp(z)) − yz, as a sum of terms that are not negative."""
    return math.log1p(math.exp(-abs(logit))) + abs(logit) * (1.0 - y if logit > 0.0 else y)


@inlined
def residual_and_slope(logit: float, y: float) -> tuple[float, float]:
    """y − μ(z) and μ′(z), from the smaller of μ and 1 − μ, which keeps its digits."""
    tail = probability_of(-abs(logit))
    residual = y - 1.0 + tail if logit > 0.0 else y - tail
    return residual, max(tail * (1.0 - tail), _LEAST_SLOPE)


@compiled
class OnePass:
    """Each reward's loss is minimised exactly, against a quadratic that stands for the earlier."""

    def __init__(self, fit: Any, base: float) -> None:
        self.fit, self.base = fit, base  # the logit at θ = 0

    def add(self, x: Floats, y: float, weight: float) -> None:
        logit = _new_logit(self.base + self.fit.mean(x), weight * self.fit.leverage(x), y)
        residual, slope = residual_and_slope(logit, y)
        self.fit.absorb(x, logit - self.base + residual / slope, weight * slope)

    def settle(self) -> None:
        pass


@kernel
def _new_logit(m: float, w: float, y: float) -> float:
    """The root of z − m − w·(y − μ(z)). It is convex below 0 and concave above, so Newton's steps
    never overshoot if they start between 0 and the root."""
    z = m if m * (y - probability_of(m)) > 0.0 else 0.0
    for _ in range(1000):  # far out, a step moves by about 1
        residual, slope = residual_and_slope(z, y)
        step = (m - z + w * residual) / (1.0 + w * slope)
        z += step
        if abs(step) <= 1e-9 * (1.0 + abs(z)):
            break
    return z


@compiled
class Tally:
    """The history, with a row for each distinct x, and ℒ(θ) = Σ ln(1 + exp(θ·x)) − yθ·x."""

    def __init__(self, dim: int, base: float = 0.0) -> None:
        self.dim, self.size, self.base = dim, 0, base
        self.rows = np.zeros((16, dim + 2))  # x, its total weight and its total reward

    def add(self, x: Floats, y: float, weight: float) -> None:
        dim, at = self.dim, 0
        while at < self.size and not (self.rows[at, 0] == x[0] and are_equal(x, self.features(at))):
            at += 1
        if at == len(self.rows):
            self.rows = enlarged(self.rows, 2 * at, dim + 2)
        for j in range(dim):
            self.rows[at, j] = x[j]
        self.rows[at, dim] += weight
        self.rows[at, dim + 1] += weight * y
        self.size = max(self.size, at + 1)

    def features(self, at: int) -> Any:
        return uncounted(self.rows[at][: self.dim])

    @kernel
    def outcome(self, at: int) -> tuple[float, float]:
        """A row's total weight and mean reward."""
        weight = self.rows[at, self.dim]
        return weight, self.rows[at, self.dim + 1] / weight

    @kernel
    def loss(self, theta: Floats) -> float:
        loss = 0.0
        for at in range(self.size):
            weight, y = self.outcome(at)
            loss += weight * log_loss(self.base + dot(theta, self.rows[at]), y)
        return loss


@compiled
class Exact(Tally):
    """Newton's method on ℒ + λ‖θ‖²/2, from the last minimiser, with backtracking."""

    def __init__(self, fit: Any, dim: int, reg: float, base: float) -> None:
        super().__init__(dim, base)
        self.fit, self.reg = fit, reg

    def settle(self) -> None:
        theta = self.fit.coef()
        for _ in range(1000):
            self.refit(theta)
            step, moved = self.fit.coef(), 0.0
            add_share(step, -1.0, theta)
            for at in range(self.size):
                x = self.features(at)
                moved = max(moved, abs(dot(x, step)) / (1.0 + 1e-3 * abs(dot(x, theta))))
            if moved <= 1e-9:
                return
            add_share(theta, self.share_to_take(theta, step, moved), step)

    def refit(self, theta: Floats) -> None:
        """Leaves the Hessian at θ in the fit, and Newton's next point as its estimate."""
        self.fit.restart(self.reg)
        for at in range(self.size):
            x, (weight, y) = self.features(at), self.outcome(at)
            logit = dot(x, theta)
            residual, slope = residual_and_slope(self.base + logit, y)
            self.fit.absorb(x, logit + residual / slope, weight * slope)

    def share_to_take(self, theta: Floats, step: Floats, moved: float) -> float:
        """μ′ changes by at most a factor of eᵗ as a logit moves by t, so a short step is safe."""
        share = 1.0
        while share * moved > 0.5 and self.objective(theta, step, share) >= self.objective(
            theta, step, 0.0
        ):
            share /= 2
        return share

    def objective(self, theta: Floats, step: Floats, share: float) -> float:
        trial = zeros(self.dim)
        add_share(trial, 1.0, theta)
        add_share(trial, share, step)
        return self.loss(trial) + 0.5 * self.reg * dot(trial, trial)
