"""A sum of outer products, and Cholesky's factor of it. Rows are padded, and only the upper
triangles mean anything."""

from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import LANES, load, load_unpadded, store, zero_lanes

_LEAST_PIVOT = 1e-10  # as a share of its diagonal entry; a smaller one has too few digits left


@kernel
def sum_outer_products(rows: Floats, weights: Floats, matrix: Floats) -> None:
    """matrix = Σ weight·xxᵀ, where x is the start of a row."""
    for j in range(len(matrix)):
        for i in range(j // LANES * LANES, len(matrix), LANES):
            sums = zero_lanes()
            for at in range(len(weights)):
                sums = sums + (weights[at] * rows[at, j]) * load_unpadded(rows[at], i)
            store(matrix[j], i, sums)


@kernel
def factorise(matrix: Floats, shift: float, upper: Floats, scales: Floats) -> bool:
    """matrix + shift·I = Uᵀ·diag(scales)·U, with 1/scales on U's diagonal. Says if it is sound."""
    for j in range(len(matrix)):
        for i in range(j // LANES * LANES, len(matrix), LANES):
            rest = load(matrix[j], i)
            for k in range(j):
                rest = rest - (upper[k, j] * scales[k]) * load(upper[k], i)
            store(upper[j], i, rest)
        pivot = upper[j, j] + shift
        if not pivot > _LEAST_PIVOT * matrix[j, j]:
            return False
        scales[j] = 1.0 / pivot
    return True


@kernel
def substitute(upper: Floats, scales: Floats, v: Floats) -> None:
    """v ← (Uᵀ·diag(scales)·U)⁻¹v."""
    for j in range(len(v)):
        rest = v[j]
        for k in range(j):
            rest -= upper[k, j] * v[k]
        v[j] = rest * scales[j]
    for j in range(len(v) - 1, -1, -1):
        known = 0.0
        for k in range(len(v) - 1, j, -1):
            known += upper[j, k] * v[k]
        v[j] -= known * scales[j]
