"""Sixteen floats as one value, which LLVM maps onto whatever vector registers the CPU has.

The rows of a triangular factor are short and uneven, and an auto-vectorised loop spends most of
such a row in its scalar tail. Rows padded with zeros to whole lanes have no tail.

Loads and stores check no bounds: use them on contiguous arrays that are padded.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.unsafe import numbers
from numba.extending import lower_builtin, models, register_model, type_callable

from banditlab._compiler.jit import inlined, intrinsic
from banditlab._core.validate import Floats

LANES = 16
_DOUBLE, _I32 = ir.DoubleType(), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@inlined
def larger(one: float, other: float) -> float:
    """One instruction, where `max` takes several to handle NaN."""
    return one if one > other else other


def padded(length: int) -> int:
    return (length + LANES - 1) // LANES * LANES


def padded_zeros(*shape: int) -> Floats:
    """Zeros whose last axis is rounded up to whole lanes, starting on a cache line."""
    shape = (*shape[:-1], padded(shape[-1]))
    size = math.prod(shape)
    spare = np.zeros(size + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + size].reshape(shape)


def shuffled(builder: Any, left: Any, right: Any, places: Iterable[int]) -> Any:
    """The entries at these places of two vectors, laid end to end."""
    order = list(places)
    return builder.shuffle_vector(left, right, ir.VectorType(_I32, len(order))(order))


def repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _I32(0))
    return shuffled(builder, first, first, [0] * LANES)


def call(builder: Any, name: str, returns: Any, *values: Any, **options: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values, **options)


def _as_vectors(builder: Any, values: Any) -> list[Any]:
    """A number is repeated to fill the lanes."""
    return [value if value.type == _VECTOR else repeat(builder, value) for value in values]


def _place(context: Any, builder: Any, array: Any, values: Any, vector: Any = _VECTOR) -> Any:
    """The address of array[start], for values that begin with that array and start."""
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _is_row(array: Any, dtype: Any = types.float64) -> bool:
    return bool(array.ndim == 1 and array.layout == "C" and array.dtype == dtype)


@intrinsic
def zero_lanes(typing: Any) -> Any:
    return _lanes(), lambda *_: _VECTOR(None)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_place(context, builder, array, values), align=8)

    return (_lanes(array, types.intp), emit) if _is_row(array) else None


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _place(context, builder, array, values), align=8)
        return context.get_dummy_value()

    return (types.none(array, types.intp, _lanes), emit) if _is_row(array) else None


@intrinsic
def load_unpadded(typing: Any, array: Any, start: Any) -> Any:
    """Like `load`, with zeros for the lanes past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = context.make_array(array)(context, builder, values[0]).nitems
        left = repeat(builder, builder.trunc(builder.sub(size, values[1]), _I32))
        inside = builder.icmp_signed("<", left.type(list(range(LANES))), left)
        name, place = f"llvm.masked.load.v{LANES}f64.p0", _place(context, builder, array, values)
        return call(builder, name, _VECTOR, place, _I32(8), inside, _VECTOR(None))

    return (_lanes(array, types.intp), emit) if _is_row(array) else None


@intrinsic
def load_columns(typing: Any, matrix: Any, first: Any, column: Any) -> Any:
    """Two neighbouring columns of sixteen rows, with the last row repeated if there are too few.

    Entries are read two at a time, and sorted into columns in the registers.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, word = context.make_array(matrix)(context, builder, values[0]), values[1].type
        count, length = cgutils.unpack_tuple(builder, array.shape)
        last, start = (builder.mul(row, length) for row in (builder.sub(count, word(1)), values[1]))
        data, pair = builder.gep(array.data, values[2:]), ir.VectorType(_DOUBLE, 2).as_pointer()

        def joined(lanes: range) -> Any:
            if len(lanes) > 1:
                half = len(lanes) // 2
                halves = joined(lanes[:half]), joined(lanes[half:])
                return shuffled(builder, *halves, range(2 * len(lanes)))
            row = builder.add(start, builder.mul(length, word(lanes[0])))
            inside = builder.select(builder.icmp_signed("<", row, last), row, last)
            return builder.load(builder.bitcast(builder.gep(data, [inside]), pair), align=8)

        even, odd = joined(range(0, LANES, 2)), joined(range(1, LANES, 2))
        orders = ([at - at % 2 + side + at % 2 * LANES for at in range(LANES)] for side in (0, 1))
        columns = [shuffled(builder, even, odd, order) for order in orders]
        return context.make_tuple(builder, signature.return_type, columns)

    is_matrix = matrix.ndim == 2 and matrix.layout == "C" and matrix.dtype == types.float64
    return (types.UniTuple(_lanes, 2)(matrix, types.intp, types.intp), emit) if is_matrix else None


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Have sixteen floats brought into the cache. They may lie past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _place(context, builder, array, values, ir.IntType(8))
        for line in (place, builder.gep(place, [_I32(64)])):
            call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _I32(0), _I32(3), _I32(1))
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


def _are_set(context: Any, builder: Any, flags: Any, values: Any) -> Any:
    octets = ir.VectorType(ir.IntType(8), LANES)
    loaded = builder.load(_place(context, builder, flags, values, octets), align=1)
    return builder.icmp_unsigned("!=", loaded, octets(None))


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


@intrinsic
def set_bits(typing: Any, flags: Any, start: Any) -> Any:
    """A bit for each of sixteen flags."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_bits(builder, _are_set(context, builder, flags, values))

    return (types.int64(flags, types.intp), emit) if _is_row(flags, types.boolean) else None


