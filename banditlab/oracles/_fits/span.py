"""Fewer fixed arms than features: learn in an orthonormal basis of their span, where G is K × K."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from banditlab._compiler.arrays import address, as_floats, empty, uncounted
from banditlab._compiler.classes import compiled
from banditlab._core.problem import OutsideLayout
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits.fit import Fit, first, is_same, products
from banditlab.oracles._fits.vectors import add_share, zero_matrix


@compiled
class InSpan(Fit):
    """Outside the span G is still λI, so any question has an answer. Learning must stay inside."""

    def __init__(self, arms: Floats, reg: float, new_inner: Callable[[Floats], Any]) -> None:
        basis, triangle = np.linalg.qr(arms.T)
        self.arms, self.reg = arms, reg
        self.basis, self.coordinates = (
            np.ascontiguousarray(basis.T),
            np.ascontiguousarray(triangle.T),
        )
        self.coordinates.flags.writeable = False
        self.arm_norms = np.linalg.norm(arms, axis=1)
        self.inner = new_inner(self.coordinates)

    @property
    def log_det(self) -> float:
        return float(self.inner.log_det)

    @property
    def residual(self) -> float:
        return float(self.inner.residual)

    def inside(self, x: Floats) -> Floats:
        return as_floats(products(self.basis, x))  # type: ignore[no-any-return]

    def rebuilt(self, coordinates: Floats) -> Floats:
        x = empty(self.basis.shape[1])
        x[:] = 0.0
        for i in range(len(coordinates)):
            for j in range(len(x)):
                x[j] += coordinates[i] * self.basis[i, j]
        return x  # type: ignore[no-any-return]

    def outside(self, x: Floats) -> Floats:
        rest = self.rebuilt(self.inside(x))
        for j in range(len(x)):
            rest[j] = x[j] - rest[j]
        return rest

    def unseen_leverage(self, x: Floats) -> float:
        rest = self.outside(x)
        return dot(rest, rest) / self.reg

    def mean(self, x: Floats) -> float:
        return float(self.inner.mean(self.inside(x)))

    def leverage(self, x: Floats) -> float:
        return float(self.inner.leverage(self.inside(x)) + self.unseen_leverage(x))

    def absorb(self, x: Floats, y: float, weight: float) -> float:
        arm, rest = divmod(address(x) - address(self.arms), self.arms.strides[0])
        if 0 <= arm < len(self.arms) and rest == 0:
            return float(self.inner.absorb(uncounted(self.coordinates[arm]), y, weight))
        if math.sqrt(self.reg * self.unseen_leverage(x)) > 1e-12 * math.sqrt(dot(x, x)):
            raise OutsideLayout
        return float(self.inner.absorb(self.inside(x), y, weight))

    def reset(self) -> None:
        self.inner.reset()

    def loosen(self) -> None:
        self.inner.loosen()

    def evidence(self) -> Any:
        inner = self.inner.evidence()
        rows = zero_matrix(len(inner), self.basis.shape[1] + 2)
        for row in range(len(inner)):
            add_share(rows[row], 1.0, self.rebuilt(inner[row][:-2]))
            rows[row, -2], rows[row, -1] = inner[row, -2], inner[row, -1]
        return rows

    def means(self, arms: Floats) -> Any:
        if is_same(arms, self.arms):
            return self.inner.means(uncounted(self.coordinates))
        return Fit.means(self, arms)

    def leverages(self, arms: Floats) -> Any:
        if is_same(arms, self.arms):
            return self.inner.leverages(uncounted(self.coordinates))
        return Fit.leverages(self, arms)

    def noise_shares(self, arms: Floats) -> Any:
        if is_same(arms, self.arms):
            return self.inner.noise_shares(uncounted(self.coordinates))
        shares = empty(len(arms))
        for arm in range(len(arms)):
            seen = self.inner.noise_shares(self.inside(arms[arm]).reshape(1, -1))[0]
            shares[arm] = seen + self.unseen_leverage(arms[arm])
        return shares

    def norms(self, arms: Floats) -> Floats:
        return (
            first(self.arm_norms, len(arms)) if is_same(arms, self.arms) else Fit.norms(self, arms)
        )

    def upper(self, arms: Floats, radius: Any, mask: Bools, looks_ahead: bool) -> Any:
        if is_same(arms, self.arms):
            return self.inner.upper(uncounted(self.coordinates), radius, mask, looks_ahead)
        return Fit.upper(self, arms, radius, mask, looks_ahead)

    def coef(self) -> Floats:
        return self.rebuilt(self.inner.coef())

    def solve(self, v: Floats) -> Floats:
        return self.rebuilt(self.inner.solve(self.inside(v))) + self.outside(v) / self.reg

    def times_gram(self, v: Floats) -> Floats:
        return self.rebuilt(self.inner.times_gram(self.inside(v))) + self.outside(v) * self.reg

    def deviation(self, z: Floats) -> Floats:
        if len(z):  # always; a function that only raises would have no type
            raise OutsideLayout
        return empty(0)  # type: ignore[no-any-return]
