"""Optimism with a fixed radius."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from banditlab._compiler.classes import compiled
from banditlab._core.problem import Problem
from banditlab._core.validate import Bools, Floats, number
from banditlab._kernels.dice import Dice
from banditlab.agents._noise import Stated, noise_source
from banditlab.agents._oracle_agent import OracleAgent
from banditlab.agents._prior import check_given_prior, with_wide_prior
from banditlab.oracles._intervals import with_intervals
from banditlab.oracles._queries import has_ridge_form


@compiled
@dataclass(frozen=True, repr=False)
class LinUCB(OracleAgent):
    """Plays the arm with the highest prediction + α·width (Li et al. 2010). It has no guarantee.

    Args:
        oracle: One with a `width`, such as Ridge. On Logistic, α·width is added to the logit.
        alpha: α. By default 2σ, with the model's own `noise_std` if it has one, and 1 on Logistic.
            With no σ above 0, it is the largest reward so far, in size.
    """

    _: KW_ONLY
    alpha: Any = None

    _adjustable = ("model", "alpha")

    def __post_init__(self) -> None:
        if self.alpha is not None:
            number("alpha", self.alpha, at_least=0)
        super().__post_init__()

    def start(self, problem: Problem, seed: int = 0) -> Self:
        # α follows σ for as long as it is the value last given to it here, which NaN never is.
        given = self.alpha
        self.alpha = 1.0 if given is None else float(given)  # type: ignore[misc]
        self._followed = self.alpha if given is None else math.nan
        if given is None:
            check_given_prior(self.oracle, self._believed(problem), 1.0, "give alpha")
        return super().start(problem, seed)

    def _believed(self, problem: Problem) -> Problem:
        return with_wide_prior(self.oracle, super()._believed(problem))

    def interval(self, arms: Floats) -> Any:
        return self._intervals.interval(arms, self._radius())

    def scores(self, arms: Floats) -> Any:
        centres, half_widths = self.interval(arms)
        return centres + half_widths

    def contenders(self, arms: Floats, mask: Bools) -> Any:
        return self._intervals._upper(arms, self._radius(), mask)

    def _pick_contender(self, arms: Floats, mask: Bools, dice: Dice) -> Any:
        return self._intervals._pick_upper(arms, self._radius(), mask, dice)

    def choose_in_ball(self) -> Floats:
        return self.pick_in_ball(self.model.coef, self.model.gram, self._radius())

    def learn(self, x: Floats, reward: float, arm: int | None = None) -> None:
        self.model.learn(x, reward)
        if self.alpha == self._followed:
            self._noise.hear(reward)
            self._follow()

    def _follow(self) -> None:
        self.alpha = self._followed = self._radius()  # type: ignore[misc]

    def _radius(self) -> float:
        return float(2.0 * self._noise.level() if self.alpha == self._followed else self.alpha)

    def _build_on_model(self) -> None:
        is_in_logits = self.assumed_link == "logistic"
        self._noise = Stated(0.5) if is_in_logits else noise_source(self.model, self._problem)
        if self.alpha == self._followed:
            self._follow()
        self._intervals = with_intervals(self.model, self.alpha, self._offset)

    def _needs(self) -> tuple[str, ...]:
        return ("width",)

    def _plays_ball(self) -> bool:
        return has_ridge_form(self.oracle)
