"""`python`, and the way from machine code back into the interpreter."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, types

from banditlab._compiler.words import Word

_Method = TypeVar("_Method", bound=Callable[..., Any])
_server = Word("server")  # the address of the Python function that answers
functions: dict[str, Callable[..., None]] = {}


def python(method: _Method) -> _Method:
    """Keep one method of a compiled class in the interpreter, where it may use any library.

    It is for a rare, heavy step, such as a refit. Compiled methods call it with numbers and arrays.
    It sets attributes, and returns nothing. An attribute that compiled methods use must keep its
    type; one that only such methods use may be anything.

    Example:
        >>> import statistics, banditlab as bl
        >>> @bl.compiled
        ... class Median:
        ...     def start(self, problem, seed=0):
        ...         self.seen, self.middle = [], 0.0
        ...         return self
        ...     def predict(self, x):
        ...         return self.middle
        ...     def learn(self, x, y):
        ...         self.refit(y)
        ...     @bl.python
        ...     def refit(self, y):
        ...         self.seen.append(y)
        ...         self.middle = statistics.median(self.seen)
        >>> model = Median().start(bl.Problem(1))
        >>> model.learn([[1], [1], [1]], [1, 9, 2])
        >>> model.predict([1])
        2.0
    """
    if not inspect.isfunction(method):
        raise TypeError("python is for a plain method, and goes on the line right above its def")
    method.request = "call"  # type: ignore[attr-defined]
    return method


def is_python(method: Any) -> bool:
    return hasattr(method, "request")


def python_copy(method: _Method) -> _Method:
    """The same, for a method of ours that changes nothing and returns another such object."""
    method.request = "copy"  # type: ignore[attr-defined]
    return method


def python_function(function: _Method) -> _Method:
    """The same, for a function of ours. It writes its results into arrays that it is given."""
    function.request = "run"  # type: ignore[attr-defined]
    functions[function.__name__] = function
    return function


def stand_in(name: str, method: Any) -> Any:
    """What is compiled in a Python method's place. An edit to its body then compiles nothing."""
    parameters = list(inspect.signature(method).parameters.values())
    bare = inspect.Signature([p.replace(annotation=p.empty, default=p.empty) for p in parameters])
    keywords = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    request = " ".join([method.request, name, *keywords])
    owner = None if method.request == "run" else parameters.pop(0).name
    given = "".join("*" * (p.kind is p.VAR_POSITIONAL) + f"{p.name}, " for p in parameters)
    source = f"def {name}{bare}: return _ask({owner}, {request!r}, ({given}))"
    exec(_code(source), scope := {"__name__": __name__, "_ask": ask})
    function: Any = scope[name]
    function.__defaults__, function.__kwdefaults__ = method.__defaults__, method.__kwdefaults__
    return function


@functools.cache
def _code(source: str) -> Any:
    return compile(source, "<python method>", "exec")


class Pending(Exception):
    """Travels through machine code in place of what Python raised, which waits in `here.error`."""


class _Here(threading.local):
    """What this thread's machine code is in the middle of."""

    def __init__(self) -> None:
        self.error: BaseException | None = None
        self.callers: list[Any] = []  # the objects whose machine code is waiting for Python
        self.changed: dict[int, Any] = {}  # the objects whose slots are yet to be told
        self.retired: list[Any] = []  # what Python has let go of, and machine code may still hold


here = _Here()
_here = Word("here", id(here))


def call_python(api: Any, function: Word, arguments: list[Any]) -> Any:
    """With the GIL held. If the answer is null, the error has gone into `here.error`."""
    builder = api.builder

    def held_in(word: Word) -> Any:
        return builder.inttoptr(builder.load(word.pointer(builder)), api.pyobj)

    def call(name: str, returns: Any, *given: Any) -> None:
        kind = ir.FunctionType(returns, [one.type for one in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)

    answer = api.call_function_objargs(held_in(function), arguments)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
        places = [cgutils.alloca_once(builder, api.pyobj) for _ in range(3)]
        call("PyErr_Fetch", ir.VoidType(), *places)
        call("PyErr_NormalizeException", ir.VoidType(), *places)
        kind, error, frames = map(builder.load, places)
        with builder.if_then(cgutils.is_not_null(builder, frames)):
            call("PyException_SetTraceback", ir.IntType(32), error, frames)
        api.object_setattr_string(held_in(_here), "error", error)
        for one in (kind, error, frames):
            api.decref(one)
    return answer


def leave_if(context: Any, builder: Any, has_failed: Any) -> None:
    """Not with Python's error still set, which a compiled `try` would not survive."""
    with cgutils.if_unlikely(builder, has_failed):
        context.call_conv.return_user_exc(builder, Pending, ())


def serve_with(function: Callable[..., int]) -> None:
    """It is given an object, a request and the arguments. It returns an address, or 0."""
    _server.value = id(function)


class _Constants:
    """Such as dtypes. Numba's own store of them is missing from code that is linked into other."""

    def __init__(self, api: Any) -> None:
        self._api = api

    def add_const(self, value: Any) -> Any:
        return value

    def read_const(self, value: Any) -> Any:
        loaded = self._api.unserialize(self._api.serialize_object(value))
        self._api.decref(loaded)  # Numba keeps what it has unpickled
        return loaded


@numba.extending.intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def ask(typing: Any, thing: Any, request: Any, arguments: Any) -> Any:
    if not isinstance(request, types.StringLiteral):
        return None
    returns = thing if request.literal_value.startswith("copy") else types.none
    given = types.BaseTuple.from_types([types.unliteral(kind) for kind in arguments])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        api = context.get_python_api(builder)
        held = api.gil_ensure()
        context.nrt.incref(builder, given, values[2])  # boxing takes a reference
        text = context.insert_const_string(builder.module, request.literal_value)
        manager = _Constants(api)
        boxed = [
            api.from_native_value(thing, values[0], manager),
            api.string_from_string(text),
            api.from_native_value(given, values[2], manager),
        ]
        answer = call_python(api, _server, boxed)
        address = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
        with builder.if_then(cgutils.is_not_null(builder, answer)):
            builder.store(api.long_as_longlong(answer), address)
        for one in (*boxed, answer):
            api.decref(one)
        api.gil_release(held)
        leave_if(context, builder, cgutils.is_null(builder, answer))
        return builder.inttoptr(builder.load(address), context.get_value_type(returns))

    return returns(thing, request, given), emit
