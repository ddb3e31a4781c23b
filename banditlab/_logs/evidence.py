"""What a log says of a frozen policy π: the weights w = π(a|x)/p, and a reward model q."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from banditlab._core.validate import Floats


class Estimate(NamedTuple):
    value: float
    error: float  # its standard error


def mean_of(terms: Floats) -> Estimate:
    return Estimate(float(terms.mean()), float(terms.std(ddof=1)) / math.sqrt(len(terms)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What each scored row says of one policy."""

    weights: Floats
    rewards: Floats
    expected: Floats  # Σ_b π(b|x)·q(x, b)
    predicted: Floats  # q(x, a)

    @cached_property
    def mean_weight(self) -> Estimate:
        return mean_of(self.weights)

    @cached_property
    def ess(self) -> float:
        """(Σw)²/Σw²: as many rows of equal weight would say about as much."""
        total = self.weights.sum()
        return float((total / np.linalg.norm(self.weights)) ** 2) if total else 0.0

    @cached_property
    def largest_share(self) -> float:
        """One row's most of Σ|w·r|."""
        sizes = np.abs(self.weights * self.rewards)
        return float(sizes.max() / sizes.sum()) if sizes.any() else math.nan


Rule = Callable[[Evidence], Estimate | float]


class Estimator(NamedTuple):
    name: str  # of its column
    title: str
    rule: Rule

    def columns(self, evidence: Evidence) -> dict[str, float]:
        found = self.rule(evidence)
        if isinstance(found, Estimate):
            return {self.name: found.value, f"{self.name}_se": found.error}
        return {self.name: found}


def estimator(title: str) -> Callable[[Rule], Estimator]:
    return lambda rule: Estimator(rule.__name__, title, rule)
