"""From scores or probabilities to an arm."""

import math

import numpy as np

from banditlab._compiler.arrays import empty
from banditlab._compiler.errors import BadAnswer
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.formulas import TIE
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.dice import Dice, uniform
from banditlab._kernels.searches import largest_available, next_reaching

_SCORERS = "contenders scores interval choose predict width sample"
_RESCALE = "rescale the arms and rewards, or raise reg"
_NOT_A_CHANCE = "probabilities must not be negative, and must be 0 for a masked arm"


@inlined
def tie_floor(best: float) -> float:
    """The least score that ties with the best."""
    return best - TIE * abs(best)


@inlined
def _best_and_ties(scores: Floats, mask: Bools) -> tuple[float, int, int]:
    """The floor of a tie, how many available arms reach it, and the last of those."""
    if scores.ndim != 1 or scores.size != mask.size:
        raise BadAnswer("there must be one score for each arm", _SCORERS)
    best = largest_available(scores, mask)
    floor, tied, last = tie_floor(best), 0, 0
    arm = next_reaching(scores, mask, 0, floor)
    while arm < len(scores):
        if not scores[arm] < math.inf:
            raise BadAnswer("an arm's score is not finite", _SCORERS, _RESCALE)
        tied, last, arm = tied + 1, arm, next_reaching(scores, mask, arm + 1, floor)
    if not tied:
        raise ValueError("mask is empty; at least one arm must be available")
    if best == -math.inf:
        raise BadAnswer("every arm that is left has a score of -inf", _SCORERS)
    return floor, tied, last


@kernel
def pick_best(scores: Floats, mask: Bools, dice: Dice) -> int:
    """The available arm with the highest score. The turn's first number settles a tie."""
    floor, tied, last = _best_and_ties(scores, mask)
    if tied > 1:
        rank = int(uniform(dice, 0) * tied)
        for arm in range(last):
            rank -= mask[arm] & (scores[arm] >= floor)
            if rank < 0:
                return arm
    return last


@kernel
def pick_any(mask: Bools, dice: Dice) -> int:
    rank = int(uniform(dice, 0) * count_of(mask))
    for arm in range(len(mask)):
        rank -= mask[arm]
        if rank < 0:
            return arm
    raise ValueError("mask is empty; at least one arm must be available")


@kernel
def count_of(mask: Bools) -> int:
    count = 0
    for arm in range(len(mask)):
        count += mask[arm]
    return count


@kernel
def pick_by_chance(chances: Floats, unit: float, otherwise: int) -> int:
    """The arm at which the chances add up to more than a uniform number."""
    for arm in range(len(chances)):
        unit -= chances[arm]
        if unit < 0.0:
            return arm
    return otherwise


@kernel
def likeliest(chances: Floats, mask: Bools) -> int:
    """Refuses what is not a distribution over the available arms."""
    if chances.ndim != 1 or chances.size != mask.size:
        raise BadAnswer("there must be one probability for each arm", "probabilities")
    mass, leader = 0.0, 0
    for arm in range(len(chances)):
        if chances[arm] < -1e-12 or (chances[arm] > 0.0 and not mask[arm]):
            raise BadAnswer(_NOT_A_CHANCE, "probabilities")
        mass += chances[arm]
        leader = arm if chances[arm] > chances[leader] else leader
    if not abs(mass - 1.0) < 1e-6:
        raise BadAnswer("probabilities must be finite, and add up to 1", "probabilities")
    return leader


def shares_of_best(scores: Floats, mask: Bools) -> Floats:
    """Equal chances for the arms that `pick_best` chooses among."""
    floor, shares = _best_and_ties(scores, mask)[0], empty(len(scores))
    for arm in range(len(scores)):
        shares[arm] = mask[arm] and scores[arm] >= floor
    return shares / shares.sum()  # type: ignore[no-any-return]


def every_arm(count: int) -> Bools:
    return np.ones(count, dtype=np.bool_)
