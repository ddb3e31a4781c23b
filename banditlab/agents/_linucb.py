"""Optimism with a fixed radius."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from banditlab._compiler.classes import compiled
from banditlab._core.validate import Bools, Floats, number
from banditlab.agents._oracle_agent import OracleAgent
from banditlab.oracles._intervals import with_intervals
from banditlab.oracles._ridge import is_ridge


@compiled
@dataclass(frozen=True, repr=False)
class LinUCB(OracleAgent):
    """Plays the arm with the highest prediction + α·width (Li et al. 2010). It has no guarantee.

    Args:
        oracle: One with a `width`, such as Ridge. On Logistic, α·width is added to the logit.
        alpha: α.
    """

    _: KW_ONLY
    alpha: float = 1.0

    _adjustable = ("model", "alpha")

    def __post_init__(self) -> None:
        number("alpha", self.alpha, at_least=0)
        super().__post_init__()

    def interval(self, arms: Floats) -> Any:
        return self._intervals.interval(arms, self.alpha)

    def scores(self, arms: Floats) -> Any:
        centres, half_widths = self.interval(arms)
        return centres + half_widths

    def contenders(self, arms: Floats, mask: Bools) -> Any:
        return self._intervals.upper(arms, self.alpha, mask)

    def choose_in_ball(self) -> Floats:
        return self.pick_in_ball(self.model.coef, self.model.gram, self.alpha)

    def _build_on_model(self) -> None:
        self._intervals = with_intervals(self.model, self.alpha)

    def _needs(self) -> tuple[str, ...]:
        return ("width",)

    def _plays_ball(self) -> bool:
        return is_ridge(self.oracle)
