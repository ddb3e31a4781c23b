"""Small array operations, as loops: NumPy's own take seconds each to compile."""

from typing import Any

from banditlab._compiler.arrays import as_floats, empty
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import dot


def zeros(count: int) -> Any:
    values = empty(count)
    for at in range(count):
        values[at] = 0.0
    return values


def zero_matrix(rows: int, columns: int) -> Any:
    return zeros(rows * columns).reshape(rows, columns)


def lengthened(values: Floats, count: int) -> Any:
    """A copy, with zeros after it."""
    longer = zeros(count)
    add_share(longer, 1.0, values)
    return longer


def enlarged(matrix: Floats, rows: int, columns: int) -> Any:
    """A copy, with zeros below it and to its right."""
    larger = zero_matrix(rows, columns)
    for row in range(len(matrix)):
        add_share(larger[row], 1.0, matrix[row])
    return larger


def relative_to(arms: Floats, arm: int) -> Any:
    """arms − arms[arm]. Its widths keep the digits that w_z + w_x − 2zᵀG⁻¹x would lose."""
    count, dim = arms.shape
    differences = empty(count * dim)
    for other in range(count):
        for j in range(dim):
            differences[other * dim + j] = arms[other, j] - arms[arm, j]
    return as_floats(differences.reshape(count, dim))


@kernel
def add_share(total: Floats, share: float, part: Floats) -> None:
    """total += share · part."""
    for at in range(len(part)):
        total[at] += share * part[at]


@kernel
def are_equal(first: Floats, second: Floats) -> bool:
    differences = 0
    for at in range(len(first)):
        differences += first[at] != second[at]
    return differences == 0


@kernel
def sole_block(x: Floats, size: int) -> int:
    """The block of this size that x lies in: the first if x is 0, and −1 if there are several."""
    block, used = 0, 0
    for other in range(len(x) // size):
        part = x[other * size : (other + 1) * size]
        if dot(part, part) > 0.0:
            block, used = other, used + 1
    return block if used <= 1 else -1
