"""Among many fixed arms, `upper` follows only those that have come near the top.

Since a snapshot of θ₀, m₀ and w₀, no w has grown, and no m has moved by more than r·√w₀, where
r = ‖θ̂ − θ₀‖ under G. So an arm's upper end is at most m₀ + (radius + r)·√w₀. It joins the list
when that ceiling reaches the best on the list.
"""

import math
from typing import Any

import numpy as np

from banditlab._compiler.arrays import empty, item, uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import (
    LANES,
    copy_padded,
    dot,
    larger,
    padded,
    padded_zeros,
)
from banditlab._kernels.searches import next_reaching
from banditlab.oracles._fits.factor import measure
from banditlab.oracles._fits.fit import add_widths, bar_for, is_same, upper_end
from banditlab.oracles._fits.fixed_arms import LEAST_SHARE, MOST_STEPS, OnFixedArms, move

# In steps of one listed arm, for each feature: taking one arm's snapshot, and listing one arm.
_COST_OF_SNAPSHOT, _COST_OF_LISTING = 0.5, 4.0
_ROOM = 1 + 1e-6  # for rounding


@compiled
class ShortListed(OnFixedArms):
    """A new snapshot empties the list. It is taken once the list has cost twice as much as that."""

    def __init__(self, arms: Floats, reg: float) -> None:
        super().__init__(arms, reg)
        self.old_estimate, self.squared_drift = padded_zeros(self.dim), 0.0
        rows = padded_zeros(8, len(arms))
        self.old_means, self.old_widths, self.old_shares, self.radii, self.uppers = rows[:5]
        self.listed_rows, self.listed_columns = rows[5:], padded_zeros(len(self.columns))
        self.listed, self.length = np.zeros(len(arms), np.int64), 0
        self.credit, self.age = -1.0, 0

    def absorb(self, x: Floats, y: float, weight: float) -> float:
        mean = OnFixedArms.absorb(self, x, y, weight)
        if self.credit >= 0.0:
            self.follow(mean - dot(x, self.old_estimate), weight)
        return mean

    @inlined
    def follow(self, moved: float, weight: float) -> None:
        """θ̂ has gained s·G⁻¹x, and x's mean had `moved` by so much since the snapshot."""
        step, w = (self.owed_scale, self.owed_error), self.latest_leverage
        s = self.owed_scale * self.owed_error
        self.squared_drift += s * (2.0 * moved + s * w) + weight * (moved + s * w) ** 2
        gain = self.gain[: self.dim]
        is_worn = move(self.listed_rows, self.listed_columns, self.length, gain, step)
        self.age += 1
        self.credit = -1.0 if is_worn or self.age >= MOST_STEPS else self.credit - self.length

    def loosen(self) -> None:
        OnFixedArms.loosen(self)
        self.credit = -1.0

    def upper(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> Floats:
        if not is_same(arms, self.arms):
            return OnFixedArms.upper(self, arms, radius, mask, looks_ahead)
        upper = empty(padded(len(arms)))
        while not self.rank(upper, radius, mask, looks_ahead):
            self.take_snapshot()
        return upper[: len(arms)]  # type: ignore[no-any-return]

    @kernel
    def take_snapshot(self) -> None:
        arms, means, widths = uncounted(self.arms), self.old_means, self.old_widths
        measure(self.factor, self.variances, self.estimate, arms, self.tile, means, widths)
        shares, floors = self.old_shares, self.listed_rows[2]
        for arm in range(len(widths)):
            shares[arm], floors[arm] = 1.0 / (1.0 + widths[arm]), -math.inf
            widths[arm] = _ROOM * math.sqrt(widths[arm])
        copy_padded(self.old_estimate, self.estimate)
        self.squared_drift, self.length, self.age, self.credit = 0.0, 0, 0, math.inf

    @kernel
    def rank(self, upper: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> bool:
        """Exact upper ends for the listed arms and ceilings for the others, unless it is cheaper
        to start from a new snapshot."""
        if self.credit < 0.0:
            return False
        best = self.best_listed(radius, mask, looks_ahead)
        reaching = self.fill_ceilings(upper, radius, looks_ahead, bar_for(best))
        if reaching:
            if _COST_OF_LISTING * self.dim * reaching > self.credit:
                return False
            self.list_contenders(upper, radius, mask, looks_ahead, best)
        if self.credit == math.inf:
            cost = _COST_OF_SNAPSHOT * len(mask) + _COST_OF_LISTING * self.length
            self.credit = 2.0 * self.dim * cost
        listed, uppers = self.listed, self.uppers
        for place in range(self.length):
            upper[np.uint64(listed[place])] = uppers[place]
        return True

    @inlined
    def best_listed(self, radius: Any, mask: Bools, looks_ahead: bool) -> float:
        listed, radii, uppers = self.listed, self.radii, self.uppers[: self.length]
        means, best = self.listed_rows[0], -math.inf
        for place in range(len(uppers)):
            radii[place], uppers[place] = item(radius, listed[place]), means[place]
        add_widths(uppers, self.listed_rows[1], radii, looks_ahead)
        for place in range(len(uppers)):
            if uppers[place] > best and mask[listed[place]]:
                best = uppers[place]
        return best

    @inlined
    def fill_ceilings(self, upper: Floats, radius: Any, looks_ahead: bool, bar: float) -> int:
        """Counts those that reach the bar. Forward divides m by 1 + w, which raises it if m < 0."""
        means, widths, shares = self.old_means, self.old_widths, self.old_shares
        drift, reaching = math.sqrt(larger(self.squared_drift, 0.0)), 0
        for arm in range(len(self.listed)):
            centre = means[arm] + drift * widths[arm]
            if looks_ahead:
                centre = larger(centre, centre * shares[arm])
            ceiling = centre + larger(0.0, item(radius, arm)) * widths[arm]
            upper[arm], reaching = ceiling, reaching + (not ceiling < bar)
        return reaching

    @kernel
    def list_contenders(
        self, upper: Floats, radius: Any, mask: Bools, looks_ahead: bool, best: float
    ) -> None:
        arm = next_reaching(upper, 0, len(mask), bar_for(best))
        while arm < len(mask):
            if self.old_means[arm] != -math.inf:
                own = self.enlist(arm, item(radius, arm), looks_ahead)
                best = larger(own, best) if mask[arm] else best
            arm = next_reaching(upper, arm + 1, len(mask), bar_for(best))

    @kernel
    def enlist(self, arm: int, radius: float, looks_ahead: bool) -> float:
        """Returns its upper end."""
        x, place, rows = uncounted(self.arms)[arm], self.length, self.listed_rows
        mean, leverage = self.mean(x), self.leverage(x)
        rows[0, place], rows[1, place], rows[2, place] = mean, leverage, LEAST_SHARE * leverage
        lane = place % LANES
        for i in range(self.dim):
            self.listed_columns[(place - lane) * self.dim + LANES * i + lane] = x[i]
        self.listed[place], self.length = arm, place + 1
        self.old_means[arm] = -math.inf  # so that its ceiling reaches nothing
        self.credit -= _COST_OF_LISTING * self.dim
        self.uppers[place] = upper_end(mean, leverage, radius, looks_ahead)
        return float(self.uppers[place])
