"""Among many fixed arms, `upper` follows only those that have come near the top.

Since a snapshot of θ₀, m₀ and w₀, no w has grown, and no m has moved by more than r·√w₀, where
r = ‖θ̂ − θ₀‖ under G. So an arm's upper end is at most m₀ + (radius + r)·√w₀. It joins the list
when that ceiling reaches the best on the list.
"""

import math
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, copy_into, empty, item, uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.choice import every_arm, pick_best, tie_floor
from banditlab._kernels.dice import Dice
from banditlab._kernels.lanes import LANES, copy_padded, dot, larger, padded, padded_zeros
from banditlab._kernels.searches import largest_available, next_reaching
from banditlab.oracles._fits.factor import measure
from banditlab.oracles._fits.fit import ROOM, add_widths, bar_for, is_same, upper_end
from banditlab.oracles._fits.fixed_arms import LEAST_SHARE, MOST_STEPS, OnFixedArms, move

# In steps of one listed arm, for each feature: taking one arm's snapshot, and listing one arm.
_COST_OF_SNAPSHOT, _COST_OF_LISTING = 0.5, 4.0
_SHORT_LIFE, _REST = 2, 16  # in rounds, for each feature


@compiled
class ShortListed(OnFixedArms):
    """A new snapshot empties the list. It is taken once the list has cost twice as much as that.

    A list that lasts only a few rounds costs more than following every arm, so a rest follows.
    """

    def __init__(self, arms: Floats, reg: float) -> None:
        super().__init__(arms, reg)
        self.old_estimate, self.squared_drift = padded_zeros(self.dim), 0.0
        rows = padded_zeros(8, len(arms))
        self.old_means, self.old_widths, self.ceilings = rows[:3]
        self.radii, self.uppers = rows[3:5]
        self.listed_rows, self.listed_columns = rows[5:], padded_zeros(len(self.columns))
        self.listed, self.length = np.zeros(len(arms), np.int64), 0
        self.everyone, self.offered = every_arm(len(arms)), every_arm(len(arms))
        self.credit, self.age, self.rest, self.widest = -1.0, MOST_STEPS, 0, 0.0
        self.fence, self.fenced_reach = math.inf, 0.0  # the highest ceiling, at that radius + r

    def absorb(self, x: Floats, y: float, weight: float) -> float:
        mean = OnFixedArms.absorb(self, x, y, weight)
        if self.rest:
            self.rest, self.credit, self.age = self.rest - 1, -1.0, MOST_STEPS
        elif self.credit >= 0.0:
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
        if self.rest or not is_same(arms, self.arms):
            return OnFixedArms.upper(self, arms, radius, mask, looks_ahead)
        return self.for_all_arms(self.rank(radius, mask, looks_ahead)[1])

    def pick(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool, dice: Dice) -> int:
        if self.rest or not is_same(arms, self.arms):
            return OnFixedArms.pick(self, arms, radius, mask, looks_ahead, dice)
        best, ceiling = self.rank(radius, mask, looks_ahead)
        uppers, floor = self.uppers[: self.length], tie_floor(best)
        if abs(floor) < math.inf:
            place = next_reaching(uppers, self.offered, 0, floor)
            if next_reaching(uppers, self.offered, place + 1, floor) == self.length:
                return int(self.listed[place])
        return pick_best(as_floats(self.for_all_arms(ceiling)), mask, dice)

    def for_all_arms(self, ceiling: float) -> Floats:
        """The upper ends that `rank` has found, and the ceiling for the arms off the list."""
        upper = empty(len(self.arms))
        for arm in range(len(upper)):
            upper[arm] = ceiling
        for place in range(self.length):
            upper[self.listed[place]] = self.uppers[place]
        return upper  # type: ignore[no-any-return]

    @kernel
    def rank(self, radius: Any, mask: Bools, looks_ahead: bool) -> tuple[float, float]:
        """Lists every arm that may tie with the best available one. Returns that one's upper end,
        and a ceiling on all that are not listed."""
        while True:
            if self.credit < 0.0:
                self.rest = _REST * self.dim * (self.age < _SHORT_LIFE * self.dim)
                self.take_snapshot(looks_ahead)
            best = self.best_listed(radius, mask, looks_ahead)
            drift, reach = math.sqrt(larger(self.squared_drift, 0.0)), -math.inf
            if isinstance(radius, float):
                reach = drift + larger(0.0, radius)
                ceiling = self.fence + larger(0.0, reach - self.fenced_reach) * self.widest
                if ceiling < bar_for(best):
                    return best, ceiling
            best = self.list_contenders(radius, drift, mask, looks_ahead, best)
            if self.credit == math.inf:
                cost = _COST_OF_SNAPSHOT * len(mask) + _COST_OF_LISTING * self.length
                self.credit = 2.0 * self.dim * cost
            if self.credit >= 0.0:
                ceilings = self.ceilings[: len(mask)]
                self.fence, self.fenced_reach = largest_available(ceilings, self.everyone), reach
                return best, self.fence

    @kernel
    def take_snapshot(self, looks_ahead: bool) -> None:
        arms, means, widths = uncounted(self.arms), self.old_means, self.old_widths
        measure(self.factor, self.variances, self.estimate, arms, self.tile, means, widths)
        for arm in range(len(means) * looks_ahead):  # dividing by 1 + w raises an m below 0
            means[arm] = larger(means[arm], means[arm] / (1.0 + widths[arm]))
        for arm in range(len(widths)):
            widths[arm] = ROOM * math.sqrt(widths[arm])
        for place in range(padded(self.length)):
            self.listed_rows[2, place] = -math.inf  # so that a place that is free is never worn
        copy_padded(self.old_estimate, self.estimate)
        self.widest, self.fence = largest_available(widths[: len(arms)], self.everyone), math.inf
        self.squared_drift, self.length, self.age, self.credit = 0.0, 0, 0, math.inf

    @inlined
    def best_listed(self, radius: Any, mask: Bools, looks_ahead: bool) -> float:
        listed, uppers = self.listed, self.uppers[: padded(self.length)]
        copy_into(uppers, self.listed_rows[0][: len(uppers)])
        if isinstance(radius, float):
            add_widths(uppers, self.listed_rows[1], radius, looks_ahead)
        else:
            for place in range(self.length):
                self.radii[place] = item(radius, listed[place])
            add_widths(uppers, self.listed_rows[1], self.radii, looks_ahead)
        for place in range(self.length):
            self.offered[place] = mask[listed[place]]
        return largest_available(uppers[: self.length], self.offered)

    @kernel
    def list_contenders(
        self, radius: Any, drift: float, mask: Bools, looks_ahead: bool, best: float
    ) -> float:
        """Returns the new best, unless the credit is too small for it."""
        means, widths = self.old_means, self.old_widths
        ceilings, bar, reaching = self.ceilings[: len(mask)], bar_for(best), 0
        for arm in range(len(ceilings)):
            ceiling = means[arm] + (drift + larger(0.0, item(radius, arm))) * widths[arm]
            ceilings[arm], reaching = ceiling, reaching + (not ceiling < bar)
        if _COST_OF_LISTING * self.dim * reaching > self.credit:
            self.credit = -1.0
            return best
        arm = next_reaching(ceilings, self.everyone, 0, bar) if reaching else len(ceilings)
        while arm < len(ceilings):
            if means[arm] != -math.inf:
                self.offered[self.length] = mask[arm]
                own = self.enlist(arm, item(radius, arm), looks_ahead)
                best = larger(own, best) if mask[arm] else best
            arm = next_reaching(ceilings, self.everyone, arm + 1, bar_for(best))
        return best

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
        self.old_means[arm] = self.ceilings[arm] = -math.inf  # so that it reaches nothing
        self.credit -= _COST_OF_LISTING * self.dim
        self.uppers[place] = upper_end(mean, leverage, radius, looks_ahead)
        return float(self.uppers[place])
