"""Where NumPy and Numba keep things in memory. Neither promises it, so it is checked at import."""

import ctypes
from typing import Any

import numba
import numpy as np
from numba.core import datamodel, types

_WORD = 8
# `slots` writes an array's fields in this order, and `bookmark` reads them.
_ARRAY_FIELDS = ("meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides")
COUNT_AT, ITEM_SIZE_AT, DATA_AT = (
    _WORD * _ARRAY_FIELDS.index(name) for name in ("nitems", "itemsize", "data")
)


def state_regions(bits: Any) -> list[tuple[int, int]] | None:
    """The address and size of each piece of a bit generator's state; None if they are not known."""
    if hasattr(bits, "state_array"):  # one of ours
        return [(bits.state_array.ctypes.data, bits.state_array.nbytes)]
    if type(bits) is not np.random.PCG64:
        return None
    outer = bits.ctypes.state_address  # a pointer to the two 128-bit numbers, then half a draw
    return [(outer, 16), (ctypes.c_ssize_t.from_address(outer).value, 32)]


def check_layouts() -> None:
    for what, is_as_assumed in (
        (f"the arrays of Numba {numba.__version__}", _arrays_are_as_assumed),
        (f"the PCG64 of NumPy {np.__version__}", _pcg64_is_as_assumed),
    ):
        if not is_as_assumed():
            raise ImportError(
                f"banditlab does not know the memory layout of {what}; upgrade banditlab, or "
                "install an earlier version of that library, on a 64-bit Python"
            )


def _arrays_are_as_assumed() -> bool:
    model = datamodel.default_manager[types.Array(types.float64, 1, "C")]
    try:
        positions = [model.get_field_position(name) for name in _ARRAY_FIELDS]
    except KeyError:
        return False
    return positions == list(range(model.field_count)) and np.intp().itemsize == _WORD


def _pcg64_is_as_assumed() -> bool:
    """Putting the regions' bytes back must take a draw back."""
    bits = np.random.PCG64(0)
    regions, before = state_regions(bits) or [], bits.state
    end = id(bits) + type(bits).__basicsize__
    if not all(id(bits) <= place <= end - size for place, size in regions):
        return False  # reading there might crash
    saved = [ctypes.string_at(place, size) for place, size in regions]
    np.random.Generator(bits).random(dtype=np.float32)  # which leaves half a draw over
    for (place, size), content in zip(regions, saved, strict=True):
        ctypes.memmove(place, content, size)
    return bits.state == before
