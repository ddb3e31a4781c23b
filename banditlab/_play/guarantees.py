"""What an agent claims for a run. It is not asked where the run breaks the usual assumptions."""

from typing import Any

import numpy as np

from banditlab._core.records import Rules
from banditlab._core.validate import Floats, Ints
from banditlab._play.source import Arena
from banditlab.oracles._starting import defined


def promised_coverage(arena: Arena, agent: Any) -> float | None:
    """An agent told a wrong σ or S still makes its promise: that is what an audit catches."""
    if not _is_modelled(arena, agent) or (
        hasattr(agent, "_keeps_promise_on") and not agent._keeps_promise_on(arena.problem)
    ):
        return None
    return getattr(agent, "promised_coverage", None)


def stated_bound(
    arena: Arena, policy: Any, rules: Rules, rounds: Ints
) -> tuple[str, Floats] | None:
    """The policy's own bound on its pseudo-regret, with a name for it."""
    bound = defined(policy, "bound")
    if not callable(bound) or not _is_modelled(arena, policy) or rules.delay or rules.batch > 1:
        return None
    found = bound(rounds.copy(), getattr(arena.env, "problem", arena.problem))
    if found is None:
        return None
    name, curve = found if isinstance(found, tuple) else (f"{type(policy).__name__} bound", found)
    if np.shape(curve) not in ((), rounds.shape):
        raise ValueError(f"bound must give a number for each of the rounds, not {np.shape(curve)}")
    return str(name), np.full(rounds.shape, curve, dtype=np.float64)


def _is_modelled(arena: Arena, learner: Any) -> bool:
    """A claim is about linear means, unless its maker has another `assumed_link`."""
    link = getattr(getattr(arena.env, "problem", None), "link", "identity")
    return arena.well_specified and getattr(learner, "assumed_link", "identity") == link
