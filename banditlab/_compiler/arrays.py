"""What compiled code needs of arrays, and NumPy's own functions do not give, or give slowly."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, imputils, types

from banditlab._compiler.errors import BadAnswer, refusal
from banditlab._compiler.jit import in_python, intrinsic, kernel
from banditlab._core.validate import Floats, scalar

_RESCALE = "rescale the data, or raise reg"
_SEVERAL = "with picks, choose must return the indices of so many arms"
_PICK_THEM = "return self.pick_slate(scores, mask), or write scores in place of choose"


@intrinsic
def address(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.ptrtoint(data, context.get_value_type(types.intp))

    return types.intp(array), emit


@in_python(np.empty)
@intrinsic
def empty(typing: Any, length: Any) -> Any:
    """`np.empty(length)`, in a fraction of its time to compile."""
    row = types.float64[::1]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = values[0].type(8)
        memory = context.nrt.meminfo_alloc(builder, builder.mul(values[0], size))
        array = context.make_array(row)(context, builder)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), array.data.type)
        context.populate_array(
            array, data=data, shape=[values[0]], strides=[size], itemsize=size, meminfo=memory
        )
        return array._getvalue()

    return row(types.intp), emit


@intrinsic
def entry(typing: Any, array: Any, at: Any) -> Any:
    """array.flat[at], with no test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.load(builder.gep(data, [values[1]]))

    is_plain = array.layout == "C" and array.dtype == types.float64
    return (types.float64(array, types.intp), emit) if is_plain else None


@intrinsic
def part_at(typing: Any, array: Any, start: Any, shape: Any) -> Any:
    """An uncounted view of a contiguous array of floats, of a length or with a shape, from a flat
    index on. A slice would clamp its ends, and `reshape` may allocate."""
    is_row = isinstance(shape, types.Integer)
    part = array.copy(ndim=1 if is_row else len(shape))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        view, size = context.make_array(part)(context, builder), values[1].type(8)
        lengths = [values[2]] if is_row else cgutils.unpack_tuple(builder, values[2])
        strides = list(itertools.accumulate(lengths[:0:-1], builder.mul, initial=size))[::-1]
        context.populate_array(
            view, data=data, shape=lengths, strides=strides, itemsize=size, meminfo=None
        )
        return view._getvalue()

    sizes = types.intp if is_row else types.UniTuple(types.intp, len(shape))
    return (part(array, types.intp, sizes), emit) if array.layout == "C" else None


def _view(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        view.meminfo, view.parent = view.meminfo.type(None), view.parent.type(None)
        return view._getvalue()

    return array(array), emit


def _read_only_view(typing: Any, array: Any) -> Any:
    return array.copy(readonly=True)(array), _view(typing, array)[1]


# A view that counts no references, so something else must keep the array alive.
uncounted = in_python(lambda array: array)(intrinsic(_read_only_view))
# The same, to write to.
uncounted_target = in_python(lambda array: array)(intrinsic(_view))
# The same, for a learner that must not change the array. In Python that takes a copy.
lent = in_python(np.ndarray.copy)(intrinsic(_read_only_view))


def _converter(dtype: Any) -> Callable[[Any], Any]:
    def convert(values: Any) -> Any:
        return np.ascontiguousarray(np.asarray(values).astype(dtype))

    @in_python(lambda values: np.ascontiguousarray(values, dtype))
    @intrinsic
    def converted(typing: Any, array: Any) -> Any:
        result = types.Array(numba.from_dtype(dtype), getattr(array, "ndim", 1), "C", readonly=True)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if array in (result, result.copy(readonly=False)):
                return imputils.impl_ret_borrowed(context, builder, array, values[0])
            return context.compile_internal(builder, convert, signature, values)

        if not isinstance(array, types.Array | types.List):
            raise refusal(
                f"scores, predictions and the like must be an array, not {array}", "return one"
            )
        return result(array), emit

    return converted


# Any array as a read-only, contiguous one of that type, so that its readers compile once.
as_floats, as_ints, as_flags = map(_converter, (np.float64, np.int64, np.bool_))


@intrinsic
def item(typing: Any, values: Any, index: Any) -> Any:
    """values[index]; or `values` itself, if one number stands for all."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        if not isinstance(values, types.Array):
            return context.cast(builder, given[0], values, types.float64)
        array = context.make_array(values)(context, builder, given[0])
        place = cgutils.get_item_pointer(context, builder, values, array, [given[1]])
        return context.cast(builder, builder.load(place), values.dtype, types.float64)

    is_number = isinstance(values, types.Integer | types.Float)
    return (types.float64(values, types.intp), emit) if is_number or values.ndim == 1 else None


@intrinsic
def has_items(typing: Any, values: Any, count: Any) -> Any:
    """Whether `item` can give so many."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        if not isinstance(values, types.Array):
            return cgutils.true_bit
        size = context.make_array(values)(context, builder, given[0]).nitems
        return builder.icmp_signed("==", size, given[1])

    return types.boolean(values, types.intp), emit


def _finite_answer(given: float) -> float:
    if not abs(given) < np.inf:
        raise BadAnswer("the oracle's answer is not finite", "predict regret_bound", _RESCALE)
    return given


def _as_number_in_python(value: Any) -> float:
    return scalar(
        "the oracle's answer", _finite_answer(value) if isinstance(value, float) else value
    )


@in_python(_as_number_in_python)
@intrinsic
def as_number(typing: Any, value: Any) -> Any:
    """What a user's oracle gave, as a finite float."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.compile_internal(builder, _finite_answer, signature, values)

    if not isinstance(value, types.Integer | types.Float):
        raise refusal(
            f"the oracle must answer with a number here, not {value}", "return float(...)"
        )
    return types.float64(types.float64), emit


@in_python(operator.index)
@intrinsic
def as_index(typing: Any, value: Any) -> Any:
    if not isinstance(value, types.Integer):
        raise refusal(
            f"choose must return an arm's index, not {value}", "return int(...) on every path"
        )
    return types.intp(types.intp), lambda context, builder, signature, values: values[0]


def _as_indices_in_python(value: Any) -> Any:
    indices = np.array(value)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError(f"{_SEVERAL}, not {value!r:.40}; {_PICK_THEM}")
    return indices.astype(np.int64)


def _copied_indices(value: Any) -> Any:
    indices = np.empty(len(value), np.int64)
    for at in range(len(value)):
        indices[at] = value[at]
    return indices


@in_python(_as_indices_in_python)
@intrinsic
def as_indices(typing: Any, value: Any) -> Any:
    """A new array of the whole numbers in an array, a list or a tuple."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.compile_internal(builder, _copied_indices, signature, values)

    is_flat = isinstance(value, types.Array | types.List | types.UniTuple)
    if not (is_flat and getattr(value, "ndim", 1) == 1 and isinstance(value.dtype, types.Integer)):
        raise refusal(f"{_SEVERAL}, not {value}", _PICK_THEM)
    return types.int64[::1](value), emit


def _whole(value: float) -> int:
    if value != int(value):
        raise ValueError("a signal that began as a whole number is none now; start it as 0.0")
    return int(value)


@in_python(lambda value: int(value) if float(value).is_integer() else float(value))
@intrinsic
def as_whole(typing: Any, value: Any) -> Any:
    """A float that should be whole. Python can take it if it is not, and machine code cannot."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.compile_internal(builder, _whole, signature, values)

    return types.int64(types.float64), emit


@kernel
def copy_into(target: Floats, source: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]
