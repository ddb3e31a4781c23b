"""The base class of agents, a user's and ours alike."""

import functools
import inspect
from typing import Any, Self

import numpy as np

from banditlab._compiler.arrays import as_flags, as_floats
from banditlab._compiler.classes import start_on_a_copy
from banditlab._compiler.copies import faithful_copy, sparing_global_generators
from banditlab._compiler.faces import Policy as Policy
from banditlab._compiler.faces import never_compiled
from banditlab._compiler.instances import class_of
from banditlab._core.problem import Problem
from banditlab._core.seeding import make_rng
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.dice import Dice, uniform
from banditlab.agents._ball import best_in_ball, direction_of
from banditlab.agents._choice import likeliest, pick_best, pick_by_chance, shares_of_best

_RULE = ("scores", "contenders", "interval", "probabilities", "choose", "learn")


class Agent:
    """Write `start`, `learn(x, reward)` and one of these; the rest is supplied.

    - `scores(arms)`: the available arm with the highest is played, and ties fall by lot.
    - `probabilities(arms, mask)`: the arm is drawn from them.
    - `choose(arms, mask)`: the index of the arm.

    To play `Ball`, write `choose_in_ball()`, which returns the vector. To identify the best arm,
    add `recommend(arms)`, and set `done` when the run may stop.

    `start(problem, seed)` sets the attributes and returns `self`. It works on a copy, so one agent
    serves any number of runs. Add `@compiled` for speed. docs/plugins.md has the details.

    Example:
        >>> import banditlab as bl
        >>> class Pessimist(bl.Agent):
        ...     def start(self, problem, seed=0):
        ...         self.model = bl.Ridge().start(problem, seed)
        ...         return self
        ...     def scores(self, arms):
        ...         return self.model.predict(arms) - self.model.width(arms)
        ...     def learn(self, x, reward):
        ...         self.model.learn(x, reward)
        >>> Pessimist().start(bl.Problem(2)).probabilities([[1, 0], [0, 1], [2, 2]])
        array([0.5, 0.5, 0. ])
    """

    def __init_subclass__(cls) -> None:
        """What a subclass writes outdates whatever its bases derived from their own version."""
        if issubclass(cls, Policy):  # the class of a started one
            return
        own = {name for base in cls.__mro__[:1] + _mixins(cls) for name in vars(base)}
        supplied: dict[str, Any] = {}
        if own & {"scores", "interval"}:
            supplied["contenders"] = Agent.contenders
        if "probabilities" in own:
            supplied["choose"] = _draw
        if "choose" in own or ("scores" in own and _draws_its_own_scores(cls)):
            supplied["probabilities"] = _one_choice
        if own.intersection(_RULE):
            supplied["bound"] = Agent.bound
        for name in supplied.keys() - own:
            setattr(cls, name, supplied[name])
        start_on_a_copy(cls)

    def start(self, problem: Problem, seed: int = 0) -> Self:
        """A policy that has learnt nothing yet."""
        return self

    def contenders(self, arms: Floats, mask: Bools) -> Any:
        """The scores, which need be exact only for arms that may win. See Ridge's `upper`."""
        return self.scores(arms)  # type: ignore[attr-defined]

    def choose(self, arms: Floats, mask: Bools) -> int:
        arm = pick_best(as_floats(self.contenders(arms, mask)), mask, Dice(self._key, self._turn))
        self._turn += 1
        return arm

    def probabilities(self, arms: Floats, mask: Bools) -> Floats:
        return shares_of_best(as_floats(self.contenders(arms, mask)), mask)

    def pick(self, scores: Floats, mask: Bools) -> int:
        """For a `choose` of your own: the available arm with the highest score, ties by lot."""
        return pick_best(as_floats(scores), as_flags(mask), self._next_dice())

    def pick_in_ball(self, theta: Floats, gram: Any = None, radius: float = 0.0) -> Floats:
        """For `choose_in_ball`: the x with the highest θ·x + radius·√(xᵀG⁻¹x), ties by lot."""
        if gram is None:
            return direction_of(as_floats(theta), self._next_dice())
        return best_in_ball(as_floats(theta), as_floats(gram), float(radius), self._next_dice())

    def bound(self, rounds: Any, problem: Problem) -> Any:
        """A bound on the pseudo-regret after so many rounds, or (its name, the bound), or None.

        It is asked of the policy after a run that was well specified and had no late rewards.
        `problem` is the true one, whatever the agent was told.
        """
        return None

    def _cannot_serve(self) -> set[str]:
        """The class's methods that this policy does without."""
        cls: Any = class_of(self)
        is_true = _has_own_rule_for_the_ball(cls) and self._plays_ball()
        return set() if is_true else {"choose_in_ball"}

    def _plays_ball(self) -> bool:
        """Whether `choose_in_ball` is the rule's exact choice, with these arguments."""
        return True

    def _has_a_rule_for_arms(self) -> bool:
        cls = class_of(self)
        is_supplied = cls.choose is Agent.choose and cls.contenders is Agent.contenders
        return not is_supplied or hasattr(cls, "scores")

    def _seed(self, seed: int) -> None:
        """The first step of every `start`."""
        if not (self._has_a_rule_for_arms() or hasattr(self, "choose_in_ball")):
            raise ValueError(
                f"{type(self).__name__} needs one of the methods scores, probabilities or choose"
            )
        self._key, self._turn = Dice.from_rng(make_rng(seed, "agent"))

    def _next_dice(self) -> Dice:
        """A choice's random numbers. Number 0 settles ties."""
        self._turn += 1
        return Dice(self._key, self._turn - 1)


def _draws_its_own_scores(cls: Any) -> bool:
    """Whether it chooses by its scores, yet finds its probabilities without them, like Thompson."""
    choose, chances = (
        set(inspect.unwrap(f).__code__.co_names) for f in (cls.choose, cls.probabilities)
    )
    ranking = {"scores", "contenders"}
    return bool(choose & ranking and not chances & ranking)


def _mixins(cls: type) -> tuple[type, ...]:
    """The bases that come before the first that is an agent."""
    count = next(at for at, base in enumerate(cls.__mro__[1:], 1) if issubclass(base, Agent))
    return cls.__mro__[1:count]


@functools.lru_cache(maxsize=256)
def _has_own_rule_for_the_ball(cls: type) -> bool:
    """Not if a subclass has changed how it chooses among arms, and left that as it was."""
    for base in cls.__mro__:
        if "choose_in_ball" in vars(base) or vars(base).keys() & set(_RULE) - {"learn"}:
            return "choose_in_ball" in vars(base)
    return False


def _draw(self: Any, arms: Floats, mask: Bools) -> int:
    chances = as_floats(self.probabilities(arms, mask))
    return pick_by_chance(chances, uniform(self._next_dice(), 1), likeliest(chances, mask))


@never_compiled
def _one_choice(self: Any, arms: Floats, mask: Bools) -> Floats:
    """All on the arm that a copy chooses: an unbiased estimate, from one draw."""
    chances = np.zeros(len(arms))
    with sparing_global_generators():
        chances[faithful_copy(self).choose(arms, mask)] = 1.0
    return chances
