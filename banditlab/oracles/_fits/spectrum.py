"""A bound on the largest eigenvalue of G⁻¹: λᵖ ≤ tr G⁻ᵖ, for a p that repeated squaring reaches.

At p = 32 it is too high by a factor of at most d^(1/32), which is 1.15 at d = 100.
"""

import math

from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import LANES, load, padded, total, zero_lanes
from banditlab.oracles._fits.vectors import zero_matrix

_SQUARINGS = 6  # the first makes RRᵀ
_BAND = 32  # so many rows stay in the cache while the others pass


def bound_on_variance(factor: Floats, variances: Floats, dim: int) -> float:
    """With R = diag(√v)·M, the matrix RRᵀ has the eigenvalues of G⁻¹ = RᵀR."""
    root, power = zero_matrix(dim + 1, padded(dim)), zero_matrix(dim + 1, padded(dim))
    for j in range(dim):
        for i in range(j + 1):
            root[j, i] = math.sqrt(variances[j]) * factor[j, i]
    bound, trace = 1.0, 1.0
    for step in range(_SQUARINGS):
        _square(root, 1.0 / trace, power)
        trace = 0.0
        for j in range(dim):
            trace += power[j, j]
        bound *= trace ** (0.5**step)
        root, power = power, root
    return bound


@kernel
def _square(rows: Floats, scale: float, out: Floats) -> None:
    """out = scale²·rows·rowsᵀ. The last row is a spare one, of zeros."""
    for first in range(0, len(rows) - 1, _BAND):
        for j in range(first, len(rows) - 1, 2):
            _multiply_rows(rows, j, first, scale, out)


@kernel
def _multiply_rows(rows: Floats, j: int, first: int, scale: float, out: Floats) -> None:
    """Rows j and j + 1 by a band of rows, up to the diagonal."""
    dim = len(rows) - 1
    for i in range(first, min(first + _BAND, j + 2, dim)):
        upper, lower = zero_lanes(), zero_lanes()
        for at in range(0, dim, LANES):
            part = scale * load(rows[i], at)
            upper, lower = upper + part * load(rows[j], at), lower + part * load(rows[j + 1], at)
        out[j, i] = out[i, j] = scale * total(upper)
        if j + 1 < dim:
            out[j + 1, i] = out[i, j + 1] = scale * total(lower)
