"""An oracle around scikit-learn's Lasso.

banditlab regress --load agents/lasso.py --oracle lasso --oracle ridge \
    --env "Linear(dim=200, n_arms=1, sparsity=3, arms='rademacher', horizon=150)"
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import linear_model

import banditlab as bl


@dataclass(frozen=True)
class Lasso:
    """Refits a Lasso whenever the history has grown by a tenth.

    By default the penalty after n rounds is the textbook σ·√(2·ln(2d)/n), for features of size 1.
    """

    alpha: float | None = None

    def start(self, problem: bl.Problem, seed: int = 0) -> "LassoModel":
        if self.alpha is None and not problem.noise_std:
            raise ValueError("without a noise_std above 0, Lasso needs alpha=")
        return LassoModel(problem, self.alpha)


class LassoModel:
    def __init__(self, problem: bl.Problem, alpha: float | None) -> None:
        self.coef = np.zeros(problem.dim)
        self.alpha = alpha
        self.first_alpha = (problem.noise_std or 0) * np.sqrt(2 * np.log(2 * problem.dim))
        self.features: list[Any] = []
        self.targets: list[float] = []
        self.refit_at = 1.0

    def predict(self, x: Any) -> Any:
        return x @ self.coef

    def learn(self, x: Any, y: float) -> None:
        self.features.append(x)
        self.targets.append(y)
        seen = len(self.targets)
        if seen >= self.refit_at:
            alpha = self.alpha or self.first_alpha / np.sqrt(seen)
            lasso = linear_model.Lasso(alpha, fit_intercept=False, max_iter=100_000)
            self.coef = lasso.fit(np.array(self.features), self.targets).coef_
            self.refit_at = 1.1 * seen
