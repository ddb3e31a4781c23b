"""Always the same arm."""

from dataclasses import dataclass
from typing import Any, Self

from banditlab._compiler.arrays import empty
from banditlab._compiler.classes import compiled
from banditlab._core.component import Component
from banditlab._core.problem import Problem
from banditlab._core.validate import Floats, whole
from banditlab.agents._agent import Agent


@compiled
@dataclass(frozen=True, repr=False)
class FixedArm(Component, Agent):
    """Plays one arm and learns nothing. When that arm is not on offer, it plays a random one.

    Args:
        arm: Its index, from 0. A table's `arm_names` are in that order.
    """

    arm: int = 0

    learns = False
    _adjustable = ("arm",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "arm", whole("arm", self.arm, at_least=0))

    def start(self, problem: Problem, seed: int = 0) -> Self:
        if problem.n_arms is not None and self.arm >= problem.n_arms:
            raise ValueError(
                f"arm must be below {problem.n_arms}, the number of arms, not {self.arm}"
            )
        return self

    def scores(self, arms: Floats) -> Any:
        scores = empty(len(arms))
        for arm in range(len(arms)):
            scores[arm] = arm == self.arm
        return scores

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        pass
