"""Defaults in the problem's own units, so that a change of unit changes no choice."""

import math
from typing import Any

from banditlab._core.problem import Problem
from banditlab._core.validate import Floats

# As shares of S·X, the largest mean.
_NEGLIGIBLE_NOISE, _STAND_IN_NOISE = 1e-8, 1e-4


def working_noise(problem: Problem) -> float | None:
    """σ. Without noise, a little stands in for it, or no width would be left to explore by."""
    sigma, norm, length = problem.noise_std, problem.theta_norm, problem.arm_norm
    if sigma is None or not norm or sigma > _NEGLIGIBLE_NOISE * norm * (length or 0.0):
        return sigma
    return _STAND_IN_NOISE * norm * (length or 1.0)


def scales_of(rewards: Floats, feature_size: float) -> dict[str, Any]:
    """What a table or a log states, given the root mean square of its arms' entries.

    Rewards of two values are clicks in another unit. Of any others, a range would be set by the
    outliers. So they are centred, and x·θ and the noise may each vary as much as they do.
    """
    low, high = float(rewards.min()), float(rewards.max())
    if ((rewards == low) | (rewards == high)).all():
        width, rate = high - low or 1.0, float(rewards.mean()) if (low, high) == (0, 1) else None
        return {
            "noise_std": width / 2,
            "theta_norm": width,
            "reward_offset": low,
            "base_rate": rate,
        }
    shares = (rewards - low) / (high - low)  # whose squares neither overflow nor vanish
    mean, spread = low + (high - low) * float(shares.mean()), (high - low) * float(shares.std())
    return {
        "noise_std": spread,
        "theta_norm": spread / (feature_size or 1.0),
        "reward_offset": mean,
    }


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
