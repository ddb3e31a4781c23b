"""A run that goes round by round through Gymnasium, on a copy of the environment."""

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from banditlab._core.problem import Layout, or_nan
from banditlab._core.records import Rules
from banditlab._core.sources import FAULTS, describe_error
from banditlab._core.validate import Bools, Floats, available_arms, rows, scalar, vector
from banditlab._play.arena import Arena
from banditlab._play.ball import NO_INDEX
from banditlab._play.moment import Moment
from banditlab._play.rehearsal import rehearse_in_ball, rehearse_policy
from banditlab._play.run import AgentRun
from banditlab.envs._base import BlockEnv


@contextmanager
def _blaming_the_environment(method: str) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        raise RuntimeError(
            f"the environment's {method} failed with {describe_error(error)}"
        ) from error


class EpisodeRun(AgentRun):
    def __init__(
        self, arena: Arena, agent: Any, seed: int, rules: Rules, layout: Layout | None = None
    ) -> None:
        super().__init__(arena, agent, seed, rules, Layout(is_known=False))
        self._begin(None)

    def play_episode(self) -> None:
        self._env = env = copy.deepcopy(self._arena.env)
        with _blaming_the_environment("reset"):
            observation, info = env.reset(seed=self._seed)
        inner = getattr(env, "unwrapped", None)
        first_action = int(getattr(getattr(env, "action_space", None), "start", 0))
        reward = 1.0
        for played in range(self.until):
            arms = rows("the environment's arms", observation, self.width).copy()
            available = available_arms(info.get("action_mask"), len(arms))
            place = (inner._block, inner._row) if isinstance(inner, BlockEnv) else None
            if played + 1 >= self.witness.next_round:
                self.witness.look(played + 1, partial(self._rehearse, arms, available, reward))
            started = time.perf_counter()
            intervals = np.empty((1, 2, len(arms)))
            if self._audit:
                intervals[0, 0], intervals[0, 1] = self._loop.interval(arms)
            if self._arena.is_ball:
                arm, x = NO_INDEX, self._loop.choose_in_ball().copy()
                chosen, action = x, x.copy()
            else:
                arm = self._loop.choose(arms, available)
                x, chosen, action = arms[arm], arm, first_action + arm
            seconds = time.perf_counter() - started
            with _blaming_the_environment("step"):
                observation, paid, terminated, truncated, info = env.step(action)
            reward = scalar("the environment's reward", paid)
            self._latest = arms, info.get("means"), available, place
            self._log(np.array([chosen]), reward, info, available, intervals)
            started = time.perf_counter()
            self._loop.pay(x, reward, arm, self._noise_level(info))
            if played:  # the first round may compile
                self._pace.seconds += seconds + time.perf_counter() - started
            if self._meter:
                self._meter.read_if_due(self._policy, self._moment)
            self.has_stopped = self._can_stop and bool(self._policy.done)
            if terminated or truncated or self.has_stopped:
                return
        if self._arena.problem.horizon is None and self.until == self._last_round:
            raise ValueError("the episode shows no sign of ending; give a horizon")

    def _rehearse(self, arms: Floats, available: Bools, reward: float, number: int) -> None:
        """The coming rewards are unknown, so the last one stands for them."""
        if self._arena.is_ball:
            rehearse_in_ball(self._policy, number, reward * arms[0], self._noise_level({}))
        else:
            rehearse_policy(self._policy, number, arms, available, reward, self._noise_level({}))

    def _noise_level(self, info: dict[str, Any]) -> float:
        if "noise_std" in info and np.ndim(info["noise_std"]) == 0:
            return float(info["noise_std"])
        return or_nan(self._arena.problem.noise_std)

    def _log(
        self, chosen: Any, reward: float, info: dict[str, Any], available: Bools, intervals: Any
    ) -> None:
        """An environment's own regrets come first: they stay right under any wrapper."""
        pseudo_regret = regret = np.nan
        if "regret" in info and "arm" in info:
            pseudo_regret, regret = info.get("pseudo_regret", np.nan), info["regret"]
        elif "means" in info and chosen.ndim == 1:
            best = vector('info["means"]', info["means"], len(available))[available].max()
            pseudo_regret, regret = best - info["means"][chosen[0]], best - reward
        self._totals = self._totals + np.array([pseudo_regret, regret, reward])
        self._logbook.log(self._totals[None])
        if self._audit and "means" in info:
            self._audit.check(intervals, np.asarray(info["means"])[None], available[None])
        else:
            self._audit = None
        if self._meter:
            gap = regret if np.isnan(pseudo_regret) else pseudo_regret
            self._meter.follow(chosen, lambda: (np.array([regret + reward]), np.array([gap])))
        self._trace(chosen, np.array([reward]))

    def _moment(self) -> Moment:
        arms, means, available, place = self._latest
        inner = getattr(self._env, "unwrapped", self._env)
        halted = {id(inner): inner._halted_at(*place)} if place else {}
        return Moment(
            lambda: copy.deepcopy(self._env, halted),
            getattr(halted.get(id(inner), inner), "theta", None),
            lambda: arms.copy(),
            np.array(means, float) if np.shape(means) == available.shape else None,
            available,
            self._arena.is_ball,
        )
