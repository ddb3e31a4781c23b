"""The bandit loop. It is compiled once for all compiled policies, and is Python for the others."""

import math
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_index, lent, uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.problem import Layout
from banditlab._core.validate import Bools, Floats, Ints, fits_in_memory
from banditlab.envs._block import place_in_blocks, reward_of, row_of


@compiled
class Loop:
    """Round t's reward is learnt after round t + delay, or the next multiple of `batch`."""

    def __init__(
        self, policy: Any, dim: int, layout: Layout, delay: int, batch: int, horizon: int
    ) -> None:
        self.policy, self.delay, self.batch = policy, delay, batch
        self.in_blocks = layout.in_blocks
        self.stage = np.asarray(layout.arms if layout.in_blocks else np.empty((0, 0)))
        self.played = self.learnt = 0
        slots = min(delay + batch, horizon)
        fits_in_memory("holding back the rewards", slots * (dim + 3), fix="lower delay or batch")
        self.waiting = np.empty((slots, dim + 3))  # a ring of x, its reward, arm and noise level

    def play(
        self,
        arms: Floats,
        values: Floats,
        available: Bools,
        noise: Floats,
        noise_std: Floats,
        clicks: bool,
        chosen: Ints,
        rewards: Floats,
        intervals: Floats | None,
        first: int,
        last: int,
    ) -> None:
        """Play some rounds of a block. `intervals`, (n, 2, K), gets what the policy believed."""
        arms, available = uncounted(arms), uncounted(available)
        for t in range(first, last):
            offered = row_of(arms, t)
            if self.in_blocks:
                place_in_blocks(offered[0], self.stage)
                offered = uncounted(self.stage)
            if intervals is not None:
                intervals[t, 0], intervals[t, 1] = self.interval(offered)
            arm = self.choose(offered, row_of(available, t))
            std = noise_std[min(t, len(noise_std) - 1), min(arm, noise_std.shape[1] - 1)]
            reward = reward_of(values[min(t, len(values) - 1), arm], std, noise[t], clicks)
            chosen[t], rewards[t] = arm, reward
            self.pay(offered[arm], reward, arm, std)

    def interval(self, arms: Floats) -> Any:
        return self.policy.interval(lent(arms))

    def choose(self, arms: Floats, mask: Bools) -> Any:
        arm = as_index(self.policy.choose(lent(arms), mask=lent(mask)))
        if not (0 <= arm < len(mask) and mask[arm]):
            raise ValueError("it chose an arm that is not among the available ones")
        return arm

    def pay(self, x: Floats, reward: float, arm: int, noise_std: float) -> None:
        played, waiting, dim = self.played + 1, self.waiting, len(x)
        if self.delay == 0 and self.batch == 1:
            self.policy.learn(lent(x), reward, arm=arm, noise_std=noise_std)
        else:
            _keep(waiting[self.played % len(waiting)], x, reward, arm, noise_std)
            while self.learnt < played - self.delay and played % self.batch == 0:
                due = waiting[self.learnt % len(waiting)]
                self.policy.learn(
                    lent(due[:dim]), due[dim], arm=int(due[dim + 1]), noise_std=due[dim + 2]
                )
                self.learnt += 1
        self.played = played


@compiled
class UntilDone:
    """Plays a loop's rounds until one leaves its policy `done`."""

    def __init__(self, loop: Any) -> None:
        self.loop = loop

    def play(self, arguments: tuple[Any, ...], first: int, last: int) -> None:
        for t in range(first, last):
            if self.loop.played and self.loop.policy.done:
                return
            self.loop.play(*(arguments + (t, t + 1)))  # noqa: RUF005 (so that it compiles)


@kernel
def _keep(slot: Floats, x: Floats, reward: float, arm: int, noise_std: float) -> None:
    for j in range(len(x)):
        slot[j] = x[j]
    slot[-3], slot[-2], slot[-1] = reward, arm, noise_std


@kernel
def add_up(
    chosen: Ints, rewards: Floats, values: Floats, available: Bools, totals: Floats, levels: Floats
) -> None:
    """Running pseudo-regret, regret and reward. `values` are what makes an arm the best."""
    pseudo_regret, regret, reward, best = totals[0], totals[1], totals[2], 0.0
    for t in range(len(chosen)):
        row, mask = values[min(t, len(values) - 1)], available[min(t, len(available) - 1)]
        if t < max(len(values), len(available)):
            best = -math.inf
            for arm in range(len(row)):
                best = max(best, row[arm] if mask[arm] else -math.inf)
        pseudo_regret += best - row[chosen[t]]
        regret += best - rewards[t]
        reward += rewards[t]
        levels[t, 0], levels[t, 1], levels[t, 2] = pseudo_regret, regret, reward
    totals[0], totals[1], totals[2] = pseudo_regret, regret, reward
