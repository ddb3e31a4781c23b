"""A width costs O(d²) and a ceiling on it O(d), so arms that cannot win keep their ceiling."""

import math
from typing import Any

from banditlab._compiler.arrays import as_floats, empty, item, part_at
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, merged
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.choice import pick_best
from banditlab._kernels.dice import Dice
from banditlab._kernels.lanes import LANES, larger, padded
from banditlab._kernels.rows import products_and_squares
from banditlab._kernels.searches import largest_available, next_reaching
from banditlab.oracles._fits.fit import ROOM, bar_for, upper_end
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.spectrum import bound_on_variance

_COST_OF_A_TILE = 5.0  # in widths taken one at a time
_MOST_CREDIT, _RETRY = 8.0, 0.05  # in rounds of taking every width
_UNKNOWN = -1


@compiled
class Skipping(LeastSquares):
    """G only grows, so an old bound on G⁻¹'s eigenvalues gives w ≤ ‖x‖²·`largest_variance`.

    Its `credit` is the work that skipping has saved of late. Without any, it takes every width.
    """

    def __init__(self, dim: int, reg: float, *, by_tiles: bool) -> None:
        super().__init__(dim, reg, by_tiles=by_tiles)
        self.largest_variance, self.credit = 1 / reg, 0.0
        self.rounds, self.tighten_at = 0, 8 * dim

    def upper(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> Floats:
        return self.ranked(arms, radius, mask, looks_ahead)[0]

    def pick(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool, dice: Dice) -> int:
        upper, winner = self.ranked(arms, radius, mask, looks_ahead)
        return winner if winner != _UNKNOWN else pick_best(as_floats(upper), mask, dice)

    @merged
    def ranked(
        self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool
    ) -> tuple[Floats, int]:
        """`upper`, and its sole winner if that has shown."""
        self.rounds += 1
        if self.rounds >= self.tighten_at:
            self.tighten()
        if self.credit < 0.0:
            self.credit += _RETRY
            return LeastSquares.upper(self, arms, radius, mask, looks_ahead), _UNKNOWN
        room = padded(len(arms))
        both = empty(2 * room)
        upper, means = part_at(both, 0, len(arms)), part_at(both, room, room)
        products_and_squares(arms, self.estimate, means, upper)
        self.fill_ceilings(upper, means, radius, looks_ahead)
        winner, widths = self.settle(arms, upper, means, radius, mask, looks_ahead)
        saved = 1.0 - widths * LANES / (_COST_OF_A_TILE * room)
        self.credit = min(self.credit + saved, _MOST_CREDIT)
        return both[: len(arms)], winner

    @inlined
    def fill_ceilings(self, squares: Floats, means: Floats, radius: Any, looks_ahead: bool) -> None:
        """In the squares' place. Forward's m/(1 + w) is at most m·(1 − w), or m, or 0."""
        variance = self.largest_variance * ROOM
        for arm in range(len(squares)):
            centre, limit = means[arm], squares[arm] * variance
            if looks_ahead and centre < 0.0:
                centre *= larger(1.0 - limit, 0.0)
            squares[arm] = centre + larger(0.0, item(radius, arm)) * math.sqrt(limit)

    @inlined
    def settle(
        self,
        arms: Floats,
        upper: Floats,
        means: Floats,
        radius: Any,
        mask: Bools,
        looks_ahead: bool,
    ) -> tuple[int, int]:
        """Takes the width of the arm with the highest ceiling, and then of those that may still
        win. Returns the sole winner, and how many widths that was."""
        favourite = next_reaching(upper, mask, 0, largest_available(upper, mask))
        arm, start, widths = favourite, 0, 0
        winner, best, second = _UNKNOWN, -math.inf, -math.inf
        while arm < len(arms):
            if arm != favourite or widths == 0:
                leverage = self.leverage(arms[arm])
                own = upper_end(means[arm], leverage, item(radius, arm), looks_ahead)
                second = larger(second, min(own, best)) if own < math.inf else math.inf
                winner, best = (arm, own) if own > best else (winner, best)
                upper[arm], widths = own, widths + 1
            arm = next_reaching(upper, mask, start, bar_for(best))
            start = arm + 1
        return winner if second < bar_for(best) else _UNKNOWN, widths

    def norms(self, arms: Floats) -> Floats:
        room = padded(len(arms))
        both = empty(2 * room)
        products_and_squares(arms, self.estimate, both[room:], both)
        for arm in range(len(arms)):
            both[arm] = math.sqrt(both[arm])
        return both[: len(arms)]  # type: ignore[no-any-return]

    def loosen(self) -> None:
        self.largest_variance = 1.0 / self.reg

    def restart_with(self, regs: Floats) -> None:
        """The prior's eigenvalue serves until it is worth finding a better bound."""
        LeastSquares.restart_with(self, regs)
        self.largest_variance, self.tighten_at = 1.0 / regs.min(), 8 * self.dim

    def tighten(self) -> None:
        """It costs O(d³), so it is done ever more seldom."""
        found = bound_on_variance(self.factor, self.variances, self.dim)
        self.largest_variance = min(self.largest_variance, found)
        self.tighten_at = self.rounds * 5 // 4 + 4 * self.dim
