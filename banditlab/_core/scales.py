"""Defaults in the problem's own units, so that a change of unit changes no choice."""

import math

from banditlab._core.problem import Problem

# As shares of S·X, the largest mean.
_NEGLIGIBLE_NOISE, _STAND_IN_NOISE = 1e-8, 1e-4


def working_noise(problem: Problem) -> float | None:
    """σ. Without noise, a little stands in for it, or no width would be left to explore by."""
    sigma, norm, length = problem.noise_std, problem.theta_norm, problem.arm_norm
    if sigma is None or not norm or sigma > _NEGLIGIBLE_NOISE * norm * (length or 0.0):
        return sigma
    return _STAND_IN_NOISE * norm * (length or 1.0)


def reward_unit(problem: Problem) -> float:
    """2σ, which is 1 for rewards in [0, 1]."""
    return 2.0 * (working_noise(problem) or 0.5)


def matched_reg(problem: Problem, noise_std: float | None, features: float) -> float:
    """The λ whose prior, N(0, σ²/λ·I), expects so many features to make up ‖θ‖² = S².

    Without σ or S, it is what one example says of a direction: X²/d, or else 1.
    """
    if noise_std and problem.theta_norm:
        ratio = noise_std / problem.theta_norm
    else:
        ratio, features = problem.arm_norm or 1.0, 1 / problem.dim if problem.arm_norm else 1.0
    reg = features * ratio * ratio
    if not 1e-300 < reg < math.inf:
        raise ValueError(f"this problem's scales give reg = {reg:g}; give reg a number")
    return reg
