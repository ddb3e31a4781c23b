"""A log of an agent's run, whose propensities are exact and whose means are known."""

import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.classes import compiled
from banditlab._compiler.errors import BadAnswer
from banditlab._core.problem import Layout, or_nan
from banditlab._core.validate import Bools, Floats, available_arms, fits_in_memory, rows, scalar
from banditlab._logs.frozen import own_probabilities
from banditlab._logs.passes import rehearse_on, with_learner
from banditlab._play.arena import Arena
from banditlab._play.logbook import LONGEST_OPEN_EPISODE
from banditlab._play.loop import Loop
from banditlab._play.pace import Pace
from banditlab.agents._choice import likeliest
from banditlab.agents._plain_policy import playable
from banditlab.envs._block import block_length
from banditlab.envs._logged import LoggedRows


class Simulation(NamedTuple):
    rows: LoggedRows
    means: Floats | None  # (n, K): each arm's mean, or else its reward
    is_binary: bool  # whether every reward is sure to be 0 or 1


def simulate(arena: Arena, agent: Any, seed: int) -> Simulation:
    if arena.is_ball:
        raise ValueError("a log needs a finite set of arms; simulate Linear in place of Ball")
    layout = arena.env._stream(seed).layout if arena.in_blocks else Layout(is_known=False)
    play = partial(_in_blocks, layout) if arena.in_blocks else _by_steps

    def run(policy: Any) -> Simulation:
        rounds = arena.problem.horizon or LONGEST_OPEN_EPISODE
        fits_in_memory("the log", 4 * rounds, fix="lower the horizon")
        method = own_probabilities(policy)
        kind = (
            _AskingInPython if hasattr(method, "is_python") else _Asking if method else _Following
        )
        simulation = play(arena, kind(policy, rounds), seed)
        rehearse_on(simulation.rows, policy, len(simulation.rows))
        return simulation

    return with_learner(agent, arena.problem, seed, layout, run)


@compiled
class _Following:
    """Plays what a policy without probabilities chooses. Given its random numbers, that is sure."""

    def __init__(self, policy: Any, rounds: int) -> None:
        self.asked, self.policy = policy, playable(policy)
        self.propensities, self.played, self.floor = np.ones(rounds), 0, 1.0

    def choose(self, arms: Floats, mask: Bools) -> Any:
        self.floor = 0.0
        return self.policy.choose(arms, mask=mask)

    def learn(self, x: Floats, reward: float, arm: int, noise_std: float) -> None:
        self.policy.learn(x, reward, arm=arm, noise_std=noise_std)


@compiled
class _Asking(_Following):
    """The policy makes its own choice, since it may keep accounts of what it has chosen."""

    def choose(self, arms: Floats, mask: Bools) -> Any:
        chances = as_floats(self.asked.probabilities(lent(arms), lent(mask)))
        likeliest(chances, mask)
        arm = self.policy.choose(lent(arms), mask=lent(mask))
        if not (0 <= arm < len(chances) and chances[arm] > 0.0):
            raise BadAnswer("it chose an arm to which its probabilities give no chance", "choose")
        for other in range(len(mask)):
            self.floor = min(self.floor, max(chances[other], 0.0) if mask[other] else 1.0)
        self.propensities[self.played] = min(chances[arm], 1.0)
        self.played += 1
        return arm


class _AskingInPython(_Asking):
    choose = _Asking.choose  # a method of its own keeps a subclass from being compiled


def _in_blocks(layout: Layout, arena: Arena, logger: Any, seed: int) -> Simulation:
    problem, stream, pace = arena.problem, arena.env._stream(seed), Pace()
    horizon, length = len(logger.propensities), block_length(stream.floats_per_round)
    fits_in_memory("the log", 2 * horizon * stream.floats_per_round, fix="lower the horizon")
    loop: Any = Loop(logger, problem.dim, layout, 0, 1, horizon)
    actions, rewards, kept = np.empty(horizon, dtype=np.int64), np.empty(horizon), []
    is_fixed = layout.arms is not None and not layout.in_blocks
    for first in range(0, horizon, length):
        own = slice(first, first + length)
        count = len(actions[own])
        block = stream.draw(count)
        pace.play(partial(loop.play, *block[:6], actions[own], rewards[own], None), count)
        parts = block.arms[:, :0] if is_fixed else block.arms, block.values, block.available
        kept.append([np.broadcast_to(part, (count, *part.shape[1:])).copy() for part in parts])
    arms, means, available = map(np.concatenate, zip(*kept, strict=True))
    arms = block.arms[:1].copy() if is_fixed else arms
    is_classes = layout.in_blocks and block.knows_means
    logged = _rows(arms, available, actions, rewards, logger, in_blocks=layout.in_blocks)
    return Simulation(logged, means, block.clicks or is_classes)


def _by_steps(arena: Arena, logger: Any, seed: int) -> Simulation:
    """Through Gymnasium. A round with fewer arms than another has the rest unavailable."""
    env, problem = copy.deepcopy(arena.env), arena.problem
    kept: list[tuple[Any, ...]] = []
    loop = Loop(logger, problem.dim, Layout(), 0, 1, 1)
    observation, info = env.reset(seed=seed)
    first_action, is_over = int(getattr(getattr(env, "action_space", None), "start", 0)), False
    while not is_over and len(kept) < len(logger.propensities):
        arms = rows("the environment's arms", observation, problem.dim).copy()
        mask = available_arms(info.get("action_mask"), len(arms))
        arm = loop.choose(arms, mask)
        observation, paid, terminated, truncated, info = env.step(first_action + arm)
        reward, is_over = scalar("the environment's reward", paid), terminated or truncated
        loop.pay(arms[arm], reward, arm, or_nan(problem.noise_std))
        kept.append((arms, mask, np.array(info.get("means", np.nan * mask)), arm, reward))
    if not is_over and problem.horizon is None:
        raise ValueError("the episode shows no sign of ending; give a horizon")
    *ragged, actions, rewards = zip(*kept, strict=True)
    arms, available, means = map(_padded, ragged)
    logged = _rows(arms, available, np.array(actions), np.array(rewards), logger, in_blocks=False)
    return Simulation(logged, None if np.isnan(means).any() else means, False)


def _padded(arrays: tuple[Any, ...]) -> Any:
    shape = len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]
    padded = np.zeros(shape, np.bool_ if arrays[0].dtype == np.bool_ else np.float64)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded


def _rows(
    arms: Floats, available: Bools, actions: Any, rewards: Floats, logger: Any, *, in_blocks: bool
) -> LoggedRows:
    n_arms = available.shape[1]
    return LoggedRows(
        contexts=arms[:, 0] if in_blocks else np.empty((1, 0)),
        traits=None if in_blocks else np.empty((n_arms, 0)),
        own=np.empty((1, n_arms, 0)) if in_blocks else arms,
        available=available[:1].copy() if available.all() else available,
        actions=actions,
        rewards=rewards,
        propensities=logger.propensities[: len(actions)].copy(),
        floor=logger.floor,
    )
