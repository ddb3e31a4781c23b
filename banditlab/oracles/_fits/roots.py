"""Any number of examples as a triangular root: d rows of (x, y) with the same normal equations."""

import math

import numpy as np

from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats, fits_in_memory
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits.vectors import add_share, zero_matrix, zeros

NEGLIGIBLE = 1e-140  # its square would be a denormal number, which is slow and inexact


@kernel
def rotate_in(root: Floats, x: Floats, y: float, scale: float, row: Floats) -> float:
    """Add the example scale·(x, y). Returns the square of the part of y that no θ can fit."""
    dim = len(x)
    for j in range(dim):
        row[j] = scale * x[j]
    row[dim] = scale * y
    for i in range(dim):
        if abs(row[i]) > NEGLIGIBLE:
            own, rest = root[i][i:], row[i:]
            length = math.sqrt(own[0] ** 2 + rest[0] ** 2)
            cos, sin = own[0] / length, rest[0] / length
            for j in range(len(own)):
                own[j], rest[j] = cos * own[j] + sin * rest[j], cos * rest[j] - sin * own[j]
    return float(row[dim] ** 2)


@compiled
class Roots:
    """One for each of some equal blocks of features, until an x lies in several."""

    def __init__(self, dim: int, blocks: int) -> None:
        size = dim // blocks
        fits_in_memory(f"a model of dimension {dim}", 6 * dim * size, fix="lower dim")
        self.roots, self.row = np.zeros((blocks, size, size + 1)), np.zeros(dim + 1)
        self.unexplained = 0.0

    def add(self, x: Floats, y: float, weight: float) -> None:
        (blocks, size, _), first, last = self.roots.shape, -1, 0
        for block in range(blocks if blocks > 1 else 0):
            part = x[block * size : (block + 1) * size]
            if dot(part, part) > 0.0:
                first, last = block if first < 0 else first, block
        if 0 <= first < last:
            self.join()
            size, last = len(x), 0
        part, row = x[last * size : (last + 1) * size], self.row[: size + 1]
        self.unexplained += rotate_in(self.roots[last], part, y, math.sqrt(weight), row)

    def join(self) -> None:
        blocks, size, _ = self.roots.shape
        dim = blocks * size
        joined = zeros(dim * (dim + 1)).reshape(1, dim, dim + 1)
        for at in range(dim):
            own = self.roots[at // size, at % size]
            add_share(joined[0, at][at - at % size :], 1.0, own[:size])
            joined[0, at, dim] = own[size]
        self.roots = joined


def filled_rows(root: Floats) -> Floats:
    """Those that are not 0: no more than there were examples."""
    count = 0
    for i in range(len(root)):
        count += root[i, i] != 0.0
    rows, count = zero_matrix(count, root.shape[1]), 0
    for i in range(len(root)):
        if root[i, i] != 0.0:
            add_share(rows[count], 1.0, root[i])
            count += 1
    return rows  # type: ignore[no-any-return]
