"""SeqSEW: exponential weights under a sparsity prior (Gerchinovitz 2011)."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np

from banditlab._compiler.arrays import empty
from banditlab._compiler.classes import compiled
from banditlab._core.formulas import (
    adaptive_seqsew_regret,
    doubling_seqsew_regret,
    sparsity_cost,
    squared_threshold,
)
from banditlab._core.problem import Problem, or_nan
from banditlab._core.seeding import make_rng
from banditlab._core.validate import Floats, number, one_of, whole
from banditlab._kernels.dice import Dice, uniform
from banditlab._kernels.generators import dice_from
from banditlab._kernels.lanes import dot
from banditlab.oracles import _theorems
from banditlab.oracles._fits.fit import products
from banditlab.oracles._oracle import Curves, Oracle, Stream, checked
from banditlab.oracles._particles import Particles


@compiled
@dataclass(frozen=True, repr=False)
class SeqSEW(Oracle):
    """Sparse exponential weighting: predicts the posterior mean of clip(u·x, B).

    The prior on each coordinate is proportional to (1 + |u|/τ)⁻⁴, and the likelihood is exp(−η·L)
    for the clipped square loss L. The integral is taken by sequential Monte Carlo.

    The paper's η = 1/(8B²) is so cautious that it predicts about 0 for thousands of rounds, yet
    the theorems cover only that η, and only the exact integral. To learn quickly, use
    `eta="practical"`. An η of 25 or more made the sampler unreliable.

    Args:
        tau: τ, or "doubling" to restart with ever smaller ones. By default 1/√(dT) if the problem
            states a horizon, and "doubling" if not.
        eta: η, or "practical" for min(1/(2σ²), 32/B²). By default the paper's.
        threshold: A fixed B. By default B² is the least power of two that covers the past y².
        particles: How many particles stand for the posterior.
    """

    tau: float | Literal["doubling"] | None = None
    _: KW_ONLY
    eta: float | Literal["practical"] | None = None
    threshold: float | None = None
    particles: int = 128

    def __post_init__(self) -> None:
        for name, word in (("tau", "doubling"), ("eta", "practical")):
            if isinstance(value := getattr(self, name), str):
                one_of(name, value, [word])
            elif value is not None:
                number(name, value, above=0)
        whole("particles", self.particles)
        if self.threshold is not None:
            number("threshold", self.threshold, above=0)
            if self.tau == "doubling":
                raise ValueError("tau='doubling' sets its own threshold; give one or the other")

    def start(self, problem: Problem, seed: int = 0) -> Self:
        """A model that has learnt nothing yet."""
        tau = self._fixed_tau(problem)
        self.dim = problem.dim
        self._is_doubling, self._regime, self._tau = tau is None, 0, tau or 1 / math.expm1(1)
        self._is_adaptive, self._squared_limit = (
            self.threshold is None,
            (self.threshold or 0.0) ** 2,
        )
        self._eta_cap, self._eta_scale = self._eta_rule(problem)
        # The comparators that `regret_bound` covers.
        self._sparsity = problem.sparsity or problem.dim
        self._l1_norm = math.sqrt(self._sparsity) * or_nan(problem.theta_norm)
        self._trace = self._largest_target = 0.0  # over all regimes
        self._surprise = 0.0  # since the last sweep
        self._key, self._turn = Dice.from_rng(make_rng(seed, "oracle"))
        self._cloud = Particles(int(self.particles), problem.dim, problem.horizon)
        self._cloud.restart(Dice(self._key, 0), self._tau)
        return self

    def predict(self, x: Any) -> Any:
        features, limit = checked(x, self.dim), math.sqrt(self._squared_limit)
        if x.ndim == 1:
            return self._cloud.predict(features, limit)
        forecasts = empty(len(x))
        for row in range(len(x)):
            forecasts[row] = self._cloud.predict(features[row], limit)
        return forecasts

    def learn(self, x: Floats, y: float) -> None:
        features, target = checked(x, self.dim), float(y)
        self._trace += dot(features, features)
        self._largest_target = max(self._largest_target, abs(target))
        if self._is_doubling and math.log1p(math.sqrt(self._trace)) > 2.0**self._regime:
            self._regime += 1
            self._tau = 1.0 / math.expm1(2.0**self._regime)
            self._squared_limit = self._surprise = 0.0
            self._cloud.restart(self._fresh_dice(), self._tau)
            return
        limit, eta = math.sqrt(self._squared_limit), self._eta()
        if self._is_adaptive:
            self._squared_limit = max(self._squared_limit, squared_threshold(abs(target)))
        if limit > 0.0:  # with B = 0 every particle has the same loss
            self._cloud.make_room()
            self._surprise += self._cloud.observe(features, target, limit, eta, self._eta())
            self._rejuvenate(self._eta() != eta)

    def _rejuvenate(self, eta_changed: bool) -> None:
        """Sweep when the data have moved the posterior. Surprise alone grows with mere noise."""
        cloud, eta = self._cloud, self._eta()
        depleted = cloud.effective_size() < len(cloud.weights) / 2
        if depleted:
            cloud.resample(uniform(self._fresh_dice(), 0))
        has_moved = self._surprise >= 1.0 and cloud.is_pulled(eta)
        if eta_changed or depleted or has_moved or cloud.seen == 1:
            for _ in range(3 if eta_changed else 1):
                cloud.sweep(self._fresh_dice(), eta, self._tau)
            self._surprise = 0.0

    def _eta(self) -> float:
        return min(self._eta_cap, self._eta_scale / self._squared_limit)

    def _fresh_dice(self) -> Dice:
        self._turn += 1
        return Dice(self._key, self._turn)

    def sample(self, rng: np.random.Generator) -> Any:
        """A particle drawn by weight."""
        return self._cloud.drawn(uniform(dice_from(rng), 1), 1.0)

    def _sampled_scores(self, arms: Floats, dice: Dice, scale: float) -> Floats:
        return products(checked(arms, self.dim), self._cloud.drawn(uniform(dice, 1), scale))

    @property
    def coef(self) -> Floats:
        """The posterior mean."""
        return self._cloud.mean()

    @property
    def effective_sample_size(self) -> float:
        """How many equally weighted particles the weighted ones are worth."""
        return self._cloud.effective_size()

    def regret_bound(self) -> Any:
        """A bound on the regret so far against any θ that the problem allows."""
        if math.isnan(self._l1_norm):
            raise ValueError("the problem states no theta_norm; give it theta_norm=")
        cost = sparsity_cost(self._sparsity, self._l1_norm, 1.0 if self._is_doubling else self._tau)
        if self._is_doubling:
            return doubling_seqsew_regret(self._sparsity, cost, self._largest_target, self._trace)
        return adaptive_seqsew_regret(cost, self._squared_limit, self._tau, self._trace)

    def _cannot_serve(self) -> set[str]:
        # A fixed threshold has a bound only while the targets stay inside it, which none can say.
        is_proven = self.eta is None and self.threshold is None
        return super()._cannot_serve() | (set() if is_proven else {"regret_bound"})

    def _fixed_tau(self, problem: Problem) -> float | None:
        """τ on this problem, or None for the doubling trick."""
        if self.tau is None and problem.horizon is not None:
            return 1 / math.sqrt(problem.dim * problem.horizon)
        if self.tau is None and self.threshold is not None:
            raise ValueError("SeqSEW with a threshold needs tau=, or a problem with a horizon")
        return None if self.tau is None or self.tau == "doubling" else float(self.tau)

    def _eta_rule(self, problem: Problem) -> tuple[float, float]:
        if self.eta is None:
            return math.inf, 1 / 8
        if self.eta == "practical":
            return (1 / (2 * problem.noise_std**2) if problem.noise_std else math.inf), 32.0
        return float(self.eta), math.inf

    def _regret_curves(self, stream: Stream) -> Curves:
        theta, tau = stream.theta, self._tau
        seen: dict[str, Any] = {"max_target": stream.max_target, "trace": stream.trace}
        if self.threshold is None:
            if self.eta is not None:
                return {}
            if self._is_doubling:
                return {"bound": ("Theorem 8", _theorems.seqsew_doubling(theta, **seen))}
            return {"bound": ("Proposition 4", _theorems.seqsew_adaptive(theta, tau=tau, **seen))}
        cautious = 1 / (8 * self.threshold**2)
        eta = self.eta or cautious
        if isinstance(eta, str) or eta > cautious:
            return {}
        curve = _theorems.seqsew_fixed(theta, eta=eta, tau=tau, trace=stream.trace)
        holds = stream.max_target <= self.threshold
        return {"bound": ("Proposition 1", np.where(holds, curve, np.nan))}
