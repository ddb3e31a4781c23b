"""Inverse gap weighting."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from banditlab._compiler.arrays import as_floats, empty
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, or_nan
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.dice import uniform
from banditlab.agents._choice import count_of, pick_best, pick_by_chance, shares_of_best
from banditlab.agents._oracle_agent import OracleAgent


@compiled
@dataclass(frozen=True, repr=False)
class SquareCB(OracleAgent):
    """Plays each arm with probability 1/(K + γ·its predicted gap), and the best with the rest.

    From Foster and Rakhlin (2020). It needs nothing of the oracle but predictions. Their bound
    assumes rewards in [0, 1] and γ = √(KT/R), for the oracle's regret R.

    Args:
        oracle: Any oracle.
        gamma: γ. By default √(Kt) in round t.
    """

    _: KW_ONLY
    gamma: float | None = None

    def __post_init__(self) -> None:
        if self.gamma is not None:
            number("gamma", self.gamma, at_least=0)
        super().__post_init__()

    def start(self, problem: Problem, seed: int = 0) -> Self:
        self._gamma = or_nan(self.gamma)
        return super().start(problem, seed)

    def scores(self, arms: Floats) -> Any:
        return self.model.predict(arms)

    def probabilities(self, arms: Floats, mask: Bools) -> Floats:
        scores = as_floats(self.scores(arms))
        leaders = shares_of_best(scores, mask)
        chances = self._inverse_gaps(scores, mask, leaders.argmax(), self._turn) * (leaders == 0.0)
        return chances + (1.0 - chances.sum()) * leaders  # type: ignore[no-any-return]

    def choose(self, arms: Floats, mask: Bools) -> int:
        scores, dice = as_floats(self.scores(arms)), self._next_dice()
        best = pick_best(scores, mask, dice)
        chances = self._inverse_gaps(scores, mask, best, dice.turn)
        return pick_by_chance(chances, uniform(dice, 1), best)

    def _inverse_gaps(self, scores: Floats, mask: Bools, best: Any, played: int) -> Any:
        count, chances = count_of(mask), empty(len(scores))
        gamma = math.sqrt(count * (played + 1.0)) if math.isnan(self._gamma) else self._gamma
        for arm in range(len(scores)):
            gap = max(scores[best] - scores[arm], 0.0)
            chances[arm] = 1.0 / (count + gamma * gap) if mask[arm] and arm != best else 0.0
        return chances
