"""A learning agent's run on a log, by rejection.

A row passes with probability c/p, and is then accepted if the agent chooses its arm. So whatever
the agent would choose, a row is accepted with probability c, and those that are make an online run.
"""

import copy
from functools import partial
from typing import Any

import numpy as np

from banditlab._compiler.classes import compiled
from banditlab._core.problem import Layout, OutsideLayout, Problem, or_nan
from banditlab._core.records import Rules, Run
from banditlab._core.seeding import make_rng
from banditlab._core.validate import Bools, Floats, Ints
from banditlab._play.arena import Arena
from banditlab._play.logbook import checkpoints
from banditlab._play.loop import Loop
from banditlab._play.moment import Moment
from banditlab._play.rehearsal import rehearse_policy
from banditlab._play.replay_parts import part_of
from banditlab._play.run import AgentRun
from banditlab._play.undo import undoable
from banditlab.envs._block import row_of
from banditlab.envs._logged import LoggedRows, Piece, offered, stage_of


@compiled
class Replay:
    def __init__(self, policy: Any, problem: Problem, layout: Layout, rules: Rules) -> None:
        self.stage, self.noise_std = stage_of(layout), or_nan(problem.noise_std)
        self.undo = undoable(policy, self.stage)
        timing = rules.delay, rules.batch, problem.horizon or 0
        self.loop = Loop(self.undo, problem.dim, layout, *timing)

    def play(
        self,
        arms: Floats,
        available: Bools,
        actions: Ints,
        rewards: Floats,
        accepted: Bools,
        until: int,
        first: int,
        last: int,
    ) -> None:
        """Offer rows that have passed, until so many rounds have been played."""
        self.undo.mark()
        for row in range(first, last):
            if self.loop.played == until:
                break
            shown, arm = offered(arms, row, self.stage), actions[row]
            accepted[row] = self.loop.choose(shown, row_of(available, row)) == arm
            if accepted[row]:
                self.loop.pay(shown[arm], rewards[row], arm, self.noise_std)
                self.undo.mark()
            else:
                self.undo.restore()
        self.undo.release()


class ReplayRun(AgentRun):
    def __init__(
        self, arena: Arena, agent: Any, seed: int, rules: Rules, layout: Layout | None = None
    ) -> None:
        self._log: LoggedRows = arena.env._rows
        super().__init__(arena, agent, seed, rules, self._log.new_layout())
        self._begin_in_the_layout()

    def _begin(self, told: Layout | None) -> None:
        super()._begin(told)
        self._replay = Replay(self._policy, self._arena.problem, self._layout, self._rules)
        self._loop = self._replay.loop
        # No rows, so that no run's time includes compiling.
        self._replay.play(*self._log.piece(slice(1)), np.empty(0, np.bool_), 0, 0, 0)

    def play_episode(self) -> None:
        try:
            self._run = self._play()
        except OutsideLayout:
            self._begin(None)
            self._run = self._play()

    def finish(self) -> Run:
        return self._run

    def _play(self) -> Run:
        log, part = self._log, part_of(self._log, self._seed, self._last_round)
        chances = log.floor / log.propensities[part.start : part.stop]
        passed = make_rng(self._seed, "replay").random(len(part)) < chances
        for rows, piece in log.pieces(part.start + np.flatnonzero(passed)):
            first = 0
            while first < len(rows):
                first = self._play_to_the_next_look(rows, piece, first)
                if self.has_stopped or self._logbook.played == self.until:
                    return super().finish()
        raise ValueError(
            f"its {len(part):,} rows of the log ran out, so the logger gave the arms that it chose "
            f"a chance below {log.floor:.3g}; check the propensities, or lower min_propensity="
        )

    def _play_to_the_next_look(self, rows: Ints, piece: Piece, first: int) -> int:
        """Returns the piece's next row."""
        played, due = self._logbook.played, checkpoints(self._last_round)
        self.witness.look(played + 1, partial(self._rehearse, int(rows[first])))
        until = int(due[due > played][0]) if self._meter else self._last_round
        until = min(until, self.until, max(self.witness.next_round - 1, played + 1))
        until = played + 1 if self._can_stop else until
        accepted = np.zeros(len(rows), np.bool_)
        self._pace.play(partial(self._replay.play, *piece, accepted, until), len(rows), first)
        if len(kept := np.flatnonzero(accepted)):
            self._policy, self._latest = self._replay.undo.policy, int(rows[kept[-1]])
            self._record(piece.actions[kept], piece.rewards[kept])
        return int(kept[-1]) + 1 if self._logbook.played == until else len(rows)

    def _rehearse(self, row: int, number: int) -> None:
        arms, mask = self._arena.env.arms_at(row), row_of(self._log.available, row)
        noise_std = self._replay.noise_std
        rehearse_policy(self._policy, number, arms, mask, self._log.rewards[row], noise_std)

    def _record(self, chosen: Ints, rewards: Floats) -> None:
        levels = np.full((len(chosen), len(self._totals)), np.nan)  # no means, so no regrets
        levels[:, -1] = self._totals[-1] + rewards.cumsum()
        self._totals = levels[-1]
        self._logbook.log(levels)
        self._trace(chosen, rewards)
        self.has_stopped = self._can_stop and bool(self._policy.done)
        if self._meter:
            self._meter.follow(chosen, lambda: (levels[:, 0], levels[:, 0]))
            self._meter.read_if_due(self._policy, self._moment)

    def _moment(self) -> Moment:
        log, row = self._arena.env, self._latest
        available = row_of(self._log.available, row)
        return Moment(
            partial(copy.copy, log), None, partial(log.arms_at, row), None, available, False
        )
