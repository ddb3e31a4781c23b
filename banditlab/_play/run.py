"""What every bandit run keeps, however its rounds arrive."""

from typing import Any

import numpy as np

from banditlab._compiler.glance import glance_at
from banditlab._core.problem import Layout, OutsideLayout, laid_out
from banditlab._core.records import TOTALS, Rules, Run
from banditlab._play.arena import Arena
from banditlab._play.audit import Audit
from banditlab._play.ball import BallLoop, can_be_audited, playable_in_ball
from banditlab._play.guarantees import promised_coverage, stated_bound
from banditlab._play.identification import can_stop, recommends, verdict
from banditlab._play.logbook import LONGEST_OPEN_EPISODE, Logbook
from banditlab._play.loop import Loop
from banditlab._play.meter import Meter
from banditlab._play.moment import Moment
from banditlab._play.pace import Pace
from banditlab._play.witness import Witness
from banditlab.agents._plain_policy import playable
from banditlab.oracles._starting import start_apart


class AgentRun:
    """One agent on one environment and seed."""

    def __init__(self, arena: Arena, agent: Any, seed: int, rules: Rules, layout: Layout) -> None:
        self._arena, self._agent, self._seed, self._rules = arena, agent, seed, rules
        self.width, self._layout = arena.problem.dim, layout
        self._last_round = arena.problem.horizon or LONGEST_OPEN_EPISODE
        self.witness, self.until = Witness(self._last_round), self._last_round

    def _begin_in_the_layout(self) -> None:
        try:
            self._begin(self._layout)
        except OutsideLayout:
            self._begin(None)

    def _begin(self, told: Layout | None) -> None:
        """Start from round 1. The policy is `told` of a layout, or of none."""
        arena, agent, rules = self._arena, self._agent, self._rules
        problem = laid_out(arena.problem, told) if told else arena.problem
        self._policy = policy = start_apart(agent, problem, self._seed)
        loop, ready = (BallLoop, playable_in_ball) if arena.is_ball else (Loop, playable)
        playing = ready(policy, noise_varies=arena.noise_varies)
        self._loop: Any = loop(
            playing, self.width, self._layout, rules.delay, rules.batch, self._last_round
        )
        is_audited = rules.audit and promised_coverage(arena, agent) is not None
        if is_audited and arena.is_ball:
            is_audited = arena.in_blocks and can_be_audited(policy)
        self._audit = Audit() if is_audited else None
        self._meter = Meter(rules.metrics, agent, problem.horizon) if rules.metrics else None
        self._totals = np.zeros(len(TOTALS["bandit"]))
        self._logbook = Logbook(TOTALS["bandit"], problem.horizon)
        self._pace = Pace()
        self._recommends = recommends(policy)
        self._can_stop = self._recommends and can_stop(policy)
        self.has_stopped = False

    @property
    def learner(self) -> Any:
        return self._policy

    @property
    def round(self) -> int:
        """The round being played, counted from 1."""
        return int(self._loop.played) + 1

    def finish(self) -> Run:
        run = Run(self._pace.seconds, self._logbook.curves(), trace=self._logbook.traced())
        if self._meter:
            run.curves |= self._meter.finish(self._policy, self._moment)
        if self._audit:
            run.facts |= self._audit.facts()
        if self._recommends:
            run.facts |= verdict(glance_at(self._policy), self._moment())
        if self._can_stop:
            run.facts["stopped"] = self.has_stopped
        if found := stated_bound(self._arena, self._policy, self._rules, run.curves["round"]):
            run.facts["bound"], run.curves["bound"] = found
        return run

    def _moment(self) -> Moment:
        """The round just played."""
        raise NotImplementedError

    def _trace(self, chosen: np.ndarray, rewards: np.ndarray) -> None:
        if self._rules.trace and chosen.ndim == 1:
            self._logbook.trace(arm=chosen, reward=rewards)
        elif self._rules.trace:
            vectors = {f"x{j}": column.copy() for j, column in enumerate(chosen.T)}
            self._logbook.trace(arm=np.full(len(chosen), -1), reward=rewards, **vectors)
