"""Gymnasium's `reset` and `step`, as a walk through an environment's blocks."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol, Self

import gymnasium
import numpy as np

from banditlab._core.component import Component
from banditlab._core.problem import Layout, Problem
from banditlab._core.validate import Floats, whole
from banditlab.envs._block import Block, block_length, reward_of, row_of


class Stream(Protocol):
    layout: Layout
    floats_per_round: int  # that drawing takes

    def draw(self, count: int) -> Block:
        """The next rounds. How they are cut into blocks never changes them."""


class BlockEnv(Component, gymnasium.Env[Floats, Any], ABC):
    """The observation is the (K, d) action set, and the action an index into it.

    `info["action_mask"]` goes with the observation beside it. The rest of a step's `info` is about
    the round just played: `arm`, `regret`, and, if the means are known, `means` and
    `pseudo_regret`; and `noise_std`, if it varies. An unavailable arm is played as the worst
    available one.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": []}  # type: ignore[misc]
    well_specified = False
    _rounds: Stream | None = None
    _not_state = (  # what playing it changes, and a run ignores
        *Component._not_state,
        *("_rounds", "_block", "_row", "_played", "_np_random", "_np_random_seed"),
        *("action_space", "observation_space", "spec"),
    )

    def __init__(self, problem: Problem, largest_entry: float, render_mode: None) -> None:
        if render_mode is not None:
            raise ValueError(f"there is nothing to render; leave out render_mode={render_mode!r}")
        assert problem.n_arms is not None
        assert problem.horizon is not None
        self.problem = problem
        self._n_arms, self._horizon = problem.n_arms, problem.horizon
        limit = max(largest_entry, 1.0) * (1 + 1e-9)
        shape = (self._n_arms, problem.dim)
        self.observation_space = gymnasium.spaces.Box(-limit, limit, shape, np.float64)
        self.action_space = gymnasium.spaces.Discrete(self._n_arms)
        self._played = self._horizon

    @abstractmethod
    def _stream(self, seed: int) -> Stream:
        """One seed's rounds. It leaves the environment as it is."""

    def _switch_rounds(self) -> list[int]:
        return []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=None if seed is None else whole("seed", seed, at_least=0, any_size=True))
        self._rounds = self._stream(int(self.np_random.integers(2**63) if seed is None else seed))
        self._played = 0
        self._next_block()
        return self._observe()

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if self._played == self._horizon:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset first")
        block, row = self._block, self._row
        arm, value, best, noise_std = self._outcome(action, block, row)
        reward = float(reward_of(value, noise_std, block.noise[row], block.clicks))
        outcome: dict[str, Any] = {"arm": arm, "regret": best - reward}
        if block.knows_means:
            outcome |= {"means": row_of(block.values, row).copy(), "pseudo_regret": best - value}
            if len(block.noise_std.flat) > 1:
                outcome["noise_std"] = noise_std
        self._played += 1
        self._row += 1
        if self._row == len(block.noise):
            self._next_block()
        arms, info = self._observe()
        return arms, reward, False, self._played == self._horizon, info | outcome

    def _outcome(self, action: Any, block: Block, row: int) -> tuple[Any, float, float, float]:
        """The arm that is played, its value, the best value, and its noise level."""
        arm = whole("action", np.asarray(action)[()], at_least=0)
        if arm >= self._n_arms:
            raise ValueError(f"action must be below {self._n_arms}, the number of arms, not {arm}")
        values, available = row_of(block.values, row), row_of(block.available, row)
        if not available[arm]:
            arm = int(np.where(available, values, np.inf).argmin())
        noise_std = float(row_of(row_of(block.noise_std, row), arm))
        return arm, float(values[arm]), float(values[available].max()), noise_std

    def _next_block(self) -> None:
        assert self._rounds is not None
        length = block_length(self._rounds.floats_per_round)
        self._block = self._rounds.draw(min(length, self._horizon + 1 - self._played))
        self._row = 0

    def _observe(self) -> tuple[Floats, dict[str, Any]]:
        mask = row_of(self._block.available, self._row).astype(np.int8)
        return self._block.arms_of(self._row), {"action_mask": mask}

    def _halted_at(self, block: Block, row: int) -> Self:
        """A copy to look at, in one round of a block. Nothing done to it reaches the run."""
        halted = object.__new__(type(self))
        vars(halted).update(vars(self))
        halted._block, halted._row, halted._played = block, row, self._horizon
        halted._rounds = halted._np_random = None
        return halted
