"""Play at random."""

from dataclasses import dataclass

from banditlab._compiler.classes import compiled
from banditlab._core.component import Component
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.choice import count_of, pick_any
from banditlab.agents._agent import Agent
from banditlab.agents._ball import anywhere_in_ball


@compiled
@dataclass(frozen=True, repr=False)
class Uniform(Component, Agent):
    """Plays a uniformly random arm, and learns nothing."""

    learns = False

    def probabilities(self, arms: Floats, mask: Bools) -> Floats:
        return mask / count_of(mask)

    def choose(self, arms: Floats, mask: Bools) -> int:
        return pick_any(mask, self._next_dice())

    def choose_in_ball(self) -> Floats:
        return anywhere_in_ball(self._dim, self._next_dice())  # type: ignore[attr-defined]

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        pass
