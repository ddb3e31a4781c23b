"""A bound on the largest eigenvalue of G⁻¹: λᵖ ≤ tr G⁻ᵖ, for a p that repeated squaring reaches.

At p = 64 it is too high by a factor of at most d^(1/64), which is 1.07 at d = 100.
"""

import math

from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import LANES, load, padded, total, zero_lanes
from banditlab.oracles._fits.vectors import zero_matrix

_SQUARINGS = 6


def bound_on_variance(factor: Floats, variances: Floats, dim: int) -> float:
    """With R = diag(√v)·M, the matrix RRᵀ has the eigenvalues of G⁻¹ = RᵀR."""
    root, power = zero_matrix(dim + 1, padded(dim)), zero_matrix(dim + 1, padded(dim))
    for j in range(dim):
        for i in range(j + 1):
            root[j, i] = math.sqrt(variances[j]) * factor[j, i]
    bound, trace = 1.0, 1.0
    for step in range(_SQUARINGS):
        for j in range(0, dim, 2):
            _multiply_rows(root, j, dim, 1.0 / trace if step else 1.0, power)
        trace = 0.0
        for j in range(dim):
            trace += power[j, j]
        bound *= trace ** (0.5**step)
        root, power = power, root
    return bound


@kernel
def _multiply_rows(rows: Floats, j: int, dim: int, scale: float, out: Floats) -> None:
    """Rows and columns j and j + 1 of scale²·rows·rowsᵀ, up to the diagonal."""
    for i in range(min(j + 2, dim)):
        upper, lower = zero_lanes(), zero_lanes()
        for at in range(0, dim, LANES):
            part = scale * load(rows[i], at)
            upper, lower = upper + part * load(rows[j], at), lower + part * load(rows[j + 1], at)
        out[j, i] = out[i, j] = scale * total(upper)
        if j + 1 < dim:
            out[j + 1, i] = out[i, j + 1] = scale * total(lower)
