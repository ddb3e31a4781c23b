"""An agent over any oracle.

banditlab run --load agents/explore_then_commit.py --agent oful \
    --agent "ExploreThenCommit(rounds=sweep(20, 100, 500))"
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

import banditlab as bl


@dataclass(frozen=True)
class ExploreThenCommit:
    """Plays at random until it has seen `rounds` rewards; then trusts its oracle for good."""

    oracle: Any = field(default=bl.Ridge())
    rounds: int = 100

    def start(self, problem: bl.Problem, seed: int = 0) -> "Committer":
        model = self.oracle.start(problem, seed=seed)
        return Committer(model, self.rounds, bl.make_rng(seed, "agent"))


@dataclass
class Committer:
    model: Any
    rounds_left: int
    rng: np.random.Generator

    def choose(self, arms: Any, mask: Any = None) -> int:
        available = np.arange(len(arms)) if mask is None else np.flatnonzero(mask)
        if self.rounds_left > 0:
            return int(self.rng.choice(available))
        return int(available[np.argmax(self.model.predict(arms[available]))])

    def learn(self, x: Any, reward: float, arm: int | None = None) -> None:
        if self.rounds_left > 0:
            self.model.learn(x, reward)
            self.rounds_left -= 1
