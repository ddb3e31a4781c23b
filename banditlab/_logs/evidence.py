"""What a log says of a frozen policy π: the weights w = π(a|x)/p, and a reward model q."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from banditlab._core.validate import Floats, Ints


class Estimate(NamedTuple):
    value: float
    error: float  # its standard error


@dataclass(frozen=True, eq=False)
class Units:
    """What is independent: the users, or else the rows. Each row may stand for several."""

    length: int
    counts: Floats | None = None
    users: Ints | None = None  # numbered from 0, with none left out

    def totals(self, terms: Floats) -> Floats:
        """Each unit's."""
        counted = terms if self.counts is None else self.counts * terms
        return np.asarray(counted if self.users is None else np.bincount(self.users, counted))

    @cached_property
    def sizes(self) -> Floats:
        return self.totals(np.ones(self.length))

    def average(self, terms: Floats) -> float:
        return float(np.average(terms, weights=self.counts))

    def mean(self, terms: Floats) -> Estimate:
        """The error is the jackknife's, leaving out a unit at a time. For plain rows it is s/√n."""
        value, sizes = self.average(terms), self.sizes
        shifts = (self.totals(terms) - value * sizes) / (sizes.sum() - sizes)
        return Estimate(value, float(np.linalg.norm(shifts)) * math.sqrt(1 - 1 / len(sizes)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What each scored row says of one policy."""

    weights: Floats
    rewards: Floats
    expected: Floats  # Σ_b π(b|x)·q(x, b)
    predicted: Floats  # q(x, a)
    units: Units

    @cached_property
    def mean_weight(self) -> Estimate:
        return self.units.mean(self.weights)

    @cached_property
    def ess(self) -> float:
        """(Σw)²/Σw²: as many units of equal weight would say about as much."""
        weights = self.units.totals(self.weights)
        total = weights.sum()
        return float((total / np.linalg.norm(weights)) ** 2) if total else 0.0

    @cached_property
    def largest_share(self) -> float:
        """One unit's most of Σ|w·r|."""
        sizes = self.units.totals(np.abs(self.weights * self.rewards))
        return float(sizes.max() / sizes.sum()) if sizes.any() else math.nan

    def reach(self, level: float) -> float:
        """An interval's half-width, in standard errors. A few users may hold most of the rows."""
        if self.units.users is None:
            return NormalDist().inv_cdf((1 + level) / 2)
        from scipy.special import stdtrit

        # Satterthwaite's degrees of freedom, where a user's rows are all alike.
        shares = np.square(self.units.totals(self.weights) / self.units.sizes.sum())
        freedom = shares.sum() ** 2 / (shares @ shares or 1.0) - 1
        return float(stdtrit(max(freedom, 1), (1 + level) / 2))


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
