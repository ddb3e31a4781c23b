"""An oracle that runs another on φ(x): the dictionary of base forecasters in SeqSEW's paper.

banditlab regress --load agents/feature_map.py --oracle ridge --oracle "Polynomial(degree=4)" \
    --env "Linear(dim=2, n_arms=1, misspecification=0.5)"
"""

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import banditlab as bl


@dataclass(frozen=True)
class Polynomial:
    """Gives an oracle every product of at most `degree` features, the empty one included."""

    oracle: Any = field(default=bl.Ridge())
    degree: int = 2

    def start(self, problem: bl.Problem, seed: int = 0) -> "Mapped":
        # Index `dim` stands for a constant 1, which supplies the lower degrees.
        choices = itertools.combinations_with_replacement(range(problem.dim + 1), self.degree)
        factors = np.array(list(choices))
        mapped = replace(problem, dim=len(factors), arm_norm=None)
        return Mapped(self.oracle.start(mapped, seed=seed), factors)


@dataclass
class Mapped:
    model: Any
    factors: Any

    def phi(self, x: Any) -> Any:
        with_one = np.concatenate([x, np.ones_like(x[..., :1])], axis=-1)
        return with_one[..., self.factors].prod(axis=-1)

    def predict(self, x: Any) -> Any:
        return self.model.predict(self.phi(x))

    def learn(self, x: Any, y: float) -> None:
        self.model.learn(self.phi(x), y)
