"""Online ridge regression."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeGuard

import numpy as np

from banditlab._compiler.classes import compiled
from banditlab._core.validate import number
from banditlab.oracles import _theorems
from banditlab.oracles._gaussian import GaussianBelief
from banditlab.oracles._linear import LEADING_TERM_DELTA, LinearOracle
from banditlab.oracles._oracle import Curves, Stream
from banditlab.oracles._queries import RidgeForecasts, has_ridge_form


@compiled
@dataclass(frozen=True, repr=False)
class Ridge(GaussianBelief, RidgeForecasts, LinearOracle):
    """Online ridge regression: predicts xᵀG⁻¹b, with G = λI + Σxxᵀ and b = Σyx.

    A round costs O(d²), or O(d³) with a discount.

    Args:
        reg: λ, above 0. "auto" is dσ²/S², which makes the prior as wide as θ may be.
        discount: γ in (0, 1]. An observation made s rounds ago has weight γˢ.
        max_norm: Minimise over ‖θ‖ ≤ max_norm alone. Not with a discount.

    Example:
        >>> import banditlab as bl
        >>> model = Ridge(reg=1).start(bl.Problem(dim=2))
        >>> model.learn([1, 0], 3.0)
        >>> model.predict([1, 0])
        1.5
    """

    _: KW_ONLY
    max_norm: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reg == 0:
            raise ValueError("Ridge needs reg above 0; Forward(reg=0) does without a regulariser")
        if self.max_norm is not None:
            number("max_norm", self.max_norm, above=0)
            if self.discount < 1:
                raise ValueError("discount does not combine with max_norm; give one of them")

    def _ball(self) -> float | None:
        return self.max_norm

    def _regret_curves(self, stream: Stream) -> Curves:
        if not self._is_plain():
            return {}
        sizes: dict[str, Any] = {"reg": self.reg, "arm_norm": stream.max_norm}
        largest = np.maximum(stream.max_target, stream.max_forecast)
        bound = _theorems.ridge_adversarial(
            stream.round, u=stream.theta, max_target=largest, **sizes
        )
        curves = {"bound": ("adversarial bound", bound)}
        if stream.noise_std is not None:
            noise: dict[str, Any] = {"noise_std": stream.noise_std, "delta": LEADING_TERM_DELTA}
            leading = _theorems.ridge_leading_term(stream.round, dim=self.dim, **sizes, **noise)
            curves["leading_term"] = f"leading term only, δ = {LEADING_TERM_DELTA}", leading
        return curves


def is_ridge(oracle: object) -> TypeGuard[Ridge]:
    return isinstance(oracle, Ridge) and has_ridge_form(oracle)


def is_plain_ridge(oracle: object) -> bool:
    """With no discount and no max_norm."""
    return is_ridge(oracle) and oracle._is_plain()
