"""An agent or a started policy as a table of probabilities."""

import random
from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.bookmark import Counters
from banditlab._compiler.classes import compiled
from banditlab._compiler.instances import class_of, is_started, slots_of
from banditlab._core.problem import Encoded, Layout, Problem, laid_out, or_nan
from banditlab._core.signals import Board, with_board
from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.passes import rehearse_on, walk, write
from banditlab._logs.rows import LoggedRows, Rows, as_index
from banditlab._logs.undo import copy_of, undoable
from banditlab.agents._agent import Agent
from banditlab.agents._plain_policy import playable, start_policy
from banditlab.agents._supplied import is_outdated, one_choice
from banditlab.envs._block import offered, row_of, stage_of
from banditlab.oracles._starting import defined

# The estimates are linear in π, so fresh draws in each row leave them unbiased, however few.
_DRAWS = 16
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def learns(agent: Any) -> bool:
    """Unless its class says that it does not, and no subclass has changed what it does."""
    return getattr(agent, "learns", True) or is_outdated(
        type(agent), "learns", by=("start", "learn")
    )


def own_probabilities(policy: Any) -> Any:
    """Its method, unless that is missing or is the one that `Agent` makes of a single `choose`."""
    if is_started(policy):
        method = getattr(class_of(policy), "probabilities", None)
        return None if method is one_choice else method
    return defined(policy, "probabilities")


def trained(log: LoggedRows, rows: Rows, agent: Any, problem: Problem, seed: int) -> Any:
    """The policy of an agent that has learnt those rows; and the layout that it knows."""
    layout = log.new_layout()
    policy = start_policy(agent, with_board(laid_out(problem, layout), Board()), seed)
    trainer = _Trainer(playable(policy), stage_of(layout), or_nan(problem.noise_std))
    rehearse_on(log, policy, 0)
    typical = log.is_typical[as_index(rows)]
    walk(trainer.step, log, rows if typical.all() else np.asarray(rows)[typical], 0)
    return policy, layout


def encodings_of(policy: Any) -> set[Encoded]:
    """Of the logs that it, or any part of it, was started for."""
    copy_of(policy, memo := dict[int, Any]())
    return {part for part in memo.values() if isinstance(part, Encoded)}


def frozen_chances(log: LoggedRows, rows: Rows, policy: Any, layout: Layout) -> Floats:
    """π in those rows. It is asked of a copy, with new random numbers in each row."""
    rehearse_on(log, policy, len(log) - len(rows))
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
    return walk(_Frozen(asked, keys, stage).step, log, rows, log.n_arms)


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
