"""Starts any agent, and lets the loop, or another agent, play a policy that runs as Python."""

import functools
import inspect
from typing import Any

import numpy as np

from banditlab._compiler.calls import prepare, raw_method
from banditlab._compiler.faces import Policy
from banditlab._compiler.instances import class_of
from banditlab._core.problem import Problem
from banditlab._core.signals import board_of
from banditlab._core.validate import Bools, Floats, vector
from banditlab.agents._agent import Agent
from banditlab.agents._listening import listen, refuse_unheard
from banditlab.oracles._starting import start_apart

_ARMS, _X = np.empty((2, 2)), np.empty(2)
# With arguments of the types that a run gives.
_CALLS: dict[str, tuple[tuple[Any, ...], dict[str, Any]]] = {
    "choose": ((_ARMS,), {"mask": np.ones(2, dtype=np.bool_)}),
    "choose_in_ball": ((), {}),
    "learn": ((_X, 0.0), {"arm": 0, "noise_std": 0.0}),
    "learn_together": ((_ARMS, _X), {"arm": np.zeros(2, np.int64), "noise_std": _X}),
}


def start_policy(agent: Any, problem: Problem, seed: int) -> Any:
    """It hears the run's signals, even if its `start` returns an object of another class."""
    policy = start_apart(agent, problem, seed)
    if board := board_of(problem):
        listen(policy, board)
        called = _called(policy, problem)
        refuse_unheard(policy, called, board.signals)
    return policy


def _called(policy: Any, problem: Problem) -> tuple[str, ...]:
    """A class that writes its own `choose` calls its other methods as it likes."""
    is_supplied = isinstance(policy, Agent) and not policy._writes_choose()
    rule = ("contenders", "scores", "probabilities") if is_supplied else ("choose",)
    return *rule, "choose_in_ball", "recommend", teacher_of(policy, problem)


def teacher_of(policy: Any, problem: Problem) -> str:
    """The method by which it learns."""
    return "learn_together" if problem.picks and hasattr(policy, "learn_together") else "learn"


def playable(policy: Any, chooser: str = "choose", teacher: str = "learn") -> Any:
    for name in (chooser, teacher):
        if not hasattr(policy, name):
            is_oracle = hasattr(policy, "predict")
            hint = "; an oracle goes inside an agent, as in Greedy(oracle)" * is_oracle
            hint += "; learn_together needs a setting with picks" * hasattr(
                policy, "learn_together"
            )
            raise ValueError(f"what its start returns has no {name} method{hint}")
    if chooser == "choose" and isinstance(policy, Agent) and not policy._has_a_rule_for_arms():
        raise ValueError("it has only choose_in_ball; give it scores, probabilities or choose too")
    if prepare(policy, (chooser, *_CALLS[chooser]), (teacher, *_CALLS[teacher])):
        return policy
    return _PythonAgent(policy) if isinstance(policy, Policy) else _PlainPolicy(policy)


class _PlainPolicy:
    def __init__(self, policy: Any) -> None:
        self._policy = policy

    def choose(self, arms: Floats, mask: Bools) -> Any:
        masking = {} if np.count_nonzero(mask) == len(mask) else {"mask": mask}
        arm = self._policy.choose(arms, **masking)
        if isinstance(arm, int | np.integer) and not (0 <= arm < len(arms) and mask[arm]):
            raise ValueError(f"it chose arm {arm}, which is not among the available ones")
        return arm

    def choose_in_ball(self) -> Any:
        return self._policy.choose_in_ball()

    @property
    def done(self) -> bool:
        return bool(self._policy.done)

    def learn(self, x: Floats, reward: float, **facts: Any) -> None:
        self._teach("learn", x, float(reward), facts)

    def learn_together(self, xs: Floats, rewards: Floats, **facts: Any) -> None:
        self._teach("learn_together", xs, rewards, facts)

    def interval(self, arms: Floats) -> tuple[Floats, Any]:
        centres, half_widths = self._policy.interval(arms)
        return vector("the centres", centres, len(arms)), half_widths

    def _teach(self, name: str, x: Floats, reward: Any, facts: dict[str, Any]) -> None:
        method = getattr(self._policy, name)
        named = _parameters(getattr(method, "__func__", method))
        method(x, reward, **{key: fact for key, fact in facts.items() if key in named})


@functools.lru_cache(maxsize=256)
def _parameters(function: Any) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


class _PythonAgent(_PlainPolicy):
    """Goes round the checks of input, which the loop has no need of."""

    def choose(self, arms: Floats, mask: Bools) -> Any:
        choose, dropped = raw_method(class_of(self._policy), "choose")
        return choose(self._policy, arms, **({} if "mask" in dropped else {"mask": mask}))

    def _teach(self, name: str, x: Floats, reward: Any, facts: dict[str, Any]) -> None:
        learn, dropped = raw_method(class_of(self._policy), name)
        learn(self._policy, x, reward, **{k: fact for k, fact in facts.items() if k not in dropped})
