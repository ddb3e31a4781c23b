"""A log as a source of rounds for a learning agent, by rejection.

A row passes with probability c/p, and is then accepted if the agent chooses its arm. So whatever
the agent would choose, a row is accepted with probability c, and those that are make an online run.
"""

import copy
import dataclasses
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, or_nan
from banditlab._core.seeding import make_rng
from banditlab._core.signals import Board
from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.replay_parts import part_of, replay_horizon
from banditlab._logs.rows import LoggedRows, Piece
from banditlab._logs.undo import undoable
from banditlab._play.moment import Moment
from banditlab._play.source import Arena, Preview, Source
from banditlab.envs._block import offered, row_of, stage_of
from banditlab.envs._dealer import Outcome

Rows = tuple[Ints, Piece]  # their places in the log, and what they hold


class Replay(Source):
    def __init__(self, arena: Arena, seed: int) -> None:
        super().__init__(arena, seed)
        self._log: LoggedRows = arena.env._rows
        self._part = part_of(self._log, seed, arena.problem.horizon or 0)
        self.layout = self._log.new_layout()

    @classmethod
    def problem_of(cls, env: Any, horizon: int | None, seeds: Sequence[int]) -> Problem:
        own: Problem = env.problem
        return dataclasses.replace(own, horizon=replay_horizon(env._rows, seeds, horizon))

    def pieces(self, until: int) -> Iterator[tuple[Any, float]]:
        log, part = self._log, self._part
        chances = log.floor / log.propensities[part]
        passed = np.flatnonzero(make_rng(self.seed, "replay").random(len(part)) < chances)
        for rows, piece in log.pieces(part[passed]):
            yield (rows, piece), len(rows) / len(passed)

    def seat(self, policy: Any, playing: Any, board: Board) -> tuple[Any, Any]:
        undo = undoable(policy, stage := stage_of(self.layout))
        noise_std = or_nan(self.arena.problem.noise_std)
        return _Replayer(undo, stage, self._log.piece(slice(1)), noise_std), undo

    def load(self, dealer: Any, piece: Rows, played: int) -> int:
        dealer.load(*piece[1])
        return len(piece[0])

    def current(self, dealer: Any, policy: Any) -> Any:
        return dealer.undo.policy

    def preview(self, dealer: Any, piece: Rows, row: int) -> Preview:
        place = int(piece[0][row])
        arms, mask = self._log.arms_at(place), row_of(self._log.available, place)
        return Preview(arms, mask, self._log.rewards[place], dealer.noise_std)

    def moment(self, dealer: Any, piece: Rows) -> Moment:
        log, place = self.arena.env, int(piece[0][dealer.row])
        mask = row_of(self._log.available, place)
        return Moment(partial(copy.copy, log), None, partial(self._log.arms_at, place), None, mask)

    def facts(self, dealer: Any, *, has_ended: bool, is_full: bool) -> dict[str, Any]:
        if not is_full:
            raise ValueError(
                f"its {len(self._part):,} rows of the log ran out, so the logger gave the arms "
                f"that it chose a chance below {self._log.floor:.3g}; check the propensities, "
                "or lower min_propensity="
            )
        return {}


@compiled
class _Replayer:
    """The dealer. It takes back any choice that is not the logged one."""

    def __init__(self, undo: Any, stage: Floats, piece: Piece, noise_std: float) -> None:
        self.undo, self.stage, self.noise_std = undo, stage, noise_std
        self.arms, self.available, self.actions, self.rewards = copy.deepcopy(piece)
        self.row, self.is_marked = 0, False

    def load(self, arms: Floats, available: Bools, actions: Ints, rewards: Floats) -> None:
        self.arms, self.available, self.actions, self.rewards = arms, available, actions, rewards

    def offer(self, row: int) -> Any:
        if not self.is_marked:
            self.undo.mark()
        self.row, self.is_marked = row, True
        return offered(self.arms, row, self.stage), row_of(self.available, row)

    def answer(self, arm: int) -> Outcome:
        is_accepted, reward = bool(arm == self.actions[self.row]), self.rewards[self.row]
        if not is_accepted:
            self.undo.restore()
        self.is_marked = not is_accepted
        return Outcome(math.nan, math.nan, math.nan, reward, self.noise_std, is_accepted, False)

    def rest(self) -> None:
        self.undo.release()
        self.is_marked = False
