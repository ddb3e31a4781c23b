"""An agent or a started policy as a table of probabilities."""

import dis
import inspect
import random
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.bookmark import Counters
from banditlab._compiler.classes import compiled
from banditlab._compiler.instances import class_of, is_started, slots_of
from banditlab._core.problem import Layout, Problem, or_nan
from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.passes import rehearse_on, walk, with_learner, write
from banditlab._play.undo import copy_of, undoable
from banditlab.agents._agent import Agent, _one_choice
from banditlab.agents._plain_policy import playable
from banditlab.envs._block import row_of
from banditlab.envs._logged import LoggedRows, offered, stage_of
from banditlab.oracles._starting import defined

# The estimates are linear in π, so fresh draws in each row leave them unbiased, however few.
_DRAWS = 16
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_IDLE = {"RESUME", "NOP", "LOAD_CONST", "RETURN_CONST", "RETURN_VALUE"}


def learns(agent: Any) -> bool:
    """Not if its `learn` is empty, as `Uniform`'s is, unless a subclass has its own `start`."""
    bases = (vars(base) for base in type(agent).__mro__)
    learn = next((own.get("learn") for own in bases if "start" in own or "learn" in own), None)
    return not inspect.isfunction(learn) or any(
        step.opname not in _IDLE for step in dis.get_instructions(learn)
    )


def own_probabilities(policy: Any) -> Any:
    """Its method, unless that is missing or is the one that `Agent` makes of a single `choose`."""
    if is_started(policy):
        method = getattr(class_of(policy), "probabilities", None)
        return None if method is _one_choice else method
    method = defined(policy, "probabilities")  # a plain class may have one for its own use
    return method if callable(method) and len(inspect.signature(method).parameters) > 1 else None


def trained_chances(log: LoggedRows, agent: Any, problem: Problem, seed: int, first: int) -> Floats:
    """π in the rows from `first` on, of an agent that has learnt those before."""
    layout = log.new_layout()

    def train(policy: Any) -> Floats:
        trainer = _Trainer(playable(policy), stage_of(layout), or_nan(problem.noise_std))
        rehearse_on(log, policy, 0)
        walk(trainer.step, log, range(first), 0)
        return frozen_chances(log, policy, first, layout)

    return with_learner(agent, problem, seed, layout, train)


def frozen_chances(log: LoggedRows, policy: Any, first: int, layout: Layout) -> Floats:
    """π in the rows from `first` on. It is asked of a copy, with new random numbers in each row."""
    rehearse_on(log, policy, first)
    memo = {} if layout.arms is None else {id(layout.arms): layout.arms}
    policy, stage = copy_of(policy, memo), stage_of(layout)
    agents = [part for part in memo.values() if isinstance(part, Agent) and hasattr(part, "_key")]
    for agent in agents:
        if hasattr(agent, "_posterior_draws"):
            agent._posterior_draws = _DRAWS
    if (method := own_probabilities(policy)) and not hasattr(method, "is_python"):
        asked: Any = _Asked(policy)
    else:
        generators = [part for part in memo.values() if isinstance(part, _GENERATORS)]
        asked = _Sampled(undoable(policy, stage, generators))
    keys = Counters([*filter(slots_of, agents)], "_key") if slots_of(asked) else _PlainKeys(agents)
    return walk(_Frozen(asked, keys, stage).step, log, range(first, len(log)), log.n_arms)


@compiled
class _Trainer:
    """The agent chooses, so that its schedules advance, and then learns the logged arm."""

    def __init__(self, policy: Any, stage: Floats, noise_std: float) -> None:
        self.policy, self.stage, self.noise_std = policy, stage, noise_std

    def step(
        self,
        arms: Floats,
        available: Bools,
        actions: Ints,
        rewards: Floats,
        nothing: Floats,
        first: int,
        last: int,
    ) -> None:
        for row in range(first, last):
            shown, arm = offered(arms, row, self.stage), int(actions[row])
            self.policy.choose(lent(shown), mask=lent(row_of(available, row)))
            self.policy.learn(lent(shown[arm]), rewards[row], arm=arm, noise_std=self.noise_std)


@compiled
class _Frozen:
    def __init__(self, asked: Any, keys: Any, stage: Floats) -> None:
        self.asked, self.keys, self.stage = asked, keys, stage

    def step(
        self,
        arms: Floats,
        available: Bools,
        actions: Ints,
        rewards: Floats,
        chances: Floats,
        first: int,
        last: int,
    ) -> None:
        for row in range(first, last):
            self.keys.advance()
            self.asked.fill(offered(arms, row, self.stage), row_of(available, row), chances[row])


@compiled
class _Asked:
    def __init__(self, policy: Any) -> None:
        self.policy = policy

    def fill(self, arms: Floats, mask: Bools, chances: Floats) -> None:
        write(as_floats(self.policy.probabilities(lent(arms), lent(mask))), chances)


@compiled
class _Sampled:
    def __init__(self, undo: Any) -> None:
        self.undo = undo

    def fill(self, arms: Floats, mask: Bools, chances: Floats) -> None:
        self.undo.mark()
        arm = self.undo.choose(lent(arms), lent(mask))
        self.undo.restore()
        self.undo.release()
        if not 0 <= arm < len(chances):
            raise ValueError("it chose an arm that is not among the available ones")
        chances[arm] = 1.0


class _PlainKeys:
    def __init__(self, agents: list[Any]) -> None:
        self._agents = agents

    def advance(self) -> None:
        for agent in self._agents:
            agent._key += 1
