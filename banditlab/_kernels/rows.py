"""Sums along each row of a matrix whose rows may be short."""

from typing import Any

from banditlab._compiler.arrays import part_at
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import LANES, load, load_unpadded, prefetch, store_totals

# In floats. One round's arms lie just before the next one's, and come from a slow cache.
READ_AHEAD = 1024


@kernel
def products_and_squares(rows: Floats, vector: Floats, products: Floats, squares: Floats) -> None:
    """x·vector and x·x for each row x. The vector and both results are padded."""
    if rows.shape[1] <= LANES:  # the same, but compiled without the loop along a row
        _four_at_a_time(rows, 0, vector, products, squares)
    else:
        _four_at_a_time(rows, (rows.shape[1] - 1) // LANES * LANES, vector, products, squares)


@inlined
def _four_at_a_time(
    rows: Floats, last: int, vector: Floats, products: Floats, squares: Floats
) -> None:
    count, length = rows.shape
    final = rows.size - length
    for four in range((count + 3) // 4):
        start = 4 * four * length
        a = _terms(part_at(rows, start, length), last, vector)
        b = _terms(part_at(rows, min(start + length, final), length), last, vector)
        c = _terms(part_at(rows, min(start + 2 * length, final), length), last, vector)
        d = _terms(part_at(rows, min(start + 3 * length, final), length), last, vector)
        store_totals(products, 4 * four, (a[0], b[0], c[0], d[0]))
        store_totals(squares, 4 * four, (a[1], b[1], c[1], d[1]))


@inlined
def _terms(x: Floats, last: int, vector: Floats) -> tuple[Any, Any]:
    """The `last` lanes of x are the only ones that may be incomplete."""
    prefetch(x, last + READ_AHEAD)
    part = load_unpadded(x, last)
    product, square = part * load(vector, last), part * part
    for j in range(0, last, LANES):
        prefetch(x, j + READ_AHEAD)
        part = load(x, j)
        product, square = product + part * load(vector, j), square + part * part
    return product, square
