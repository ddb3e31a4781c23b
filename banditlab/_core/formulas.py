"""The papers' formulas that compiled code shares with `banditlab.bounds`."""

import math
from typing import Any

import numpy as np

# Scores this close to the best, relatively, are tied, so paths that round differently agree.
TIE = 1e-9
PRACTICAL_PRIOR = 0.95  # the share of the practical η in a hedged SeqSEW, at first
_NEGLIGIBLE_SQUARE = 1e-290  # below this, 1/B² would overflow


def log_volume(rounds: Any, dim: int, reg: Any, arm_norm: Any) -> Any:
    """d·ln(1 + TX²/(λd)), which bounds ln det(G/λ)."""
    return dim * np.log(1.0 + rounds * arm_norm**2 / (reg * dim))


def noise_radius(log_det: Any, noise_std: Any, log_odds: Any) -> Any:
    """ρ = σ·√(ln det + 2·ln(1/δ)), where `log_odds` is ln(1/δ)."""
    return noise_std * np.sqrt(log_det + 2.0 * log_odds)


def logistic(logit: Any) -> Any:
    """μ = 1/(1 + exp(−logit)). The floor keeps the exponential finite."""
    return 1.0 / (1.0 + np.exp(-np.maximum(logit, -700.0)))


def sparsity_cost(sparsity: Any, l1_norm: Any, tau: Any) -> Any:
    """‖u‖₀·ln(1 + ‖u‖₁/(‖u‖₀τ)): what the sparsity prior charges for a comparator u."""
    return sparsity * np.log1p(l1_norm / (max(sparsity, 1) * tau))


def adaptive_seqsew_regret(cost: Any, squared_threshold: Any, tau: Any, trace: Any) -> Any:
    """Gerchinovitz's bound (11), given the `sparsity_cost` at τ."""
    return squared_threshold * (32.0 * cost + 16.0) + tau**2 * trace


def doubling_seqsew_regret(sparsity: Any, cost: Any, max_target: Any, trace: Any) -> Any:
    """Gerchinovitz's bound (20), given the `sparsity_cost` at τ = 1."""
    log_size = np.log(np.e + np.sqrt(trace))
    regimes = 2.0 + np.log2(log_size)
    per_unit = 256.0 * sparsity * log_size + (64.0 * cost + 38.0) * regimes
    return max_target**2 * per_unit + regimes


def hedging_cost(squared_threshold: Any) -> Any:
    """8B²·(1 + ln 20), just under 32B²: the most that hedging adds to the paper's loss."""
    return 8.0 * squared_threshold * (1.0 - math.log(1.0 - PRACTICAL_PRIOR))


def squared_threshold(max_target: float) -> float:
    """B²: the least power of two that is at least Y², exactly."""
    square = max_target * max_target
    if square < _NEGLIGIBLE_SQUARE:
        return 0.0
    mantissa, exponent = math.frexp(square)
    return square if mantissa == 0.5 else math.ldexp(1.0, exponent)
