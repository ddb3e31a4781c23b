"""Rounds that are drawn a block at a time, and shared by all who play the seed."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from banditlab._compiler.copies import faithful_copy
from banditlab._compiler.family import users_compiled
from banditlab._core.component import parameters
from banditlab._core.problem import Problem
from banditlab._core.signals import Board, Signal
from banditlab._play.moment import Moment
from banditlab._play.rehearsal import ROUNDS, rehearse_dealer
from banditlab._play.source import Arena, Preview, Source, too_few_rounds
from banditlab.envs._actions import some_action
from banditlab.envs._base import bare
from banditlab.envs._block import Block, block_lengths, earnings_of_single_arms
from banditlab.envs._dealer import deal, unload
from banditlab.envs._setting import Setting
from banditlab.envs._stack import measures_its_own_regret, settings_of
from banditlab.envs._table import Table


class Blocks(Source):
    def __init__(self, arena: Arena, seed: int) -> None:
        super().__init__(arena, seed)
        self.stream = arena.env._stream(seed)
        self.layout = arena.env._layout_for_agents(self.stream.layout)
        self._is_table = isinstance(arena.env, Table)
        self._earnings: dict[int, Any] = {}  # by dealer: in a table, what each arm has earned

    @classmethod
    def problem_of(cls, env: Any, horizon: int | None, seeds: Sequence[int]) -> Problem:
        own: Problem = env.problem
        if horizon and horizon != own.horizon:
            raise too_few_rounds(env, own)
        return own

    @classmethod
    def signals_of(cls, env: Any) -> tuple[tuple[Signal, ...], tuple[str, ...], tuple[str, ...]]:
        signals: tuple[Signal, ...] = env._signals
        numbers = [signal for signal in signals if signal.is_a_number]
        revealed = tuple(signal.name for signal in numbers if not signal.is_shown)
        return signals, revealed, tuple(one.name for one in numbers if one.name not in _given(env))

    def pieces(self, until: int) -> Iterator[tuple[Any, float]]:
        for count in block_lengths(self.stream.floats_per_round, until):
            yield self.stream.draw(count), count / until

    def seat(self, policy: Any, playing: Any, board: Board) -> tuple[Any, Any]:
        return self.arena.env._new_dealer(
            self.stream.layout, self.seed, board, compiled=True
        ), playing

    def load(self, dealer: Any, piece: Block, played: int) -> int:
        deal(dealer, piece, played)
        return len(piece.noise)

    def follow(self, dealer: Any, piece: Block, count: int) -> None:
        if self._is_table:
            played = piece.cut(dealer.row + 1 - count, dealer.row + 1)
            earned = earnings_of_single_arms(played.values, played.available)
            self._earnings[id(dealer)] = self._earnings.get(id(dealer), 0.0) + earned

    def facts(self, dealer: Any, *, has_ended: bool, is_full: bool) -> dict[str, Any]:
        earned = self._earnings.get(id(dealer))
        return {} if earned is None else {"best_arm_reward": float(np.max(earned))}

    def unload(self, dealer: Any) -> None:
        """So that the next block takes its memory, which is still in the cache."""
        unload(dealer)

    def preview(self, dealer: Any, piece: Block, row: int) -> Preview:
        """A setting has to be asked, and that is done to a copy."""
        one = piece.cut(row, row + 1)
        arms, mask = self._on_trial(dealer, piece, row).offer(0)
        return Preview(arms.copy(), mask.copy(), one.rewards()[0], one.noise_std.max())

    def rehearse(self, dealer: Any, piece: Block, row: int, number: int) -> None:
        if users_compiled(dealer):
            action = partial(some_action, self.arena.action, self.arena.problem.picks)
            rehearse_dealer(self._on_trial(dealer, piece, row), number, action)

    def _on_trial(self, dealer: Any, block: Block, row: int) -> Any:
        held = (*block, dealer.stage, *(one.env for one in settings_of(dealer)[:1]))
        twin = faithful_copy(dealer, {id(one): one for one in held})
        deal(twin, block.cut(row, row + ROUNDS), dealer.first + row)
        return twin

    def moment(self, dealer: Any, piece: Block) -> Moment:
        arms, mask, means, theta = (part.copy() for part in dealer.truth())
        return Moment(
            partial(self.arena.env._halted_at, piece, dealer.row, dealer),
            theta if len(theta) else None,
            arms.copy,
            means if piece.knows_means else None,
            mask,
            is_ball=self.arena.action == "vector",
            best_is_highest=not measures_its_own_regret(dealer),
        )


def _given(env: Any) -> set[str]:
    """The arguments of a stack of settings. One that is shown is a column already, if swept."""
    return {*parameters(type(env)), *_given(bare(env.env))} if isinstance(env, Setting) else set()
