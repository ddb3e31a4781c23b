"""An environment made ready for a study: its problem, its horizon, and how it can be played."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from banditlab._core.component import (
    arguments,
    build,
    origin,
    parameters,
    spell,
    swept_in,
    with_origin,
    with_swept,
)
from banditlab._core.problem import Problem, checked
from banditlab._core.validate import brief
from banditlab._play.replay_parts import replay_horizon
from banditlab.envs._ball import Ball
from banditlab.envs._base import BlockEnv
from banditlab.envs._logged import logged_rows


@dataclasses.dataclass(frozen=True)
class Arena:
    env: Any
    problem: Problem
    in_blocks: bool  # otherwise round by round, through Gymnasium

    @property
    def well_specified(self) -> bool:
        """Whether the guarantees' assumptions hold. A wrapper, or a subclass with a `step` of its
        own, may change anything, so not then."""
        altered = isinstance(self.env, BlockEnv) and not self.in_blocks
        return bool(getattr(self.env, "well_specified", False)) and not altered

    @property
    def is_ball(self) -> bool:
        """Whether an action is a vector of the unit ball, and not an index."""
        inner = getattr(self.env, "unwrapped", None)
        return isinstance(inner, Ball) and isinstance(self.env.action_space, gymnasium.spaces.Box)

    @property
    def noise_varies(self) -> bool:
        inner = getattr(self.env, "unwrapped", self.env)
        return callable(getattr(inner, "_given_arguments", {}).get("noise_std"))

    @property
    def switch_rounds(self) -> list[int]:
        inner = getattr(self.env, "unwrapped", None)
        return inner._switch_rounds() if isinstance(inner, BlockEnv) else []


def fitted(env: Any, game: str, horizon: int | None) -> Any:
    """The environment as it will be played: fit for the game, and with this horizon if it can."""
    env = _bare(env)
    if game == "bandit" and logged_rows(env):
        return env
    if game == "bandit":
        fits, wanted = isinstance(env, gymnasium.Env), "Table"
    else:
        is_bandit = hasattr(env, "arm_names") or isinstance(env, Ball)
        fits, wanted = _has_blocks(env) and not is_bandit, "Dataset"
    if not fits:
        raise ValueError(
            f"{brief(spell(env))} cannot be the environment here; try Linear or {wanted}"
        )
    return _with_horizon(env, horizon)


def new_arena(
    env: Any, horizon: int | None, problem: Problem | None, seeds: Sequence[int] = (0,)
) -> Arena:
    in_blocks, log = _has_blocks(env), logged_rows(env)
    dim = env.problem.dim if in_blocks or log else _arm_length(env)
    own = _stated_problem(env) or Problem(dim)
    horizon = replay_horizon(log, seeds, horizon) if log else horizon
    if horizon and own.horizon and horizon != own.horizon and (in_blocks or horizon > own.horizon):
        raise ValueError(
            f"{brief(spell(env))} has {own.horizon:,} rounds; give its class a horizon"
        )
    problem = own if problem is None else checked(problem)
    if problem.dim != dim:
        raise ValueError(
            f"the arms of {brief(spell(env))} have length {dim} but the problem has "
            f"dim={problem.dim}; give a problem= that fits"
        )
    return Arena(env, dataclasses.replace(problem, horizon=horizon or own.horizon), in_blocks)


def _stated_problem(env: Any) -> Problem | None:
    """The outermost one, since a wrapper that changes the arms may state its own."""
    if isinstance(problem := getattr(env, "problem", None), Problem):
        return problem
    return _stated_problem(env.env) if isinstance(env, gymnasium.Wrapper) else None


def _bare(env: Any) -> Any:
    """Without the checks that `gymnasium.make` adds, which change nothing."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):
        env = with_swept(with_origin(env.env, origin(env)), swept_in(env))
    return env


def _has_blocks(env: Any) -> bool:
    if isinstance(env, BlockEnv):
        return type(env).step is BlockEnv.step and type(env).reset is BlockEnv.reset
    return hasattr(env, "_stream") and not isinstance(env, gymnasium.Env)


def _with_horizon(env: Any, horizon: int | None) -> Any:
    """Rebuilt, if its class or function takes a horizon and we know its other arguments."""
    if horizon is None:
        return env
    if (call := origin(env)) and "horizon" in parameters(call[0]):
        function, given = call
        if given.get("horizon") == horizon:
            return env
        return with_swept(_bare(build(function, given | {"horizon": horizon})), swept_in(env))
    if isinstance(env, gymnasium.Wrapper):
        wrapper = copy.copy(env)
        wrapper.env = _with_horizon(env.env, horizon)
        return wrapper
    given, names = arguments(env), parameters(type(env)).keys()
    known = hasattr(env, "_given_arguments") or names <= given.keys()
    if "horizon" in names and known and given.get("horizon") != horizon:
        rebuilt = build(type(env), given | {"horizon": horizon})
        return with_origin(with_swept(rebuilt, swept_in(env)), call)
    return env


def _arm_length(env: Any) -> int:
    shape = getattr(getattr(env, "observation_space", None), "shape", None)
    if shape is None or len(shape) != 2:
        raise ValueError(
            f"{brief(spell(env))} needs an observation_space that is a (K, d) array, not {shape}"
        )
    return int(shape[1])
