"""Online logistic regression."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

from banditlab._compiler.arrays import as_floats
from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem, layout_of
from banditlab._core.scales import matched_reg, reward_unit
from banditlab._core.validate import Bools, Floats, flag
from banditlab._kernels.choice import pick_best
from banditlab._kernels.dice import Dice
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits import new_fit
from banditlab.oracles._fits.fit import add_widths
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.logistic import Exact, OnePass, as_probabilities, probability_of
from banditlab.oracles._fits.vectors import add_share
from banditlab.oracles._gaussian import GaussianBelief
from banditlab.oracles._oracle import (
    Oracle,
    check_reg,
    check_upper,
    checked,
    learn_each,
    raised,
    scaled_widths,
)


@compiled
@dataclass(frozen=True, repr=False)
class Logistic(GaussianBelief, Oracle):
    """Logistic regression on rewards in [0, 1]: predicts the probability μ = 1/(1 + exp(−x·θ̂)).

    Its G is the loss's Hessian, λI + Σμ′xxᵀ. So `width` is the uncertainty of the logit x·θ̂, and
    `sample` draws from Laplace's approximation N(θ̂, G⁻¹).

    Args:
        reg: λ, above 0. "auto" is d/S² if the problem's link is logistic. On a table or a log,
            whose S says nothing of logits, it is 1, or more for rare clicks, and forecasts start
            at the problem's `base_rate`.
        exact: Minimise the penalised loss anew after each reward, in O(nd²) for n distinct arms
            played. By default it makes one pass, in O(d²) a round.

    Example:
        >>> import banditlab as bl
        >>> model = Logistic(reg=1).start(bl.Problem(dim=2))
        >>> model.learn([1, 0], 1)
        >>> round(model.predict([1, 0]), 3)
        0.599
    """

    reg: Any = "auto"
    _: KW_ONLY
    exact: bool = False

    assumed_link: ClassVar[str] = "logistic"
    _learns_batches: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_reg(self.reg, above=0)
        flag("exact", self.exact)

    def start(self, problem: Problem, seed: int = 0) -> Self:
        """A model that has learnt nothing yet."""
        reg, self._base = _auto_prior(problem) if self.reg == "auto" else (float(self.reg), 0.0)
        object.__setattr__(self, "reg", reg)
        self.dim, self.noise_std = problem.dim, 1.0  # G holds the rewards' variance already
        if self.exact:
            self._fit = LeastSquares(self.dim, reg)
            self._learner: Any = Exact(self._fit, self.dim, reg, self._base)
        else:
            self._fit = new_fit(self.dim, reg, 1.0, None, layout_of(problem))
            self._learner = OnePass(self._fit, self._base)
        return self

    def predict(self, x: Any) -> Any:
        """The probability of a reward."""
        if x.ndim == 1:
            return probability_of(self._base + self._fit.mean(checked(x, self.dim)))
        values = self._logits(x)
        for arm in range(len(values)):
            values[arm] = probability_of(values[arm])
        return values

    def learn(self, x: Any, y: Any, weight: Any = 1.0) -> None:
        """Add weight times the log-loss of one x, or of each row."""
        if x.ndim > 1:
            for reward in y:
                _check_reward(float(reward))
        learn_each(self, x, y, weight)
        self._learner.settle()

    def _learn_one(self, x: Floats, y: float, weight: float) -> None:
        _check_reward(y)
        if not math.sqrt(weight * dot(x, x)) < math.inf:
            raise ValueError("learn needs finite numbers, and a weight of at least 0")
        if weight > 0.0:
            self._learner.add(x, y, weight)

    def interval(self, arms: Floats, radius: Any) -> tuple[Floats, Floats]:
        """Centres and half-widths, as probabilities, of the logits x·θ̂ ± radius·width."""
        half_widths = scaled_widths(self, arms, radius)
        lower = self._logits(as_floats(arms))
        upper = lower + half_widths
        add_share(lower, -1.0, half_widths)
        return as_probabilities(lower, upper)

    def upper(self, arms: Floats, radius: Any, mask: Bools) -> Any:
        """x·θ̂ + radius·width. Logits rank even the arms whose probabilities all round to 1."""
        check_upper(arms, radius, mask)
        logits = self._logits(arms)
        add_widths(logits, self._fit.leverages(checked(arms, self.dim)), radius, False)
        return logits

    _upper = upper

    def _pick_upper(self, arms: Floats, radius: Any, mask: Bools, dice: Dice) -> Any:
        return pick_best(as_floats(self.upper(arms, radius, mask)), mask, dice)

    def _logits(self, arms: Floats) -> Any:
        return raised(self._fit.means(checked(arms, self.dim)), self._base)

    @property
    def coef(self) -> Any:
        """The estimate of θ."""
        return self._fit.coef()

    def _cannot_serve(self) -> set[str]:
        """Its `interval` goes round `predict` too."""
        return super()._cannot_serve() | (set() if self._is_as_built() else {"interval"})


def _auto_prior(problem: Problem) -> tuple[float, float]:
    """λ, and the logit at θ = 0."""
    if problem.link == "logistic":
        return matched_reg(problem, 1.0, problem.dim), 0.0
    reg = matched_reg(problem, reward_unit(problem), 1.0)
    rate = problem.base_rate or problem.reward_offset
    if not 0.0 < rate < 1.0:
        return reg, 0.0
    # With less than a click to a round's arms, the few that there are would be overfitted.
    return reg / min(1.0, rate * (problem.n_arms or math.inf)), math.log(rate / (1 - rate))


def _check_reward(y: float) -> None:
    if not 0.0 <= y <= 1.0:
        raise ValueError("Logistic needs rewards in [0, 1], as Linear(link='logistic') pays")
