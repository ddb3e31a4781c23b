"""The regret bounds of two papers, as functions of numbers or arrays.

Ouhamma, Maillard and Perchet (2021), "Stochastic Online Linear Regression: the Forward Algorithm
to Replace Ridge", and Gerchinovitz (2011), "Sparsity Regret Bounds for Individual Sequences in
Online Linear Regression".

Throughout, `rounds` is T, `reg` is λ, `arm_norm` is X ≥ ‖xₜ‖, `max_target` is Y ≥ |yₜ|, and
`trace` is Σ‖xₜ‖². A regression bound limits the forecaster's square loss less that of the
comparator `u`. SeqSEW's bounds are for the exact integral, not for particles.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from banditlab._core import formulas
from banditlab._core.validate import number
from banditlab.oracles import _theorems
from banditlab.oracles._theorems import (
    forward_adversarial,
    forward_leading_term,
    rank_eigenvalues,
    ridge_adversarial,
    ridge_leading_term,
    seqsew_adaptive,
    seqsew_doubling,
    seqsew_fixed,
    seqsew_hedged,
    seqsew_risk,
    seqsew_tuned,
    unregularised_adversarial,
)

__all__ = [
    "forward_adversarial",
    "forward_leading_term",
    "oful",
    "oful_bounded_rewards",
    "oful_forward",
    "rank_eigenvalues",
    "ridge_adversarial",
    "ridge_leading_term",
    "seqsew_adaptive",
    "seqsew_doubling",
    "seqsew_fixed",
    "seqsew_hedged",
    "seqsew_risk",
    "seqsew_tuned",
    "unregularised_adversarial",
]


def oful_bounded_rewards(
    rounds: ArrayLike,
    *,
    dim: int,
    reg: float,
    arm_norm: float,
    noise_std: float,
    theta_norm: float,
    delta: float,
) -> Any:
    """4·√(T·D)·(σ·√(2·ln(1/δ) + D) + √λ·S), with D = d·ln(1 + TX²/(λd)).

    It bounds OFUL's pseudo-regret with probability 1 − δ. It needs a linear model with
    σ-sub-Gaussian noise, rewards that arrive at once, means in [−1, 1], and a radius (the last
    factor) of at least 1. The slides print ln(λ + TX²/d) under the first root, which is negative
    for a small λ.
    """
    volume = _theorems.log_volume(rounds, dim, reg, arm_norm)
    noise = formulas.noise_radius(volume, noise_std, _theorems.log_odds(delta))
    return 4 * np.sqrt(np.multiply(rounds, volume)) * (noise + np.sqrt(reg) * theta_norm)


def oful(
    rounds: ArrayLike,
    *,
    dim: int,
    reg: float,
    arm_norm: float,
    noise_std: float,
    theta_norm: float,
    delta: float,
) -> Any:
    """`oful_bounded_rewards` times √(X²/(λ·ln(1 + X²/λ))), for means and radii of any size."""
    bounded = oful_bounded_rewards(
        rounds,
        dim=dim,
        reg=reg,
        arm_norm=arm_norm,
        noise_std=noise_std,
        theta_norm=theta_norm,
        delta=delta,
    )
    return np.sqrt(_theorems.ridge_penalty(reg, arm_norm)) * bounded


def oful_forward(
    rounds: ArrayLike,
    *,
    dim: int,
    reg: float,
    arm_norm: float,
    noise_std: float,
    theta_norm: float,
    delta: float,
) -> Any:
    """`oful_bounded_rewards` with (√λ + X)·S for √λ·S: OFUL^f's bound, for means of any size."""
    widened = theta_norm * (1 + arm_norm / np.sqrt(number("reg", reg, above=0)))
    return oful_bounded_rewards(
        rounds,
        dim=dim,
        reg=reg,
        arm_norm=arm_norm,
        noise_std=noise_std,
        theta_norm=widened,
        delta=delta,
    )
