"""Best-arm identification: a policy may `recommend` an arm, and say that it is `done`."""

import inspect
from typing import Any

import numpy as np

from banditlab._core.formulas import TIE
from banditlab._core.validate import number, vector
from banditlab._play.moment import Moment
from banditlab.oracles._starting import has


def recommends(policy: Any) -> bool:
    return inspect.isfunction(getattr(policy.__class__, "recommend", None))


def can_stop(policy: Any) -> bool:
    if inspect.isfunction(getattr(type(policy), "done", None)):
        raise ValueError("done must be True or False, as an attribute or a property, not a method")
    return has(policy, "done")


def recommendation(policy: Any, moment: Moment) -> tuple[int | None, float]:
    """The recommended arm's index, if it has one, and its gap: NaN if the means are unknown."""
    arms, means = moment.copy_arms(), moment.ranking_means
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
    arm, gap = recommendation(policy, moment)
    facts: dict[str, Any] = {} if arm is None else {"recommended": arm}
    if (means := moment.ranking_means) is not None:
        tolerance = number("tolerance", getattr(policy, "tolerance", 0.0), at_least=0)
        facts["correct"] = bool(gap <= tolerance + TIE * np.abs(means).max())
    return facts
