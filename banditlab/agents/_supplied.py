"""The methods that a policy is given, from those that its class writes.

A subclass's rule outdates whatever its bases worked out from their own. `LinUCB.contenders` is a
shortcut to LinUCB's scores, so it must not answer for a subclass that has other `scores`.
"""

from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats
from banditlab._compiler.copies import faithful_copy, sparing_global_generators
from banditlab._compiler.faces import never_compiled
from banditlab._compiler.jit import outsider
from banditlab._compiler.routines import is_ours
from banditlab._core.validate import Bools, Floats, Ints
from banditlab._kernels.choice import likeliest, pick_best, pick_by_chance
from banditlab._kernels.dice import Dice, uniform

RULE = ("scores", "contenders", "interval", "probabilities", "choose")


def is_outdated(cls: type, name: str, *, by: tuple[str, ...]) -> bool:
    """Whether a class that is nearer to this one than the writer of `name` writes one of those."""
    writers = (vars(base) for base in cls.__mro__ if vars(base).keys() & {name, *by})
    return name not in next(writers, {name: None})


def supplied_methods(cls: Any, has_picks: bool) -> dict[str, Any]:
    supplied: dict[str, Any] = {}
    if is_outdated(cls, "contenders", by=("scores", "interval")):
        supplied["contenders"] = _all_scores
    if is_outdated(cls, "_pick_contender", by=("scores", "interval", "contenders")):
        supplied["_pick_contender"] = pick_contender
    if is_outdated(cls, "choose", by=("probabilities",)):
        supplied["choose"] = _draw
    ranking = ("scores", "contenders") if cls._draws_its_scores else ()
    if is_outdated(cls, "probabilities", by=("choose", *ranking)):
        supplied["probabilities"] = one_choice
    if is_outdated(cls, "bound", by=(*RULE, "learn")):
        supplied["bound"] = _no_bound
    if has_picks and is_ours(choose := supplied.get("choose", cls.choose)):
        ranks = hasattr(cls, "scores") and cls._ranks_its_arms
        plays_best = ranks and hasattr(choose, "plays_the_best")
        supplied |= {"_choose_one": choose, "choose": _best_few if plays_best else _one_by_one}
    return supplied


def plays_the_best(choose: Any) -> Any:
    """Marks a `choose` that plays the highest of `scores`. Its slate is then the highest few."""
    choose.plays_the_best = True
    return choose


@outsider
def pick_contender(self: Any, arms: Floats, mask: Bools, dice: Dice) -> Any:
    """A built-in agent may know the best without a number for each arm."""
    return pick_best(as_floats(self.contenders(arms, mask)), mask, dice)


@outsider
def _all_scores(self: Any, arms: Floats, mask: Bools) -> Any:
    return self.scores(arms)


@outsider
def _draw(self: Any, arms: Floats, mask: Bools) -> int:
    chances = as_floats(self.probabilities(arms, mask))
    return pick_by_chance(chances, uniform(self._next_dice(), 1), likeliest(chances, mask))


@never_compiled
def one_choice(self: Any, arms: Floats, mask: Bools) -> Floats:
    """All on the arm that a copy chooses: an unbiased estimate, from one draw."""
    chances = np.zeros(len(arms))
    with sparing_global_generators():
        chances[faithful_copy(self).choose(arms, mask)] = 1.0
    return chances


def _no_bound(self: Any, rounds: Any, problem: Any) -> None:
    return None


@outsider
def _best_few(self: Any, arms: Floats, mask: Bools) -> Any:
    return self.pick_slate(self.scores(arms), mask)


def _one_by_one(self: Any, arms: Floats, mask: Bools) -> Ints:
    """Each pick is the agent's choice among the arms that are left."""
    slate, left = np.empty(self._picks, np.int64), mask.copy()
    for place in range(self._picks):
        slate[place] = self._choose_one(arms, left)
        left[slate[place]] = False
    return slate
