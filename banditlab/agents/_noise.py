"""Where an agent takes σ from, when the problem's will not do. Each has `level` and `hear`."""

from typing import Any

from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem
from banditlab.oracles._linear import LinearOracle
from banditlab.oracles._starting import defined


def noise_source(model: Any, problem: Problem) -> Any:
    """The model's `noise_std` if it has one above 0, else the problem's, else the rewards' size."""
    own = defined(model, "noise_std")
    if isinstance(own, int | float) and own > 0:
        return Stated(own) if isinstance(model, LinearOracle) else _Learnt(model)
    return Stated(problem.noise_std) if problem.noise_std else _Largest(problem.reward_offset)


@compiled
class Stated:
    def __init__(self, noise_std: float) -> None:
        self.noise_std = float(noise_std)

    def level(self) -> float:
        return self.noise_std

    def hear(self, reward: float) -> None:
        pass


@compiled
class _Learnt:
    def __init__(self, model: Any) -> None:
        self.model = model

    def level(self) -> float:
        return float(self.model.noise_std)

    def hear(self, reward: float) -> None:
        pass


@compiled
class _Largest:
    """Rewards in [0, Y] are Y/2-sub-Gaussian. While all are 0, any level ranks the arms alike."""

    def __init__(self, offset: float) -> None:
        self.offset, self.largest = offset, 0.0

    def level(self) -> float:
        return self.largest / 2 if self.largest > 0.0 else 0.5

    def hear(self, reward: float) -> None:
        self.largest = max(self.largest, abs(reward - self.offset))
