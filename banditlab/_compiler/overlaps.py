"""Arrays that share memory, where Numba would let a write go further than it does in NumPy."""

from typing import Any

import numpy as np
from numba.core import cgutils
from numba.np import arrayobj

PRODUCTS = np.dot, np.outer  # like a ufunc of two, they write to a third argument


def _extent(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    array = context.make_array(kind)(context, builder, value)
    shape, strides = (cgutils.unpack_tuple(builder, part) for part in (array.shape, array.strides))
    start, end = arrayobj.get_array_memory_extents(
        context, builder, kind, array, shape, strides, array.data
    )
    return start, end


def apart_from(context: Any, builder: Any, kind: Any, value: Any, others: list[Any]) -> Any:
    """Takes a reference to an array, and gives it back; or one to a copy, if the array overlaps
    any of the others. Each of those is a type and a value."""
    start, end = _extent(context, builder, kind, value)
    overlaps = cgutils.false_bit
    for other in others:
        both = start, end, *_extent(context, builder, *other)
        overlaps = builder.or_(overlaps, arrayobj.extents_may_overlap(context, builder, *both))
    array = context.make_array(kind)(context, builder, value)
    with cgutils.if_unlikely(builder, overlaps):
        size = builder.sub(end, start)
        memory = context.nrt.meminfo_alloc(builder, size)
        data = context.nrt.meminfo_data(builder, memory)
        cgutils.raw_memcpy(builder, data, builder.inttoptr(start, data.type), size, 1)
        first = builder.sub(builder.ptrtoint(array.data, start.type), start)
        context.nrt.decref(builder, kind, value)
        array.data = builder.bitcast(builder.gep(data, [first]), array.data.type)
        array.meminfo, array.parent = memory, array.parent.type(None)
    return array._getvalue()


def check_fits(
    context: Any, builder: Any, target: tuple[Any, Any], source: tuple[Any, Any]
) -> None:
    """For `target += source`: NumPy stretches the source, and never the target."""
    wanted, given = (
        cgutils.unpack_tuple(builder, context.make_array(kind)(context, builder, value).shape)
        for kind, value in (target, source)
    )
    for own, other in zip(reversed(wanted), reversed(given), strict=False):
        differs = builder.icmp_signed("!=", own, other)
        stays = builder.icmp_signed("!=", other, other.type(1))
        with cgutils.if_unlikely(builder, builder.and_(differs, stays)):
            message = "the two sides of an operation in place have different shapes"
            context.call_conv.return_user_exc(builder, ValueError, (message,))
