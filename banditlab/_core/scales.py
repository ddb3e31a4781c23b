"""Defaults in the problem's own units, so that a change of unit changes no choice."""

import math
from typing import Any

import numpy as np

from banditlab._core.problem import Problem
from banditlab._core.validate import Floats, Ints

# As shares of S·X, the largest mean.
_NEGLIGIBLE_NOISE, _STAND_IN_NOISE = 1e-8, 1e-4


def working_noise(problem: Problem) -> float | None:
    """σ. Without noise, a little stands in for it, or no width would be left to explore by."""
    sigma, norm, length = problem.noise_std, problem.theta_norm, problem.arm_norm
    if sigma is None or not norm or sigma > _NEGLIGIBLE_NOISE * norm * (length or 0.0):
        return sigma
    return _STAND_IN_NOISE * norm * (length or 1.0)


def scales_of(
    rewards: Floats, arms: Ints, feature_size: float, *, centred: bool = True
) -> dict[str, Any]:
    """What a table or a log states, from each reward's arm and the root mean square in x.

    Rewards of two values are clicks in another unit. Of any others, outliers would set a range.
    S lets every arm be as large as the largest, or a good one would keep a better from being tried.
    """
    low, high = float(rewards.min()), float(rewards.max())
    width = high - low or abs(high) or 1.0
    shares = (rewards - low) / width  # whose squares neither overflow nor vanish
    are_clicks, mean = bool(((shares == 0) | (shares == 1)).all()), float(shares.mean())
    offset = (low if are_clicks else low + width * mean) if centred else 0.0
    squares, per_feature = np.square((rewards - offset) / width), width / (feature_size or 1.0)
    if are_clicks:
        sigma, norm = width / 2, max(width, per_feature * math.sqrt(squares.mean()))
    else:
        largest = (np.bincount(arms, squares) / np.maximum(np.bincount(arms), 1)).max()
        sigma, norm = width * float(shares.std()), per_feature * math.sqrt(largest)
    rate = mean if are_clicks and (low, high) == (0, 1) else None
    return {"noise_std": sigma, "theta_norm": norm, "reward_offset": offset, "base_rate": rate}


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
