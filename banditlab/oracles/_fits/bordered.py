"""Blocks, and a few features that all arms share: G = [[D, DA], [AᵀD, AᵀDA + S]].

For x = (u, z), one fit regresses y on u, in blocks, and A is the same regression of z on u. A small
one regresses what that leaves of y on what it leaves of z, z − Aᵀu, and its G is S. So a round
costs what the blocks do, where a dense factor would cost K² times as much.
"""

from typing import Any

import numpy as np

from banditlab._compiler.arrays import as_floats, empty
from banditlab._compiler.classes import compiled
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits.blocks import InBlocks
from banditlab.oracles._fits.fit import Fit, first, products
from banditlab.oracles._fits.least_squares import LeastSquares
from banditlab.oracles._fits.vectors import add_share, lengthened, zero_matrix


@compiled
class Bordered(Fit):
    """Any x can be learnt, since the blocks join when they must."""

    def __init__(self, dim: int, blocks: int, shared: int, reg: float) -> None:
        self.dim, self.split = dim, dim - shared
        self.own = InBlocks(np.zeros((blocks, self.split)), reg)
        self.shared = LeastSquares(shared, reg)
        self.slopes = np.zeros((shared, self.split))  # Aᵀ

    @property
    def log_det(self) -> float:
        return float(self.own.log_det + self.shared.log_det)

    @property
    def residual(self) -> float:
        return float(self.shared.residual)

    def unexplained(self, x: Floats) -> Floats:
        """z − Aᵀu."""
        rest = empty(len(self.slopes))
        for j in range(len(rest)):
            rest[j] = x[self.split + j] - dot(self.slopes[j], x)
        return as_floats(rest)  # type: ignore[no-any-return]

    def joined(self, own: Floats, shared: Floats) -> Floats:
        """(own − A·shared, shared)."""
        whole = lengthened(own, self.dim)
        for j in range(len(shared)):
            add_share(whole, -shared[j], self.slopes[j])
            whole[self.split + j] = shared[j]
        return whole  # type: ignore[no-any-return]

    def extended(self, u: Floats) -> Floats:
        """(u, Aᵀu)."""
        whole = lengthened(u, self.dim)
        add_share(whole[self.split :], 1.0, products(self.slopes, u))
        return whole  # type: ignore[no-any-return]

    def mean(self, x: Floats) -> float:
        return float(self.own.mean(x[: self.split]) + self.shared.mean(self.unexplained(x)))

    def means(self, arms: Floats) -> Floats:
        return products(arms, self.coef())

    def leverage(self, x: Floats) -> float:
        return float(self.own.leverage(x[: self.split]) + self.shared.leverage(self.unexplained(x)))

    def absorb(self, x: Floats, y: float, weight: float) -> float:
        u, rest = x[: self.split], self.unexplained(x)
        gain = self.own.solve(u)
        share = 1.0 / (1.0 / weight + dot(u, gain))
        for j in range(len(rest)):
            add_share(self.slopes[j], share * rest[j], gain)
        mean = self.own.absorb(u, y, weight)
        return float(mean + self.shared.absorb(rest, y - mean, share))

    def reset(self) -> None:
        self.own.reset()
        self.shared.reset()
        self.slopes[:] = 0.0

    def restart_with(self, regs: Floats) -> None:
        self.own.restart_with(regs[: self.split])
        self.shared.restart_with(regs[self.split :])
        self.slopes[:] = 0.0

    def evidence(self) -> Any:
        """The rows that take the regulariser back come last, and have nothing shared."""
        own, shared, split = self.own.evidence(), self.shared.evidence(), self.split
        rows, added, taken = zero_matrix(2 * self.dim, self.dim + 2), 0, self.dim
        for at in range(len(rows)):
            row = own[at] if at < len(own) else shared[at - len(own)]
            place = added if row[-1] > 0.0 else taken
            added, taken = added + (row[-1] > 0.0), taken + (row[-1] < 0.0)
            if at < len(own) and row[-1] > 0.0:
                add_share(rows[place], 1.0, self.extended(as_floats(row[:split])))
            else:
                add_share(rows[place][0 if at < len(own) else split :], 1.0, row[:-2])
            rows[place, -2], rows[place, -1] = row[-2], row[-1]
        return rows

    def coef(self) -> Floats:
        return self.joined(self.own.coef(), self.shared.coef())

    def solve(self, v: Floats) -> Floats:
        return self.joined(self.own.solve(v[: self.split]), self.shared.solve(self.unexplained(v)))

    def times_gram(self, v: Floats) -> Floats:
        u, z = first(v, self.split), v[self.split :]
        for j in range(len(z)):
            add_share(u, z[j], self.slopes[j])
        product = self.extended(self.own.times_gram(as_floats(u)))
        add_share(product[self.split :], 1.0, self.shared.times_gram(z))
        return product

    def deviation(self, z: Floats) -> Floats:
        own, shared = z[: self.split], z[self.split :]
        return self.joined(self.own.deviation(own), self.shared.deviation(shared))
