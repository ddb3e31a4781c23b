"""Fewer fixed arms than features: learn in an orthonormal basis of their span, where G is K × K."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from banditlab._compiler.arrays import address, as_floats, empty, uncounted
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.lanes import LANES, add_scaled, dot, load, padded, store, zero_lanes
from banditlab.oracles._fits.fit import Fit, first, is_same, products
from banditlab.oracles._fits.vectors import add_share, enlarged, zero_matrix, zeros


@compiled
class InSpan(Fit):
    """Outside the span G is still λI, so any question has an answer.

    Learning an x from outside adds its direction to the basis, and a feature to the inner fit.
    """

    def __init__(self, arms: Floats, reg: float, new_inner: Callable[[Floats], Any]) -> None:
        basis, triangle = np.linalg.qr(arms.T)
        self.arms, self.reg, self.has_grown = arms, reg, False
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

    @inlined
    def has_coordinates(self, arms: Floats) -> bool:
        return is_same(arms, self.arms) and not self.has_grown

    def inside(self, x: Floats) -> Floats:
        return as_floats(products(self.basis, x))  # type: ignore[no-any-return]

    def rebuilt(self, coordinates: Floats) -> Floats:
        basis = uncounted(self.basis)
        x = zeros(basis.shape[1])
        for i in range(len(coordinates)):
            add_share(x, coordinates[i], basis[i])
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
        if 0 <= arm < len(self.arms) and rest == 0 and not self.has_grown:
            return float(self.inner.absorb(uncounted(self.coordinates[arm]), y, weight))
        if math.sqrt(self.reg * self.unseen_leverage(x)) > 1e-12 * math.sqrt(dot(x, x)):
            self.grow(x)
        return float(self.inner.absorb(self.inside(x), y, weight))

    def grow(self, x: Floats) -> None:
        rest = self.outside(as_floats(self.outside(x)))  # twice, for what rounding left inside
        rank, dim = self.basis.shape
        self.basis, self.has_grown = enlarged(self.basis, rank + 1, dim), True
        add_share(self.basis[rank], 1.0 / math.sqrt(dot(rest, rest)), rest)
        self.inner.grow()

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
        if self.has_coordinates(arms):
            return self.inner.means(uncounted(self.coordinates))
        return Fit.means(self, arms)

    def leverages(self, arms: Floats) -> Any:
        if self.has_coordinates(arms):
            return self.inner.leverages(uncounted(self.coordinates))
        return Fit.leverages(self, arms)

    def noise_shares(self, arms: Floats) -> Any:
        if self.has_coordinates(arms):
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
        if self.has_coordinates(arms):
            return self.inner.upper(uncounted(self.coordinates), radius, mask, looks_ahead)
        return Fit.upper(self, arms, radius, mask, looks_ahead)

    def coef(self) -> Floats:
        return self.rebuilt(self.inner.coef())

    def solve(self, v: Floats) -> Floats:
        return self.rebuilt(self.inner.solve(self.inside(v))) + self.outside(v) / self.reg

    def times_gram(self, v: Floats) -> Floats:
        return self.rebuilt(self.inner.times_gram(self.inside(v))) + self.outside(v) * self.reg

    def deviation(self, z: Floats) -> Any:
        """The very draw that a plain fit makes of z, so that a run plays as it does by hand."""
        rank = len(self.basis)
        learnt = zero_matrix(rank, padded(rank))  # the inner G, less λI
        for i in range(rank):
            learnt[i, i] = 1.0
            column = self.inner.times_gram(as_floats(learnt[i][:rank]))
            learnt[i, i] = -self.reg
            add_share(learnt[i], 1.0, column)
        theta = first(z, len(z))
        rows, column = zero_matrix(len(z), padded(rank)), zeros(padded(rank))
        _divide_by_root(theta, self.reg, self.basis, learnt, rows, column)
        return theta


@kernel
def _divide_by_root(z: Floats, reg: float, basis: Floats, s: Floats, u: Floats, b: Floats) -> None:
    """z ← R⁻¹z, where R is the upper Cholesky root of λI + BᵀSB, in O(dK²). S is used up.

    For B's column b, R's row j is √p·(1, uⱼᵀB) from the diagonal on, with p = λ + bᵀSb and
    uⱼ = Sb/p. Eliminating that row leaves the same form, with S − p·uⱼuⱼᵀ.
    """
    rank, dim = basis.shape
    for j in range(dim):
        for i in range(rank):
            b[i] = basis[i, j]
        for at in range(0, len(b), LANES):
            sums = zero_lanes()
            for i in range(rank):
                sums = sums + b[i] * load(s[i], at)
            store(u[j], at, sums)
        pivot = reg + max(dot(u[j], b), 0.0)
        for at in range(0, len(b), LANES):
            store(u[j], at, (1.0 / pivot) * load(u[j], at))
        for i in range(rank):
            add_scaled(s[i], -pivot * u[j, i], u[j])
        z[j] /= math.sqrt(pivot)
    for i in range(rank):
        b[i] = 0.0  # now Σ z·b over the later columns
    for j in range(dim - 1, -1, -1):
        z[j] -= dot(u[j], b)
        for i in range(rank):
            b[i] += z[j] * basis[i, j]