@intrinsic
def where_set(typing: Any, flags: Any, start: Any, lanes: Any, others: Any) -> Any:
    """The lanes whose flag, from flags[start] on, is set; and else the others."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(_are_set(context, builder, flags, values), *values[2:])

    signature = _lanes(flags, types.intp, _lanes, _lanes)
    return (signature, emit) if _is_row(flags, types.boolean) else None


def _lane_by_lane(instructions: Callable[..., Any]) -> Callable[..., Any]:
    """An emitter for an operation on lanes, any of whose other arguments may be numbers."""
    return lambda _, builder, signature, values: instructions(
        builder, *_as_vectors(builder, values)
    )


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _clip(builder: Any, value: Any, high: Any) -> Any:
    below = builder.select(builder.fcmp_ordered("<", high, value), high, value)
    return _larger(builder, builder.fneg(high), below)


@intrinsic
def larger_lanes(typing: Any, left: Any, right: Any) -> Any:
    return right(left, right), _lane_by_lane(_larger)


@intrinsic
def clip_lanes(typing: Any, lanes: Any, limit: Any) -> Any:
    return lanes(lanes, limit), _lane_by_lane(_clip)


def _reduction(name: str, *first: Any, **options: Any) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        full_name = f"llvm.vector.reduce.{name}.v{LANES}f64"
        return call(builder, full_name, _DOUBLE, *first, values[0], **options)

    return intrinsic(lambda typing, lanes: (types.float64(_lanes), emit))


total = _reduction("fadd", _DOUBLE(-0.0), fastmath=("reassoc",))
largest = _reduction("fmax", fastmath=("nnan",))  # for lanes without NaN


@intrinsic
def store_totals(typing: Any, array: Any, start: Any, four: Any) -> Any:
    """The totals of four lanes, side by side. They share their shuffles."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def added(left: Any, right: Any, run: int) -> Any:
            """Neighbouring runs of entries, from the two vectors by turns."""
            size = left.type.count
            starts = [at + side for at in range(0, size, 2 * run) for side in (0, size)]
            firsts = [start + at for start in starts for at in range(run)]
            halves = (shuffled(builder, left, right, [at + by for at in firsts]) for by in (0, run))
            return builder.fadd(*halves)

        def folded(vector: Any) -> Any:
            half = vector.type.count // 2
            halves = (shuffled(builder, vector, vector, range(at, at + half)) for at in (0, half))
            return builder.fadd(*halves, flags=("contract",))

        a, b, c, d = map(folded, cgutils.unpack_tuple(builder, values[2]))
        totals = folded(added(added(a, b, 1), added(c, d, 1), 2))
        builder.store(totals, _place(context, builder, array, values, totals.type), align=8)
        return context.get_dummy_value()

    signature = types.none(array, types.intp, types.UniTuple(_lanes, 4))
    return (signature, emit) if _is_row(array) else None


def _comparison(relation: str) -> Callable[..., Any]:
    """Gives a bit for each lane in which the relation holds, or either side is NaN."""

    emit = _lane_by_lane(
        lambda builder, *sides: _as_bits(builder, builder.fcmp_unordered(relation, *sides))
    )
    return intrinsic(lambda typing, left, right: (types.int64(left, right), emit))


lanes_differ, lanes_reach = _comparison("!="), _comparison(">=")
trailing_zeros: Callable[[int], int] = numbers.trailing_zeros


def _define(operation: Any, instruction: str) -> None:
    """`lanes ∘ lanes` and `number ∘ lanes`."""

    def result_type(left: Any, right: Any) -> Any:
        return right if right == _lanes and left in (right, types.float64) else None

    emit = _lane_by_lane(
        lambda builder, *vectors: getattr(builder, instruction)(*vectors, flags=("contract",))
    )
    type_callable(operation)(lambda context: result_type)
    for left_type in (_LanesType, types.Float):
        lower_builtin(operation, left_type, _LanesType)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@inlined
def dot(a: Floats, b: Floats) -> float:
    """The inner product over the length of `a`, which need not be padded."""
    sums = zero_lanes()
    last = (len(a) - 1) // LANES * LANES
    for i in range(0, last, LANES):
        sums = sums + load(a, i) * load(b, i)
    product: float = total(sums + load_unpadded(a, last) * load_unpadded(b, last))
    return product


@inlined
def add_scaled(target: Floats, scale: float, source: Floats) -> None:
    """target += scale · source, for padded rows."""
    for i in range(0, len(source), LANES):
        store(target, i, load(target, i) + scale * load(source, i))


@inlined
def copy_padded(target: Floats, source: Floats) -> bool:
    """Copy any row into the start of a padded one, and say whether that changed it."""
    changed = 0
    for i in range(0, len(source), LANES):
        part = load_unpadded(source, i)
        changed |= lanes_differ(part, load(target, i))
        store(target, i, part)
    return changed != 0
