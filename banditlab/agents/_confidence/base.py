"""What a confidence set states of itself, and the shape that several of them share."""

from typing import Any, ClassVar

from banditlab._compiler.arrays import as_floats
from banditlab._compiler.faces import never_compiled
from banditlab._core.problem import Problem
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.choice import pick_best
from banditlab._kernels.dice import Dice


class ConfidenceSet:
    """Made from (model, problem, δ). It has `interval(arms)`, `upper(arms, mask)` and `learn`.

    `upper` need only rank the arms. The class methods are asked of an oracle, not a model.
    """

    name: ClassVar[str]  # OFUL's `radius`
    refusal: ClassVar[str]  # for an {oracle} that it does not suit
    needed_facts: ClassVar[tuple[str, ...]] = ("noise_std", "theta_norm")
    needed_methods: ClassVar[tuple[str, ...]] = ()
    largest_delta: ClassVar[float] = 1.0
    keeps_a_ridge: ClassVar[bool] = False  # of its own, whose `reg` is a fourth argument
    takes_a_new_model: ClassVar[bool] = False  # only if it keeps no history of its own

    @classmethod
    def suits(cls, oracle: Any) -> bool:
        return True

    @classmethod
    def plays_ball(cls, oracle: Any) -> bool:
        """Whether `ellipsoid()` gives a centre, G and radius that are the whole set."""
        return False

    @classmethod
    def promised_coverage(cls, delta: float) -> float | None:
        return 1 - delta

    @classmethod
    def keeps_promise(cls, oracle: Any, theta_norm: float) -> bool:
        return True

    def pick(self, arms: Floats, mask: Bools, dice: Dice) -> Any:
        """The available arm with the highest upper end."""
        return pick_best(as_floats(self.upper(arms, mask)), mask, dice)  # type: ignore[attr-defined]

    @never_compiled
    def bound(self, rounds: Any, problem: Problem) -> tuple[str, Floats] | None:
        """On the pseudo-regret of playing its highest upper end."""
        return None


class AroundRidge(ConfidenceSet):
    """The forecast of `ridge` ± `radius()`·width, with one radius for all arms."""

    ridge: Any
    radius: Any

    def interval(self, arms: Floats) -> Any:
        return self.ridge.interval(arms, self.radius())

    def upper(self, arms: Floats, mask: Bools) -> Any:
        return self.ridge._upper(arms, self.radius(), mask)

    def ellipsoid(self) -> tuple[Floats, Floats, float]:
        return self.ridge.coef, self.ridge.gram, self.radius()
