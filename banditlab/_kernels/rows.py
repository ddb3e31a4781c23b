"""Sums along each row of a matrix whose rows may be short."""

from typing import Any

from banditlab._compiler.arrays import row_at
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import LANES, load, load_unpadded, prefetch, store_totals

# In floats. One round's arms lie just before the next one's, and come from a slow cache.
_READ_AHEAD = 1024


@kernel
def products_and_squares(rows: Floats, vector: Floats, products: Floats, squares: Floats) -> None:
    """x·vector and x·x for each row x. The vector and both results are padded."""
    for four in range((len(rows) + 3) // 4):
        first = 4 * four
        a, b = _terms(rows, first, vector), _terms(rows, first + 1, vector)
        c, d = _terms(rows, first + 2, vector), _terms(rows, first + 3, vector)
        store_totals(products, first, (a[0], b[0], c[0], d[0]))
        store_totals(squares, first, (a[1], b[1], c[1], d[1]))


@inlined
def _terms(rows: Floats, row: int, vector: Floats) -> tuple[Any, Any]:
    count, length = rows.shape
    x, last = row_at(rows, min(row, count - 1) * length, length), (length - 1) // LANES * LANES
    prefetch(x, last + _READ_AHEAD)
    part = load_unpadded(x, last)
    product, square = part * load(vector, last), part * part
    for j in range(0, last, LANES):
        prefetch(x, j + _READ_AHEAD)
        part = load(x, j)
        product, square = product + part * load(vector, j), square + part * part
    return product, square
