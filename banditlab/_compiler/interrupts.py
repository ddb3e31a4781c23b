"""Lets machine code hear Ctrl-C.

Asking Python for its signals takes the GIL, which is too slow for a loop. So a thread raises a
flag ten times a second, and loops look at the flag.
"""

import functools
import os
import threading
import time
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from banditlab._compiler.interpreter import call_python, here, leave_if
from banditlab._compiler.words import Word

_SECONDS_UNHEARD = 0.1
_is_time = Word("time_to_listen")


@functools.cache
def start_the_clock() -> None:
    def tick() -> None:
        while True:
            time.sleep(_SECONDS_UNHEARD)
            _is_time.value = 1

    threading.Thread(target=tick, name="banditlab clock", daemon=True).start()


def _restart_the_clock() -> None:
    if start_the_clock.cache_info().currsize:
        start_the_clock.__wrapped__()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_the_clock)


def _hear() -> None:
    """Python runs its signals' handlers as it enters this. A Ctrl-C that a compiled `try` has
    swallowed is raised again."""
    if not isinstance(here.error, Exception | None):
        raise here.error


_hearing = Word("hearing", id(_hear))


def listen(context: Any, builder: Any) -> None:
    """Leave the function if a handler raises. The flag then stays up, so every loop leaves."""
    flag = _is_time.pointer(builder)
    is_due = cgutils.is_true(builder, builder.load_atomic(flag, "monotonic", 8))
    with cgutils.if_unlikely(builder, is_due):
        has_failed = builder.call(_asking(context, builder.module), [])
        builder.store_atomic(builder.zext(has_failed, cgutils.intp_t), flag, "monotonic", 8)
        leave_if(context, builder, has_failed)


def _asking(context: Any, module: Any) -> Any:
    """A function of its own, which keeps the loops short."""
    kind = ir.FunctionType(ir.IntType(1), [])
    function = cgutils.get_or_insert_function(module, kind, "banditlab_ask_for_signals")
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        function.attributes.update({"noinline", "cold"})
        builder = ir.IRBuilder(function.append_basic_block())
        api = context.get_python_api(builder)
        held = api.gil_ensure()
        answer = call_python(api, _hearing, [])
        api.decref(answer)
        api.gil_release(held)
        builder.ret(cgutils.is_null(builder, answer))
    return function
