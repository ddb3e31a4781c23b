"""Inverse gap weighting."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from banditlab._compiler.arrays import empty
from banditlab._compiler.classes import compiled
from banditlab._core.formulas import TIE
from banditlab._core.problem import Problem, or_nan
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.choice import count_of, pick_best, pick_by_chance, shares_of_best
from banditlab._kernels.dice import uniform
from banditlab.agents._oracle_agent import OracleAgent


@compiled
@dataclass(frozen=True, repr=False)
class SquareCB(OracleAgent):
    """Plays each arm with probability 1/(K + γ·its predicted gap), and the best with the rest.

    From Foster and Rakhlin (2020). It needs nothing of the oracle but predictions. Their bound
    assumes rewards in [0, 1] and γ = √(KT/R), for the oracle's regret R.

    Args:
        oracle: Any oracle.
        gamma: γ. By default √(Kt)/unit in round t.
        unit: The rewards' unit, for that default. By default 2σ, or a quarter of the spread of the
            round's predictions if that is more, so that it explores even without noise.
    """

    _: KW_ONLY
    gamma: float | None = None
    unit: float | None = None

    def __post_init__(self) -> None:
        if self.gamma is not None:
            number("gamma", self.gamma, at_least=0)
        if self.unit is not None:
            number("unit", self.unit, above=0)
            if self.gamma is not None:
                raise ValueError("unit is for the default gamma; give one or the other")
        super().__post_init__()

    def start(self, problem: Problem, seed: int = 0) -> Self:
        self._gamma, sigma = or_nan(self.gamma), self._believed(problem).noise_std or 0.0
        self._least_unit, self._spread_share = (self.unit, 0.0) if self.unit else (2 * sigma, 0.25)
        return super().start(problem, seed)

    def scores(self, arms: Floats) -> Any:
        return self.model.predict(arms)

    def probabilities(self, arms: Floats, mask: Bools) -> Floats:
        scores = self._above_offset(self.scores(arms))
        leaders = shares_of_best(scores, mask)
        chances = self._inverse_gaps(scores, mask, leaders.argmax(), self._turn) * (leaders == 0.0)
        return chances + (1.0 - chances.sum()) * leaders  # type: ignore[no-any-return]

    def choose(self, arms: Floats, mask: Bools) -> int:
        scores, dice = self._above_offset(self.scores(arms)), self._next_dice()
        best = pick_best(scores, mask, dice)
        chances = self._inverse_gaps(scores, mask, best, dice.turn)
        return pick_by_chance(chances, uniform(dice, 1), best)

    def _inverse_gaps(self, scores: Floats, mask: Bools, best: Any, played: int) -> Any:
        count, chances = count_of(mask), empty(len(scores))
        gamma = self._gamma
        if math.isnan(gamma):
            gamma = math.sqrt(count * (played + 1.0)) / self._unit(scores, mask, best)
        for arm in range(len(scores)):
            gap = max(scores[best] - scores[arm], 0.0)
            chances[arm] = 1.0 / (count + gamma * gap) if mask[arm] and arm != best else 0.0
        return chances

    def _unit(self, scores: Floats, mask: Bools, best: Any) -> Any:
        spread = 0.0
        for arm in range(len(scores)):
            spread = max(spread, scores[best] - scores[arm] if mask[arm] else 0.0)
        unit = max(self._least_unit, self._spread_share * spread)
        return unit if unit > TIE * abs(scores[best]) else math.inf  # all are tied
