"""Sums along each row of a matrix whose rows may be short."""

from banditlab._compiler.arrays import entry, row_at
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import (
    LANES,
    load,
    load_columns,
    load_unpadded,
    prefetch,
    store,
    total,
    zero_lanes,
)

_AHEAD = 512
_SHORT = 24  # up to this length, adding up a row's lanes costs more than running them across rows


@kernel
def products_and_squares(rows: Floats, vector: Floats, products: Floats, squares: Floats) -> None:
    """x·vector and x·x for each row x. The vector and both results are padded."""
    count, length = rows.shape
    if not 2 <= length <= _SHORT:
        last = (length - 1) // LANES * LANES
        for row in range(count):
            x = row_at(rows, row * length, length)
            part = load_unpadded(x, last)
            product, square = part * load(vector, last), part * part
            prefetch(x, last + _AHEAD)
            for j in range(0, last, LANES):
                prefetch(x, j + _AHEAD)
                part = load(x, j)
                product, square = product + part * load(vector, j), square + part * part
            products[row], squares[row] = total(product), total(square)
        return
    for first in range(0, count, LANES):
        product, square = zero_lanes(), zero_lanes()
        for j in range(0, length - 1, 2):
            prefetch(rows, first * length + j * LANES + _AHEAD)
            prefetch(rows, first * length + (j + 1) * LANES + _AHEAD)
            left, right = load_columns(rows, first, j)
            product = product + entry(vector, j) * left + entry(vector, j + 1) * right
            square = square + left * left + right * right
        if length % 2:
            right = load_columns(rows, first, length - 2)[1]
            product, square = product + entry(vector, length - 1) * right, square + right * right
        store(products, first, product)
        store(squares, first, square)
