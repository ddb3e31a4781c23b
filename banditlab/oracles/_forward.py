"""The forward algorithm."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from banditlab._compiler.classes import compiled
from banditlab.oracles import _theorems
from banditlab.oracles._fits.fit import squared_width_ahead
from banditlab.oracles._linear import LEADING_TERM_DELTA, LinearOracle
from banditlab.oracles._oracle import Curves, Stream, checked


@compiled
@dataclass(frozen=True, repr=False)
class Forward(LinearOracle):
    """The forward algorithm of Vovk, Azoury and Warmuth: predicts xᵀ(G + xxᵀ)⁻¹b.

    It is ridge regression that counts the coming x before it predicts, so it shrinks towards 0
    in directions that it has seldom seen.

    Args:
        reg: λ; "auto" is dσ²/S². With 0 it predicts xᵀ(G + xxᵀ)†b, which is 0 for an x farther
            than 1e-8·‖x‖ from the span seen so far.
        discount: γ in (0, 1]. An observation made s rounds ago has weight γˢ. Not with reg=0.

    Example:
        >>> import banditlab as bl
        >>> model = Forward(reg=1).start(bl.Problem(dim=2))
        >>> model.learn([1, 0], 3.0)
        >>> model.predict([1, 0])
        1.0
    """

    _looks_ahead: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reg == 0 and self.discount < 1:
            raise ValueError("discount does not combine with reg=0; give reg above 0")

    def predict(self, x: Any) -> Any:
        """m/(1 + w), from ridge's m = xᵀG⁻¹b and w = xᵀG⁻¹x."""
        features = checked(x, self.dim)
        if x.ndim == 1:
            return self._offset + self._fit.mean(features) / (1.0 + self._fit.leverage(features))
        return self._offset + self._fit.means(features) / (1.0 + self._fit.leverages(features))

    def width(self, arms: Any) -> Any:
        """√(w/(1 + w))."""
        if arms.ndim == 1:
            return math.sqrt(squared_width_ahead(self._fit.leverage(checked(arms, self.dim))))
        widths = self._fit.leverages(checked(arms, self.dim))
        for arm in range(len(widths)):
            widths[arm] = math.sqrt(squared_width_ahead(widths[arm]))
        return widths

    def _regret_curves(self, stream: Stream) -> Curves:
        sizes: dict[str, Any] = {"arm_norm": stream.max_norm, "max_target": stream.max_target}
        if self.reg == 0 and (rows := stream.spanning_rows()) is not None:
            sizes["eigenvalues"] = _theorems.rank_eigenvalues(rows)
            bound = _theorems.unregularised_adversarial(stream.round, dim=self.dim, **sizes)
            return {"bound": ("adversarial bound", bound)}
        if not self._is_plain():
            return {}
        bound = _theorems.forward_adversarial(stream.round, u=stream.theta, reg=self.reg, **sizes)
        curves = {"bound": ("adversarial bound", bound)}
        if stream.noise_std is not None:
            leading = _theorems.forward_leading_term(
                stream.round, dim=self.dim, noise_std=stream.noise_std, delta=LEADING_TERM_DELTA
            )
            curves["leading_term"] = f"leading term only, δ = {LEADING_TERM_DELTA}", leading
        return curves
