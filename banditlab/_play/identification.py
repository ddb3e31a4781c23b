"""Best-arm identification: a policy may `recommend` an arm, and say that it is `done`."""

import functools
import inspect
from typing import Any

import numpy as np

from banditlab._core.formulas import TIE
from banditlab._core.remarks import warn
from banditlab._core.validate import number, vector
from banditlab._play.moment import Moment
from banditlab.agents._agent import Agent
from banditlab.oracles._starting import has


def recommends(policy: Any) -> bool:
    """A policy may have a method of that name for its own use, with other arguments."""
    method = getattr(policy.__class__, "recommend", None)
    return inspect.isfunction(method) and _takes_one(method)


@functools.lru_cache(maxsize=256)
def _takes_one(method: Any) -> bool:
    try:
        inspect.signature(method).bind("self", "arms")
    except TypeError:
        return False
    return True


def can_stop(policy: Any) -> bool:
    if inspect.isfunction(getattr(type(policy), "done", None)):
        _object_to(
            policy, "done must be True or False, as an attribute or a property, not a method"
        )
        return False
    return has(policy, "done")


def _object_to(policy: Any, fault: str) -> None:
    """A plain plug-in may mean something else by these names, and must keep working."""
    if isinstance(policy, Agent):
        raise ValueError(fault)
    warn(f"{type(policy).__name__} takes no part in best-arm identification: {fault}")


def recommendation(policy: Any, moment: Moment) -> tuple[int | None, float]:
    """The recommended arm's index, if it has one, and its gap: NaN if the means are unknown."""
    arms, means = moment.copy_arms(), moment.means
    choice = policy.recommend(arms)
    if moment.is_ball:
        x = vector("the recommended vector", choice, len(arms))
        if x @ x > 1 + 2e-9:
            raise ValueError("on the ball, recommend must return a vector of norm at most 1")
        return None, np.nan if means is None else float(np.linalg.norm(means) - x @ means)
    if not (isinstance(choice, int | np.integer) and 0 <= choice < len(arms)):
        raise ValueError(f"recommend must return the index of one of the arms, not {choice!r:.40}")
    return int(choice), np.nan if means is None else float(means.max() - means[choice])


def verdict(policy: Any, moment: Moment) -> dict[str, Any]:
    """It is right if its gap is within the `tolerance` that the policy states, or else 0."""
    try:
        arm, gap = recommendation(policy, moment)
    except ValueError as error:
        _object_to(policy, str(error))
        return {}
    facts: dict[str, Any] = {} if arm is None else {"recommended": arm}
    if moment.means is not None:
        tolerance = number("tolerance", getattr(policy, "tolerance", 0.0), at_least=0)
        facts["correct"] = bool(gap <= tolerance + TIE * np.abs(moment.means).max())
    return facts
