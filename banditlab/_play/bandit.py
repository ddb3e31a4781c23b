"""A run whose rounds come in blocks."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from banditlab._core.problem import Layout, OutsideLayout
from banditlab._core.records import Rules, Run
from banditlab._core.validate import Bools, Floats, Ints
from banditlab._play.arena import Arena
from banditlab._play.loop import UntilDone, add_up
from banditlab._play.moment import Moment, moment_in
from banditlab._play.rehearsal import rehearse_in_ball, rehearse_policy
from banditlab._play.run import AgentRun
from banditlab.envs._block import Block, block_length, earnings_of_single_arms

_NO_ROUNDS = Block(np.empty((0, 1, 1)), np.empty((0, 1)), np.empty((0, 1), np.bool_), np.empty(0))
_ONE_ARM = np.ones((1, 1), np.bool_)


class BanditRun(AgentRun):
    def __init__(
        self, arena: Arena, agent: Any, seed: int, rules: Rules, layout: Layout | None = None
    ) -> None:
        super().__init__(arena, agent, seed, rules, layout or arena.env._stream(seed).layout)
        self._begin_in_the_layout()

    def _begin(self, told: Layout | None) -> None:
        super()._begin(told)
        self._single_arms: Any = 0.0  # in a table, what each arm would have earned
        self._until_done = UntilDone(self._loop) if self._can_stop else None
        # No rounds, so that no run's time includes compiling.
        self._rounds(self._arguments(_NO_ROUNDS))(0, 0)

    def play(self, block: Block) -> None:
        played = self._logbook.played
        try:
            self._play_and_measure(block)
        except OutsideLayout:
            self._replay(played)
            self._play_and_measure(block)

    def finish(self) -> Run:
        run = self._finish()
        if self._layout.in_blocks:
            run.facts["best_arm_reward"] = float(np.max(self._single_arms))
        return run

    def _finish(self) -> Run:
        try:
            return super().finish()
        except OutsideLayout:
            # Only looking left the layout. Playing again without one may round differently, so
            # that gives what was looked for, and nothing else.
            rules = dataclasses.replace(self._rules, audit=False, trace=False)
            twin = type(self)(self._arena, self._agent, self._seed, rules, self._layout)
            twin._replay(self._logbook.played)
            looked = AgentRun.finish(twin)
            self._meter, self._recommends = None, False
            run = super().finish()
            run.facts = looked.facts | run.facts
            at = looked.curves["round"].searchsorted(run.curves["round"])
            run.curves = {k: v.take(at, mode="clip") for k, v in looked.curves.items()} | run.curves
            return run

    def _replay(self, rounds: int) -> None:
        """Start again, without a layout."""
        self._begin(None)
        stream = self._arena.env._stream(self._seed)
        length = block_length(stream.floats_per_round)
        for first in range(0, rounds, length):
            self._play_and_measure(stream.draw(min(length, rounds - first)))

    def _play_and_measure(self, block: Block) -> None:
        for piece in self._meter.pieces(block) if self._meter else (block,):
            if self.has_stopped:
                return
            chosen = self._play(piece)
            if self._meter:
                self._meter.follow(chosen, partial(self._gaps, self._latest, chosen))
                self._meter.read_if_due(self._policy, self._moment)

    def _play(self, block: Block) -> np.ndarray:
        """Returns the arms chosen: fewer than the block has rounds, if the policy is done."""
        *_, chosen, rewards, intervals = arguments = self._arguments(block)
        rounds, rehearse = self._rounds(arguments), partial(self._rehearse, block)
        self.witness.play(self._pace, rounds, self._logbook.played, len(chosen), rehearse)
        if self._can_stop and self._loop.policy.done:
            count, self.has_stopped = self._loop.played - self._logbook.played, True
            block, chosen, rewards = block.cut(0, count), chosen[:count], rewards[:count]
            intervals = None if intervals is None else intervals[:count]
        levels = np.empty((len(chosen), len(self._totals)))
        arms, values, available = self._as_arms(block, chosen)
        add_up(arms, rewards, values, available, self._totals, levels)
        if not block.knows_means:
            levels[:, 0] = np.nan
        self._logbook.log(levels)
        if self._layout.in_blocks:
            self._single_arms += earnings_of_single_arms(values, available)
        if self._audit:
            self._audit.check(*self._audited(block, intervals))
        self._trace(chosen, rewards)
        if self._meter or self._recommends:  # otherwise the next block reuses its memory
            self._latest = block
        return chosen  # type: ignore[no-any-return]

    def _rehearse(self, block: Block, row: int, number: int) -> None:
        one = block.cut(row, row + 1)
        arms, noise_std = one.arms_of(0), one.noise_std.max()
        rehearse_policy(self._policy, number, arms, one.available[0], one.rewards()[0], noise_std)

    def _rounds(self, arguments: tuple[Any, ...]) -> Callable[[int, int], None]:
        if self._until_done:
            return partial(self._until_done.play, arguments)
        return partial(self._loop.play, *arguments)

    def _arguments(self, block: Block) -> tuple[Any, ...]:
        """The loop's: the block, and room for the arms chosen, their rewards and any intervals."""
        count, n_arms = len(block.noise), block.values.shape[1]
        intervals = np.empty((count, 2, n_arms)) if self._audit else None
        return *block[:6], np.empty(count, dtype=np.int64), np.empty(count), intervals

    def _as_arms(self, block: Block, chosen: np.ndarray) -> tuple[Ints, Floats, Bools]:
        """The indices played, among these values."""
        return chosen, block.values, block.available

    def _audited(self, block: Block, intervals: Floats) -> tuple[Any, ...]:
        return intervals, block.values, block.available

    def _gaps(self, block: Block, chosen: np.ndarray) -> tuple[Floats, Floats]:
        """Each round's best value, and how far the arm played fell short of it."""
        arms, values, available = self._as_arms(block, chosen)
        best = np.where(available, values, -np.inf).max(axis=1)
        return best, best - values[np.arange(len(arms)) % len(values), arms]

    def _moment(self) -> Moment:
        return moment_in(self._arena.env, self._latest, len(self._latest.noise) - 1)


class BallRun(BanditRun):
    """The arms chosen are vectors. A block's one row of values is θ."""

    def __init__(
        self, arena: Arena, agent: Any, seed: int, rules: Rules, layout: Layout | None = None
    ) -> None:
        AgentRun.__init__(self, arena, agent, seed, rules, Layout())
        self._begin(None)

    def _rehearse(self, block: Block, row: int, number: int) -> None:
        rehearse_in_ball(self._policy, number, block.values[0], block.noise_std.max())

    def _arguments(self, block: Block) -> tuple[Any, ...]:
        count = len(block.noise)
        intervals = np.empty((count, 3, 1)) if self._audit else None
        return *block[:6], np.empty((count, self.width)), np.empty(count), intervals

    def _as_arms(self, block: Block, chosen: np.ndarray) -> tuple[Ints, Floats, Bools]:
        """As rounds of two arms: the one played, and the best."""
        theta, values = block.values[0], np.empty((len(chosen), 2))
        values[:, 0], values[:, 1] = (chosen * theta).sum(axis=1), np.linalg.norm(theta)
        return np.zeros(len(chosen), np.int64), values, _ONE_ARM.repeat(2, axis=1)

    def _audited(self, block: Block, intervals: Floats) -> tuple[Any, ...]:
        return intervals, intervals[:, 2], _ONE_ARM
