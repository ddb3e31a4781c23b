"""Any number of examples as a triangular root: d rows of (x, y) with the same normal equations."""

import math

import numpy as np

from banditlab._compiler.arrays import empty, uncounted_target
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats, fits_in_memory
from banditlab._kernels.lanes import LANES, add_scaled, dot
from banditlab.oracles._fits.vectors import add_share, sole_block, zero_matrix, zeros

NEGLIGIBLE = 1e-140  # its square would be a denormal number, which is slow and inexact
_BATCH, _ROUNDING = 4 * LANES, 1e-26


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


@kernel
def _reflect_in(root: Floats, columns: Floats, lengths: Floats) -> float:
    """As `rotate_in` for many examples, by Householder's reflections, which lanes can share.

    Each row of `columns` is one feature, or y, of all the examples. It is left at 0.
    """
    dim = len(root)
    for i in range(dim):
        lengths[i] = dot(columns[i], columns[i])
    for i in range(dim):
        if root[i, i] != 0.0:
            for j in range(i, dim):
                lengths[j] += root[i, j] ** 2
    for i in range(dim):
        square = dot(columns[i], columns[i])
        # Less is what rounding has left of a feature that the earlier ones explain.
        if square > _ROUNDING * lengths[i] + NEGLIGIBLE**2:
            length = math.sqrt(root[i, i] ** 2 + square)
            head, root[i, i] = root[i, i] + length, length
            scale = 1.0 / (head * length)
            for j in range(i + 1, dim + 1):
                along = scale * (head * root[i, j] + dot(columns[i], columns[j]))
                root[i, j] = along * head - root[i, j]
                add_scaled(columns[j], -along, columns[i])
    unexplained = dot(columns[dim], columns[dim])
    columns[:] = 0.0
    return unexplained


@compiled
class Roots:
    """One for each of some equal blocks of features, until an x lies in several.

    Examples wait in batches, so `settle` must come before `roots` or `unexplained` is read.
    """

    def __init__(self, dim: int, blocks: int) -> None:
        size = dim // blocks
        fits_in_memory(f"a model of dimension {dim}", 6 * dim * size, fix="lower dim")
        self.roots, self.unexplained = np.zeros((blocks, size, size + 1)), 0.0
        self.batches = np.zeros((blocks, size + 1, _BATCH))
        self.waiting = np.zeros(blocks, np.int64)

    def add(self, x: Floats, y: float, weight: float) -> None:
        block = sole_block(x, self.roots.shape[1]) if len(self.roots) > 1 else 0
        if block < 0:
            self.join()
            block = 0
        size, place, scale = self.roots.shape[1], self.waiting[block], math.sqrt(weight)
        batch = uncounted_target(self.batches)[block]
        for j in range(size):
            batch[j, place] = scale * x[block * size + j]
        batch[size, place], self.waiting[block] = scale * y, place + 1
        if place + 1 == _BATCH:
            self.settle_block(block)

    def settle(self) -> None:
        for block in range(len(self.roots)):
            if self.waiting[block]:
                self.settle_block(block)

    def settle_block(self, block: int) -> None:
        root, self.waiting[block] = self.roots[block], 0
        self.unexplained += _reflect_in(root, self.batches[block], empty(len(root)))

    def join(self) -> None:
        self.settle()
        blocks, size, _ = self.roots.shape
        dim = blocks * size
        joined = zeros(dim * (dim + 1)).reshape(1, dim, dim + 1)
        for at in range(dim):
            own = self.roots[at // size, at % size]
            add_share(joined[0, at][at - at % size :], 1.0, own[:size])
            joined[0, at, dim] = own[size]
        self.roots, self.batches = joined, zeros((dim + 1) * _BATCH).reshape(1, dim + 1, _BATCH)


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
