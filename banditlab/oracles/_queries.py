"""What a least-squares model can be asked, beside its forecasts and their widths."""

from typing import Any, ClassVar

import numpy as np

from banditlab._compiler.arrays import as_flags, as_floats, copy_into
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.dice import Dice
from banditlab.oracles._oracle import check_upper, checked, raised, scaled_widths


class FitQueries:
    """The fit is to the rewards less the problem's offset."""

    _fit: Any
    _offset: float
    _looks_ahead: ClassVar[bool] = False
    dim: int

    def interval(self, arms: Floats, radius: Any) -> tuple[Floats, Floats]:
        """Centres and half-widths: `predict(arms)` and `radius * width(arms)`."""
        return self.predict(arms), scaled_widths(self, arms, radius)  # type: ignore[attr-defined]

    def upper(self, arms: Floats, radius: Any, mask: Bools) -> Any:
        """`predict(arms) + radius * width(arms)`, for one radius or one for each arm.

        It is exact for each available arm that is highest, or tied for that. Any other may get a
        number that is too high, but still below theirs, which saves taking its width.
        """
        return raised(self._upper(arms, radius, mask), self._offset)

    def _upper(self, arms: Floats, radius: Any, mask: Bools) -> Any:
        """Less the offset. Ties are relative, so a large one would tie arms that differ."""
        check_upper(arms, radius, mask)
        return self._fit.upper(checked(arms, self.dim), radius, as_flags(mask), self._looks_ahead)

    def _pick_upper(self, arms: Floats, radius: Any, mask: Bools, dice: Dice) -> Any:
        check_upper(arms, radius, mask)
        features, allowed = checked(arms, self.dim), as_flags(mask)
        return self._fit.pick(features, radius, allowed, self._looks_ahead, dice)

    def norms(self, arms: Floats) -> Any:
        """‖x‖ for each arm."""
        return self._fit.norms(checked(arms, self.dim))

    def _are_orthogonal(self, arms: Floats) -> Any:
        return self._fit.are_orthogonal(checked(arms, self.dim))

    def _covariances(self, arms: Floats, v: Floats) -> Any:
        """xᵀG⁻¹v for each arm."""
        return self._fit.products(checked(arms, self.dim), self._fit.solve(checked(v, self.dim)))

    def solve(self, v: Any) -> Any:
        """G⁻¹v, for one vector or for each row."""
        vectors = checked(v, self.dim)
        if v.ndim == 1:
            return self._fit.solve(vectors)
        solved = np.empty(v.shape)
        for row in range(len(v)):
            copy_into(solved[row], self._fit.solve(vectors[row]))
        return solved

    @property
    def coef(self) -> Any:
        """The estimate of θ."""
        return self._fit.coef()

    @property
    def log_det(self) -> Any:
        """ln det(G/λ)."""
        return self._fit.log_det

    @property
    def gram(self) -> Floats:
        """G, rebuilt from its factor in O(d³)."""
        gram = np.eye(self.dim)
        for row in range(self.dim):
            gram[row] = self._fit.times_gram(as_floats(gram[row]))
        return (gram + gram.T) / 2


class RidgeForecasts(FitQueries):
    def predict(self, x: Any) -> Any:
        """xᵀG⁻¹b."""
        if x.ndim == 1:
            return self._offset + self._fit.mean(checked(x, self.dim))
        return raised(self._means(x), self._offset)

    def _means(self, arms: Floats) -> Any:
        """x·θ̂, without the offset."""
        return self._fit.means(checked(arms, self.dim))

    def _moments_against(self, arms: Floats, arm: int) -> Any:
        """m and w of each arm less this one."""
        return self._fit.moments_against(checked(arms, self.dim), arm)

    def _upper_against(self, arms: Floats, arm: int, radius: float, mask: Bools) -> Any:
        """`_upper` of each arm less this one."""
        check_upper(arms, radius, mask)
        return self._fit.upper_against(checked(arms, self.dim), arm, radius, as_flags(mask))


def has_ridge_form(oracle: Any) -> bool:
    """Whether it predicts x·coef, with the width of `gram`: a subclass may have changed that."""
    return isinstance(oracle, RidgeForecasts) and oracle._is_as_built()  # type: ignore[attr-defined]
