"""Whether a policy's intervals held the true means: it looks before a round, and checks after."""

from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, empty, lent
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Bools, Floats
from banditlab.envs._dealer import inner_product

_UNDERFLOW = 1e-150  # a width is the root of a square, so a smaller one comes out as 0


@compiled
class Audit:
    def __init__(self, policy: Any, dealer: Any) -> None:
        self.policy, self.dealer = policy, dealer
        self.intervals, self.width_used = np.empty((2, 0)), 0.0

    def look(self, arms: Floats) -> None:
        if self.intervals.shape[1] != len(arms):
            self.intervals = empty(2 * len(arms)).reshape(2, len(arms))
        self.intervals[0], self.intervals[1] = self.policy.interval(lent(arms))

    def check(self) -> None:
        _, mask, means, _ = self.dealer.truth()
        self.width_used = _most_used(self.intervals, means, mask, self.width_used)


@compiled
class BallAudit(Audit):
    """G(θ̂ − θ) has the largest error for its width: if its interval holds, every one does."""

    def __init__(self, policy: Any, dealer: Any, model: Any) -> None:
        super().__init__(policy, dealer)
        self.model, self.mean, self.mask = model, np.zeros(1), np.ones(1, np.bool_)

    def look(self, arms: Floats) -> None:
        gram, coef, theta = as_floats(self.model.gram), self.model.coef, self.dealer.truth()[2]
        worst = empty(len(theta))
        for i in range(len(theta)):
            worst[i] = 0.0
            for j in range(len(theta)):
                worst[i] += gram[i, j] * (coef[j] - theta[j])
        Audit.look(self, as_floats(worst.reshape(1, len(worst))))
        self.mean[0] = inner_product(worst, theta)

    def check(self) -> None:
        self.width_used = _most_used(self.intervals, self.mean, self.mask, self.width_used)


@kernel
def _most_used(intervals: Floats, means: Floats, mask: Bools, so_far: float) -> float:
    """The largest share of a half-width that lay between its centre and the mean. NaN stays."""
    largest = 0.0
    for arm in range(len(means)):
        largest = max(largest, abs(means[arm]))
    for arm in range(len(means)):
        miss = abs(means[arm] - intervals[0, arm]) - (1e-9 * largest + _UNDERFLOW)
        share = miss / abs(intervals[1, arm])
        if mask[arm] and not miss <= 0.0 and (share > so_far or share != share):
            so_far = share
    return so_far
