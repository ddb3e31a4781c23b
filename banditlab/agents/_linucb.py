"""Optimism with a fixed radius."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.classes import compiled
from banditlab._core.validate import Bools, Floats, number
from banditlab.agents._confidence.logistic import as_probabilities
from banditlab.agents._oracle_agent import OracleAgent
from banditlab.oracles._fits.vectors import add_share
from banditlab.oracles._logistic import Logistic
from banditlab.oracles._oracle import Oracle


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

    def _build_on_model(self) -> None:
        in_logits = isinstance(self.model, Logistic) and self.model._is_as_built()
        self._band = (_InLogits if in_logits else _InFull)(self.model)
        is_quick = isinstance(self.model, Oracle) and hasattr(self.model, "upper")
        self._optimist = self.model if is_quick and self.alpha > 0 else self._band

    def interval(self, arms: Floats) -> tuple[Floats, Floats]:
        return self._band.interval(arms, self.alpha)

    def scores(self, arms: Floats) -> Floats:
        centres, half_widths = self.interval(arms)
        return centres + half_widths

    def contenders(self, arms: Floats, mask: Bools) -> Any:
        return self._optimist.upper(arms, self.alpha, mask)

    def choose_in_ball(self) -> Floats:
        return self.pick_in_ball(self.model.coef, self.model.gram, self.alpha)

    def _plays_ball(self) -> bool:
        return self._is_on_ridge()

    def _needs(self) -> tuple[str, ...]:
        return ("width",)


@compiled
class _InFull:
    """The prediction ± radius·width, and `upper` for a model that has none."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def interval(self, arms: Floats, radius: float) -> tuple[Floats, Floats]:
        centres = as_floats(self.model.predict(lent(arms))).copy()
        return centres, radius * as_floats(self.model.width(lent(arms)))

    def upper(self, arms: Floats, radius: float, mask: Bools) -> Floats:
        centres, half_widths = self.interval(arms, radius)
        return centres + half_widths


@compiled
class _InLogits(_InFull):
    """Logistic's width is that of the logit, so the band is drawn there."""

    def interval(self, arms: Floats, radius: float) -> tuple[Floats, Floats]:
        return as_probabilities(self._shifted(arms, -radius), self._shifted(arms, radius))

    def upper(self, arms: Floats, radius: float, mask: Bools) -> Floats:
        return self._shifted(arms, radius)

    def _shifted(self, arms: Floats, radius: float) -> Floats:
        logits: Floats = self.model._logits(arms)
        add_share(logits, radius, as_floats(self.model.width(lent(arms))))
        return logits
