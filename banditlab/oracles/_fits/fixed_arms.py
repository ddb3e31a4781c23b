"""With fixed arms, each arm's m and w move with x·gain alone: O(Kd) a round, not O(Kd²)."""

from typing import Any

import numpy as np

from banditlab._compiler.arrays import empty, entry, uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import (
    LANES,
    copy_padded,
    dot,
    lanes_reach,
    load,
    padded,
    padded_zeros,
    store,
    zero_lanes,
)
from banditlab.oracles._fits.factor import measure
from banditlab.oracles._fits.fit import Fit, add_widths, first, is_same
from banditlab.oracles._fits.least_squares import LeastSquares

# Subtracting loses digits, so m and w are taken from the factor again after so many steps,
# or once any w has fallen to this share. That keeps their error a hundred times below a tie.
MOST_STEPS, LEAST_SHARE = 1024, 0.01


@inlined
def _products(columns: Floats, arm: int, vector: Floats) -> Any:
    """x·vector, for sixteen arms from this one on."""
    sums = zero_lanes()
    for i in range(len(vector)):
        sums = sums + entry(vector, i) * load(columns, arm * len(vector) + LANES * i)
    return sums


@inlined
def move(
    tracked: Floats, columns: Floats, count: int, gain: Floats, step: tuple[float, float]
) -> bool:
    """One step of m and w. Says whether any w has fallen below its floor."""
    means, leverages, floors = tracked[0], tracked[1], tracked[2]
    (scale, error), are_sound = step, 2**LANES - 1
    for arm in range(0, count, LANES):
        along = _products(columns, arm, gain)
        leverage = load(leverages, arm) - scale * along * along
        are_sound &= lanes_reach(leverage, load(floors, arm))
        store(means, arm, load(means, arm) + scale * error * along)
        store(leverages, arm, leverage)
    return bool(are_sound != 2**LANES - 1)


@compiled
class OnFixedArms(LeastSquares):
    def __init__(self, arms: Floats, reg: float) -> None:
        count, dim = arms.shape
        super().__init__(dim, reg, by_tiles=True)
        self.arms, self.arm_norms = arms, np.sqrt(np.einsum("kd,kd->k", arms, arms))
        self.largest_square = self.arm_norms.max() ** 2
        groups = np.zeros((padded(count), dim))
        groups[:count] = arms
        self.columns = padded_zeros(groups.size)  # each 16 arms, column by column
        self.columns[:] = groups.reshape(-1, LANES, dim).mT.ravel()
        self.tracked = padded_zeros(3, count)  # m, w, and the floor of w
        self.owed_gain, self.owed_scale, self.owed_error = padded_zeros(dim), 0.0, 0.0
        self.steps, self.unasked = MOST_STEPS, 0

    def absorb(self, x: Floats, y: float, weight: float) -> float:
        """The step is owed until someone asks. After d of them, starting afresh costs no more."""
        self.unasked += 1
        if self.unasked > self.dim:
            self.steps = MOST_STEPS
        elif self.owed_scale > 0.0:
            self.step()
        mean = LeastSquares.absorb(self, x, y, weight)
        copy_padded(self.owed_gain, self.gain)
        self.owed_scale, self.owed_error = 1.0 / (1.0 / weight + self.latest_leverage), y - mean
        return mean

    def loosen(self) -> None:
        self.steps = MOST_STEPS

    @kernel
    def step(self) -> None:
        gain, step = self.owed_gain[: self.dim], (self.owed_scale, self.owed_error)
        is_worn = move(self.tracked, self.columns, len(self.arms), gain, step)
        self.steps = MOST_STEPS if is_worn else self.steps + 1
        self.owed_scale = 0.0

    @kernel
    def catch_up(self) -> None:
        if self.owed_scale > 0.0 and self.steps < MOST_STEPS:
            self.step()
        if self.steps >= MOST_STEPS:
            arms, means, leverages = uncounted(self.arms), self.tracked[0], self.tracked[1]
            measure(self.factor, self.variances, self.estimate, arms, self.tile, means, leverages)
            for arm in range(len(arms)):
                self.tracked[2, arm] = LEAST_SHARE * leverages[arm]
            self.steps, self.owed_scale = 0, 0.0
        self.unasked = 0

    def products(self, arms: Floats, theta: Floats) -> Floats:
        if not is_same(arms, self.arms):
            return Fit.products(self, arms, theta)
        values, rounding = empty(padded(len(arms))), 1e-24 * dot(theta, theta) * self.largest_square
        for arm in range(0, len(arms), LANES):
            sums = _products(self.columns, arm, theta)
            store(values, arm, sums)
            # Scores tie at 0 only if they are exactly 0, so those near it are added up as ever.
            used = min(LANES, len(arms) - arm)
            if lanes_reach(rounding, sums * sums) % (1 << used):
                for other in range(arm, arm + used):
                    values[other] = dot(arms[other], theta)
        return values[: len(arms)]  # type: ignore[no-any-return]

    def means(self, arms: Floats) -> Floats:
        return self.products(arms, self.estimate[: self.dim])

    def leverages(self, arms: Floats) -> Floats:
        if not is_same(arms, self.arms):
            return self.measured(arms)[1]
        self.catch_up()
        return first(self.tracked[1], len(arms))

    def moments(self, arms: Floats) -> tuple[Floats, Floats]:
        if not is_same(arms, self.arms):
            return self.measured(arms)
        self.catch_up()
        return first(self.tracked[0], len(arms)), first(self.tracked[1], len(arms))

    def norms(self, arms: Floats) -> Floats:
        return (
            first(self.arm_norms, len(arms)) if is_same(arms, self.arms) else Fit.norms(self, arms)
        )

    def upper(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> Floats:
        if is_same(arms, self.arms):
            self.catch_up()
            upper, leverages = first(self.tracked[0], len(arms)), self.tracked[1]
        else:
            upper, leverages = self.measured(arms)
        add_widths(upper, leverages, radius, looks_ahead)
        return upper
