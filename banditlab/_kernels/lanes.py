"""Several floats as one value, which LLVM maps onto whatever vector registers the CPU has.

The rows of a triangular factor are short and uneven, and an auto-vectorised loop spends most of
such a row in its scalar tail. Rows padded with zeros to whole lanes have no tail.

Lanes are 16 floats. A dozen is 12: three such sums and their inputs fit in sixteen registers.
Loads and stores check no bounds: use them on contiguous arrays that are padded.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.unsafe import numbers
from numba.extending import lower_builtin, models, register_model, type_callable

from banditlab._compiler.jit import inlined, intrinsic
from banditlab._core.validate import Floats

LANES, DOZEN = 16, 12
_DOUBLE, _I32 = ir.DoubleType(), ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    """LLVM handles only powers of two well, so the value is a structure of such vectors."""

    def __init__(self, *sizes: int) -> None:
        self.sizes = sizes
        super().__init__(f"Lanes{sum(sizes)}")

    def vectors(self) -> list[Any]:
        return [ir.VectorType(_DOUBLE, size) for size in self.sizes]


_lanes, _dozen = _LanesType(LANES), _LanesType(8, 4)
register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.LiteralStructType(kind.vectors()))
)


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


def repeat(builder: Any, value: Any, size: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, size), ir.Undefined)
    first = builder.insert_element(vector, value, _I32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_I32, size), None))


def call(builder: Any, name: str, returns: Any, *values: Any, **options: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values, **options)


def _pieces(builder: Any, kind: Any, value: Any, sizes: tuple[int, ...]) -> list[Any]:
    """The vectors of lanes, or a number repeated to fill them."""
    if isinstance(kind, _LanesType):
        return [builder.extract_value(value, at) for at in range(len(sizes))]
    return [repeat(builder, value, size) for size in sizes]


def _places(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> list[Any]:
    """The address of each vector, from array[start] on."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    start, places = builder.gep(data, [values[1]]), []
    for vector in kind.vectors():
        places.append(builder.bitcast(start, vector.as_pointer()))
        start = builder.gep(start, [_I32(vector.count)])
    return places


def _is_row(array: Any, dtype: Any = types.float64) -> bool:
    return bool(array.ndim == 1 and array.layout == "C" and array.dtype == dtype)


def _loader(kind: _LanesType) -> Callable[..., Any]:
    def load(typing: Any, array: Any, start: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            places = _places(context, builder, signature, values, kind)
            return cgutils.pack_struct(builder, [builder.load(place, align=8) for place in places])

        return (kind(array, types.intp), emit) if _is_row(array) else None

    return intrinsic(load)


def _zero(kind: _LanesType) -> Callable[..., Any]:
    return intrinsic(lambda typing: (kind(), lambda context, *_: context.get_constant_null(kind)))


load, load_dozen = _loader(_lanes), _loader(_dozen)
zero_lanes, zero_dozen = _zero(_lanes), _zero(_dozen)


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for at, place in enumerate(_places(context, builder, signature, values, lanes)):
            builder.store(builder.extract_value(values[2], at), place, align=8)
        return context.get_dummy_value()

    return (types.none(array, types.intp, lanes), emit) if _is_row(array) else None


@intrinsic
def load_unpadded(typing: Any, array: Any, start: Any) -> Any:
    """Like `load`, with zeros for the lanes past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (place,), (vector,) = _places(context, builder, signature, values, _lanes), _lanes.vectors()
        size = context.make_array(array)(context, builder, values[0]).nitems
        left = repeat(builder, builder.trunc(builder.sub(size, values[1]), _I32), LANES)
        inside = builder.icmp_signed("<", ir.Constant(left.type, list(range(LANES))), left)
        name = f"llvm.masked.load.v{LANES}f64.p0"
        loaded = call(builder, name, vector, place, _I32(8), inside, vector(None))
        return cgutils.pack_struct(builder, [loaded])

    return (_lanes(array, types.intp), emit) if _is_row(array) else None


@intrinsic
def column_dozen(typing: Any, matrix: Any, first: Any, column: Any) -> Any:
    """matrix[first : first + 12, column], with the last row repeated where there are too few."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, word = context.make_array(matrix)(context, builder, values[0]), values[1].type
        count, length = cgutils.unpack_tuple(builder, array.shape)
        last, vectors, row = builder.sub(count, word(1)), [], values[1]
        for kind in _dozen.vectors():
            vectors.append(kind(ir.Undefined))
            for lane in range(kind.count):
                inside = builder.select(builder.icmp_signed("<", row, last), row, last)
                start = builder.gep(array.data, [builder.mul(inside, length)])
                entry = builder.load(builder.gep(start, [values[2]]))
                vectors[-1] = builder.insert_element(vectors[-1], entry, _I32(lane))
                row = builder.add(row, word(1))
        return cgutils.pack_struct(builder, vectors)

    is_matrix = matrix.ndim == 2 and matrix.layout == "C" and matrix.dtype == types.float64
    return (_dozen(matrix, types.intp, types.intp), emit) if is_matrix else None


@intrinsic
def where_set(typing: Any, flags: Any, start: Any, lanes: Any, otherwise: Any) -> Any:
    """The lanes whose flag, from flags[start] on, is set; and a number in the others."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (place,) = _places(context, builder, signature.replace(args=(flags,)), values, _lanes)
        octets = ir.VectorType(ir.IntType(8), LANES)
        loaded = builder.load(builder.bitcast(place, octets.as_pointer()), align=1)
        is_set = builder.icmp_unsigned("!=", loaded, octets(None))
        own, rest = builder.extract_value(values[2], 0), repeat(builder, values[3], LANES)
        return cgutils.pack_struct(builder, [builder.select(is_set, own, rest)])

    signature = _lanes(flags, types.intp, _lanes, types.float64)
    return (signature, emit) if _is_row(flags, types.boolean) else None


def _lane_by_lane(instructions: Callable[..., Any]) -> Callable[..., Any]:
    """An emitter for an operation on lanes, any of whose other arguments may be numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sizes = signature.return_type.sizes
        given = (
            _pieces(builder, *pair, sizes) for pair in zip(signature.args, values, strict=True)
        )
        results = [instructions(builder, *vectors) for vectors in zip(*given, strict=True)]
        return cgutils.pack_struct(builder, results)

    return emit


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
        vector = builder.extract_value(values[0], 0)
        full_name = f"llvm.vector.reduce.{name}.v{LANES}f64"
        return call(builder, full_name, _DOUBLE, *first, vector, **options)

    return intrinsic(lambda typing, lanes: (types.float64(_lanes), emit))


total = _reduction("fadd", _DOUBLE(-0.0), fastmath=("reassoc",))
largest = _reduction("fmax")


def _comparison(relation: str) -> Callable[..., Any]:
    """Gives a bit for each lane in which the relation holds, or either side is NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (left,), (right,) = (
            _pieces(builder, *pair, _lanes.sizes)
            for pair in zip(signature.args, values, strict=True)
        )
        flags = builder.bitcast(builder.fcmp_unordered(relation, left, right), ir.IntType(LANES))
        return builder.zext(flags, ir.IntType(64))

    return intrinsic(lambda typing, left, right: (types.int64(left, right), emit))


lanes_differ, lanes_reach = _comparison("!="), _comparison(">=")
trailing_zeros: Callable[[int], int] = numbers.trailing_zeros


def _define(operation: Any, instruction: str) -> None:
    """`lanes ∘ lanes` and `number ∘ lanes`."""

    def result_type(left: Any, right: Any) -> Any:
        return right if isinstance(right, _LanesType) and left in (right, types.float64) else None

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
