"""Lets the loop, or another agent, play a policy that runs as Python."""

import inspect
import operator
from numbers import Real
from typing import Any

import numpy as np

from banditlab._compiler.calls import prepare, raw_method
from banditlab._compiler.faces import Policy
from banditlab._compiler.instances import class_of
from banditlab._core.validate import Bools, Floats, vector
from banditlab.agents._agent import Agent

# With arguments of the types that a run gives.
_CALLS: dict[str, Any] = {
    "choose": ("choose", (np.empty((2, 2)),), {"mask": np.ones(2, dtype=np.bool_)}),
    "choose_in_ball": ("choose_in_ball", (), {}),
    "learn": ("learn", (np.empty(2), 0.0), {"arm": 0, "noise_std": 0.0}),
}


def playable(policy: Any, chooser: str = "choose", *, noise_varies: bool = False) -> Any:
    for name in (chooser, "learn"):
        if not hasattr(policy, name):
            is_oracle = hasattr(policy, "predict")
            hint = "; an oracle goes inside an agent, as in Greedy(oracle)" * is_oracle
            raise ValueError(f"what its start returns has no {name} method{hint}")
    if chooser == "choose" and isinstance(policy, Agent) and not policy._has_a_rule_for_arms():
        raise ValueError("it has only choose_in_ball; give it scores, probabilities or choose too")
    if prepare(policy, _CALLS[chooser], _CALLS["learn"]):
        return policy
    return (
        _PythonAgent(policy) if isinstance(policy, Policy) else _PlainPolicy(policy, noise_varies)
    )


class _PlainPolicy:
    def __init__(self, policy: Any, noise_varies: bool) -> None:
        self._policy = policy
        takes = inspect.signature(policy.learn).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in takes.values())
        self._offered = {"arm", "noise_std"} & takes.keys() | ({"arm"} if takes_any else set())
        # A number there may be the plug-in's own setting, which a constant σ must not replace.
        if isinstance(getattr(takes.get("noise_std"), "default", None), Real) and not noise_varies:
            self._offered.remove("noise_std")

    def choose(self, arms: Floats, mask: Bools) -> int:
        masking = {} if np.count_nonzero(mask) == len(mask) else {"mask": mask}
        arm = operator.index(self._policy.choose(arms, **masking))
        if not (0 <= arm < len(arms) and mask[arm]):
            raise ValueError(f"it chose arm {arm}, which is not among the available ones")
        return arm

    def choose_in_ball(self) -> Any:
        return self._policy.choose_in_ball()

    @property
    def done(self) -> bool:
        return bool(self._policy.done)

    def learn(self, x: Floats, reward: float, **facts: Any) -> None:
        self._policy.learn(x, float(reward), **{name: facts[name] for name in self._offered})

    def interval(self, arms: Floats) -> tuple[Floats, Any]:
        centres, half_widths = self._policy.interval(arms)
        return vector("the centres", centres, len(arms)), half_widths


class _PythonAgent(_PlainPolicy):
    """Goes round the checks of input, which the loop has no need of."""

    def __init__(self, policy: Any) -> None:
        self._policy = policy

    def choose(self, arms: Floats, mask: Bools) -> int:
        choose, dropped = raw_method(class_of(self._policy), "choose")
        masking = {} if "mask" in dropped else {"mask": mask}
        return operator.index(choose(self._policy, arms, **masking))

    def learn(self, x: Floats, reward: float, **facts: Any) -> None:
        learn, dropped = raw_method(class_of(self._policy), "learn")
        kept = {name: fact for name, fact in facts.items() if name not in dropped}
        learn(self._policy, x, float(reward), **kept)
