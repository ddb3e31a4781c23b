"""The regret bounds of the oracles. `banditlab.bounds` offers them, and explains the notation."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from banditlab._core import formulas
from banditlab._core.formulas import squared_threshold
from banditlab._core.validate import Floats, finite_array, number, whole
from banditlab.oracles._fits.unregularised import Unregularised


def forward_adversarial(
    rounds: ArrayLike, *, u: ArrayLike, reg: float, arm_norm: ArrayLike, max_target: ArrayLike
) -> Any:
    """Y²·d·ln(1 + TX²/(λd)) + λ‖u‖², for `Forward(reg)` on any sequence."""
    comparator = finite_array("u", u)
    volume = log_volume(rounds, comparator.size, reg, arm_norm)
    return np.square(max_target) * volume + reg * np.square(comparator).sum()


def ridge_adversarial(
    rounds: ArrayLike, *, u: ArrayLike, reg: float, arm_norm: ArrayLike, max_target: ArrayLike
) -> Any:
    """4Y²·d·ln(1 + TX²/(λd)) + λ‖u‖², for `Ridge(reg)` on any sequence.

    Here Y must bound ridge's own forecasts as well as the targets.
    """
    doubled = 2 * np.asarray(max_target)
    return forward_adversarial(rounds, u=u, reg=reg, arm_norm=arm_norm, max_target=doubled)


def unregularised_adversarial(
    rounds: ArrayLike,
    *,
    dim: int,
    arm_norm: ArrayLike,
    max_target: ArrayLike,
    eigenvalues: ArrayLike,
) -> Any:
    """Y²·(d·ln T + d + Σ ln(X²/λᵣ)), for `Forward(reg=0)` on any sequence, against every u.

    From Gaillard, Gerchinovitz, Huard and Stoltz (2019). The λᵣ are the `rank_eigenvalues` of the
    features. Those from rounds after T may be left in: they only add to the bound.
    """
    ratios = np.square(arm_norm)[..., None] / finite_array("eigenvalues", eigenvalues)
    new_directions = np.log(np.maximum(ratios, 1.0)).sum(axis=-1)
    return np.square(max_target) * (dim * (np.log(rounds) + 1) + new_directions)


def rank_eigenvalues(features: ArrayLike) -> Floats:
    """The least non-zero eigenvalue of Σxxᵀ, at each of the (T, d) rows that raises its rank."""
    rows = finite_array("features", features)
    span = Unregularised(rows.shape[1], min(rows.shape))
    found: list[float] = []
    for seen, x in enumerate(rows, start=1):
        if span.distance(x) > 0:
            found.append(np.linalg.svdvals(rows[:seen])[len(found)] ** 2)
            span.absorb(x, 0.0, 1.0)
    return np.array(found)


def forward_leading_term(rounds: ArrayLike, *, dim: int, noise_std: float, delta: float) -> Any:
    """2dσ²·ln T·ln(T^(d/2)/δ): the leading term of forward's regret against θ*.

    It needs a linear model with σ-sub-Gaussian noise. Without its o(ln² T) rest it is no bound.
    """
    log_rounds = np.log(rounds)
    return 2 * dim * noise_std**2 * log_rounds * (dim / 2 * log_rounds + log_odds(delta))


def ridge_leading_term(
    rounds: ArrayLike, *, dim: int, reg: float, arm_norm: ArrayLike, noise_std: float, delta: float
) -> Any:
    """`forward_leading_term` times X²/(λ·ln(1 + X²/λ)), with the same needs. It is no bound."""
    leading = forward_leading_term(rounds, dim=dim, noise_std=noise_std, delta=delta)
    return ridge_penalty(reg, arm_norm) * leading


def seqsew_fixed(u: ArrayLike, *, eta: float, tau: float, trace: ArrayLike) -> Any:
    """Proposition 1: (4/η)·‖u‖₀·ln(1 + ‖u‖₁/(‖u‖₀τ)) + τ²·trace.

    For `SeqSEW(tau, eta=η, threshold=B)`. It needs |yₜ| ≤ B and η ≤ 1/(8B²).
    """
    return 4 / number("eta", eta, above=0) * _sparsity_cost(u, tau) + tau**2 * np.asarray(trace)


def seqsew_tuned(u: ArrayLike, *, max_target: float, trace: float) -> Any:
    """Corollary 2: 32Y²·‖u‖₀·ln(1 + √trace·‖u‖₁/(4Y·‖u‖₀)) + 16Y².

    It needs both limits to be known in advance: B = Y, η = 1/(8Y²) and τ = 4Y/√trace.
    """
    limit = number("max_target", max_target, above=0)
    tau = 4 * limit / np.sqrt(number("trace", trace, above=0))
    return seqsew_fixed(u, eta=1 / (8 * limit**2), tau=tau, trace=trace)


def seqsew_adaptive(u: ArrayLike, *, tau: float, max_target: ArrayLike, trace: ArrayLike) -> Any:
    """Proposition 4: 32B²·‖u‖₀·ln(1 + ‖u‖₁/(‖u‖₀τ)) + τ²·trace + 16B².

    For `SeqSEW(tau, eta="paper")` on any sequence. B² is the least power of two that covers Y².
    """
    squared = np.vectorize(squared_threshold)(np.asarray(max_target, dtype=float))
    return formulas.adaptive_seqsew_regret(_sparsity_cost(u, tau), squared, tau, np.asarray(trace))


def seqsew_doubling(u: ArrayLike, *, max_target: ArrayLike, trace: ArrayLike) -> Any:
    """Theorem 8: Y²·(256‖u‖₀·L + 64A·‖u‖₀·ln(1 + ‖u‖₁/‖u‖₀) + 38A) + A.

    For `SeqSEW("doubling", eta="paper")` on any sequence. L = ln(e + √trace), and A = 2 + log₂ L.
    """
    return formulas.doubling_seqsew_regret(
        np.count_nonzero(u), _sparsity_cost(u, 1.0), np.asarray(max_target), trace
    )


def seqsew_hedged(
    u: ArrayLike,
    *,
    tau: float | Literal["doubling"],
    max_target: ArrayLike,
    trace: ArrayLike,
    unit: float = 1.0,
    theta_unit: float = 1.0,
) -> Any:
    """Proposition 4, or with doubling Theorem 8, plus 8B²·(1 + ln 20).

    For `SeqSEW(tau)` on any sequence. It measures targets in `unit`, which is 2σ, and u in
    `theta_unit`, which is S. A run draws it with the units that its model took.
    """
    unit, theta_unit = number("unit", unit, above=0), number("theta_unit", theta_unit, above=0)
    size, scaled = np.divide(max_target, unit), finite_array("u", u) / theta_unit
    seen = {"max_target": size, "trace": np.multiply(trace, (theta_unit / unit) ** 2)}
    if tau == "doubling":
        paper = seqsew_doubling(scaled, **seen)
    else:
        paper = seqsew_adaptive(scaled, tau=number("tau", tau, above=0) / theta_unit, **seen)
    return unit**2 * (paper + formulas.hedging_cost(np.vectorize(squared_threshold)(size)))


def seqsew_risk(
    u: ArrayLike, *, rounds: int, mean_max_square: float, mean_squared_norm: float
) -> Any:
    """Theorem 9: M/T·(64‖u‖₀·ln(1 + √(dT)·‖u‖₁/‖u‖₀) + 32) + E‖x‖²/(dT), with M = E[max yₜ²].

    It bounds the risk of `SeqSEWRegressor(eta="paper")` less that of u, on an i.i.d. sample. It
    holds in expectation and not on one run, so no plot draws it over a curve.
    """
    size = np.size(u) * whole("rounds", rounds)
    cost = _sparsity_cost(u, 1 / np.sqrt(size))
    return mean_max_square / rounds * (64 * cost + 32) + mean_squared_norm / size


def log_odds(delta: float) -> Any:
    return -np.log(number("delta", delta, above=0, below=1))


def log_volume(rounds: ArrayLike, dim: int, reg: float, arm_norm: ArrayLike) -> Any:
    return formulas.log_volume(
        finite_array("rounds", rounds),
        whole("dim", dim),
        number("reg", reg, above=0),
        finite_array("arm_norm", arm_norm),
    )


def ridge_penalty(reg: float, arm_norm: ArrayLike) -> Any:
    ratio = np.maximum(np.square(arm_norm) / number("reg", reg, above=0), np.finfo(float).tiny)
    return ratio / np.log1p(ratio)


def _sparsity_cost(u: ArrayLike, tau: float) -> Any:
    sizes = np.abs(finite_array("u", u))
    return formulas.sparsity_cost(np.count_nonzero(sizes), sizes.sum(), number("tau", tau, above=0))
