"""Thompson sampling."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from banditlab._compiler.arrays import as_floats
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, stated, unrotated
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.choice import shares_of_best
from banditlab._kernels.dice import Dice
from banditlab._kernels.generators import dice_generator, put_at
from banditlab.agents._oracle_agent import OracleAgent
from banditlab.agents._prior import check_given_prior, with_wide_prior
from banditlab.agents._supplied import plays_the_best
from banditlab.oracles._ridge import Ridge
from banditlab.oracles._starting import defined

_DRAWS = 1000  # behind `probabilities`, whose standard error is then at most 0.016


@compiled
@dataclass(frozen=True, repr=False)
class Thompson(OracleAgent):
    """Draws a θ from the oracle's posterior each round, and plays the best arm for it.

    On Ridge the draw is from N(G⁻¹b, scale²·σ²·G⁻¹), so its prior has width σ/√λ. The known
    frequentist regret bounds need a scale of order √d, not the default.

    Args:
        oracle: One that can `sample`, such as Ridge, BayesianRidge, Logistic or SeqSEW.
        scale: Multiplies the draw's distance from the oracle's `coef`.
    """

    _: KW_ONLY
    scale: float = 1.0

    _adjustable = ("model", "scale")
    _draws_its_scores = True

    def __post_init__(self) -> None:
        number("scale", self.scale, at_least=0)
        super().__post_init__()

    def start(self, problem: Problem, seed: int = 0) -> Self:
        super().start(unrotated(problem), seed)
        self._posterior_draws = _DRAWS
        if isinstance(self._sampler, Ridge):
            stated(self._problem, "noise_std")
        check_given_prior(self.oracle, self._problem, self.scale, "raise scale")
        return self

    def _believed(self, problem: Problem) -> Problem:
        return with_wide_prior(self.oracle, super()._believed(problem))

    def _build_on_model(self) -> None:
        if defined(self.model, "_sampled_scores"):
            self._sampler = self.model
        else:
            self._sampler = (_Sampler if self.scale == 1 else _ScaledSampler)(self.model)

    def _after_assigning(self, name: str) -> None:
        super()._after_assigning("model" if name == "scale" else name)

    def scores(self, arms: Floats) -> Any:
        """x·θ, for the θ of the next `choose`."""
        return self._sampler._sampled_scores(arms, Dice(self._key, self._turn), self.scale)

    @plays_the_best
    def choose(self, arms: Floats, mask: Bools) -> int:
        return self.pick(self.scores(arms), mask)

    def choose_in_ball(self) -> Floats:
        return self.pick_in_ball(self.scores(as_floats(np.eye(self._dim))))  # type: ignore[attr-defined]

    def probabilities(self, arms: Floats, mask: Bools) -> Floats:
        """The share of many draws that each arm wins. The next `choose` is one of them, and as
        likely to be any, so given those draws the shares are its exact chances."""
        wins = np.zeros(len(arms))
        for draw in range(self._posterior_draws):
            dice = Dice(~self._key, self._turn * _DRAWS + draw)
            dice = dice if draw else Dice(self._key, self._turn)
            scores = self._sampler._sampled_scores(arms, dice, self.scale)
            wins += shares_of_best(as_floats(scores), mask)
        return wins / self._posterior_draws

    def _needs(self) -> tuple[str, ...]:
        return ("sample",) if self.scale == 1 else ("sample", "coef")


@compiled
class _Sampler:
    """Gives any model a generator that depends on the dice alone, so that looking uses none up."""

    def __init__(self, model: Any) -> None:
        self.model, self.rng = model, dice_generator()

    def _sampled_scores(self, arms: Floats, dice: Dice, scale: float) -> Any:
        put_at(self.rng, dice, 2)  # position 0 breaks ties
        theta = as_floats(self.model.sample(self.rng))
        if theta.shape != arms.shape[1:]:
            raise ValueError("the oracle's sample must be a vector of the arms' length")
        return arms @ self._scaled(theta, scale)

    def _scaled(self, theta: Floats, scale: float) -> Any:
        return theta


@compiled
class _ScaledSampler(_Sampler):
    def _scaled(self, theta: Floats, scale: float) -> Any:
        return scale * theta + (1.0 - scale) * as_floats(self.model.coef)
