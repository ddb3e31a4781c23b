"""What every fit answers, and the plain way to answer for many arms."""

import math
from typing import Any

from banditlab._compiler.arrays import address, as_floats, empty, item
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.formulas import TIE
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.choice import pick_best
from banditlab._kernels.dice import Dice
from banditlab._kernels.lanes import dot, prefetch
from banditlab._kernels.rows import READ_AHEAD
from banditlab.oracles._fits.vectors import relative_to

ROOM = 1 + 1e-6  # that a ceiling leaves for rounding


class Fit:
    """θ̂ = G⁻¹b. For an x, the mean is m = x·θ̂ and the leverage is w = xᵀG⁻¹x.

    A fit has `mean(x)`, `leverage(x)`, `coef()`, `solve(v)`, `times_gram(v)`, `log_det` and
    `residual`, the least penalised loss. `absorb(x, y, weight)` learns, and returns m from before.
    `deviation(z)` turns standard normal numbers into a draw from N(0, G⁻¹).

    `reset()` forgets everything. A negative weight takes an example back, and `loosen()` must then
    follow. `evidence()` gives rows of x, y and weight that teach another fit all it has seen.
    """

    mean: Any
    leverage: Any

    # Its large arrays, and the only ways in to code that writes them. Replay need not save them.
    _written_only_by = (
        ("arms", "basis", "columns", "factor", "factors", "slopes"),
        ("absorb", "reset", "restart", "restart_with"),
    )

    def loosen(self) -> None:
        """Drop whatever rests on G only growing."""

    def means(self, arms: Floats) -> Floats:
        means = empty(len(arms))
        for arm in range(len(arms)):
            prefetch(arms[arm], READ_AHEAD)
            means[arm] = self.mean(arms[arm])
        return means  # type: ignore[no-any-return]

    def leverages(self, arms: Floats) -> Floats:
        leverages = empty(len(arms))
        for arm in range(len(arms)):
            leverages[arm] = self.leverage(arms[arm])
        return leverages  # type: ignore[no-any-return]

    def moments(self, arms: Floats) -> tuple[Floats, Floats]:
        return self.means(arms), self.leverages(arms)

    def noise_shares(self, arms: Floats) -> Floats:
        """Bounds on the variance of each m, in units of σ²."""
        return self.leverages(arms)

    def norms(self, arms: Floats) -> Floats:
        norms = empty(len(arms))
        for arm in range(len(arms)):
            norms[arm] = math.sqrt(dot(arms[arm], arms[arm]))
        return norms  # type: ignore[no-any-return]

    def products(self, arms: Floats, theta: Floats) -> Floats:
        return products(arms, theta)

    def upper(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> Floats:
        upper = self.means(arms)
        add_widths(upper, self.leverages(arms), radius, looks_ahead)
        return upper

    def pick(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool, dice: Dice) -> int:
        """The available arm with the highest upper end."""
        return pick_best(as_floats(self.upper(arms, radius, mask, looks_ahead)), mask, dice)

    def moments_against(self, arms: Floats, arm: int) -> tuple[Floats, Floats]:
        """m and w of each arm less this one."""
        differences = relative_to(arms, arm)
        return self.means(differences), self.leverages(differences)

    def upper_against(self, arms: Floats, arm: int, radius: float, mask: Bools) -> Floats:
        """`upper` of each arm less this one."""
        return self.upper(relative_to(arms, arm), radius, mask, False)

    def are_orthogonal(self, arms: Floats) -> bool:
        """Whether that is known without looking at them."""
        return False


def products(arms: Floats, theta: Floats) -> Floats:
    values = empty(len(arms))
    for arm in range(len(arms)):
        prefetch(arms[arm], READ_AHEAD)
        values[arm] = dot(arms[arm], theta)
    return values  # type: ignore[no-any-return]


def first(values: Floats, count: int) -> Floats:
    """A copy of the start of a padded row."""
    kept = empty(count)
    for at in range(count):
        kept[at] = values[at]
    return kept  # type: ignore[no-any-return]


@inlined
def is_same(arms: Floats, known: Floats) -> bool:
    return bool(address(arms) == address(known) and len(arms) == len(known))


@inlined
def squared_width_ahead(leverage: float) -> float:
    """w/(1 + w): the leverage of x once G holds xxᵀ. It is 1 for a direction never seen."""
    return 1.0 if leverage == math.inf else leverage / (1.0 + leverage)


@inlined
def upper_end(mean: float, leverage: float, radius: float, looks_ahead: bool) -> float:
    if looks_ahead:
        return mean / (1.0 + leverage) + radius * math.sqrt(squared_width_ahead(leverage))
    return mean + radius * math.sqrt(leverage)


@inlined
def bar_for(best: float) -> float:
    """Nothing below this ties with the best, however it is rounded."""
    return best - 2 * TIE * abs(best)


@kernel
def add_widths(means: Floats, leverages: Floats, radius: Any, looks_ahead: bool) -> None:
    """Turn the means into upper ends. There are two loops so that Ridge's has no division."""
    if looks_ahead:
        for arm in range(len(means)):
            means[arm] = upper_end(means[arm], leverages[arm], item(radius, arm), True)
    else:
        for arm in range(len(means)):
            means[arm] = upper_end(means[arm], leverages[arm], item(radius, arm), False)
