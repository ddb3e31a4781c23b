"""Gives an error in a user's machine code the traceback that it would have had in Python.

On its way out, the code leaves a number that stands for its routine and instruction. Lines would
not do, since stored code serves a function wherever it is moved to.
"""

import ast
import linecache
from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from banditlab._compiler.routines import Routine
from banditlab._compiler.words import Word

_OFFSETS = 2**20
_latest = Word("place_of_error")
_functions: dict[int, tuple[Any, str]] = {}  # by routine: its code, and its module's name


def _number(routine: Routine) -> int:
    return int(routine.digest[:10], 16) + 1


def introduce(routines: Iterable[Routine]) -> None:
    for routine in routines:
        function = routine.function
        _functions[_number(routine)] = function.__code__, function.__module__ or "__main__"
        introduce(helper for helper in routine.helpers if helper.is_users)


def clear(builder: Any) -> None:
    builder.store(cgutils.intp_t(0), _latest.pointer(builder))


def mark(exit_: Any, routine: Routine, line: int) -> None:
    """Before an instruction that returns an error. The innermost function has the first word."""
    lines = routine.function.__code__.co_lines()
    offset = next((start for start, _, own in lines if own == line), 0)
    builder = ir.IRBuilder()
    builder.position_before(exit_)
    word = _latest.pointer(builder)
    inner, own = builder.load(word), cgutils.intp_t(_number(routine) * _OFFSETS + offset)
    builder.store(builder.select(cgutils.is_null(builder, inner), own, inner), word)


def take() -> tuple[Any, str, int] | None:
    """The code, module and line of the error that has just come out of machine code."""
    (number, offset), _latest.value = divmod(_latest.value, _OFFSETS), 0
    if number not in _functions:
        return None
    code, module = _functions[number]
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return code, module, next(lines, None) or code.co_firstlineno


def raised_at(error: Exception, code: Any, module: str, line: int) -> Exception:
    linecache.checkcache(code.co_filename)
    text = linecache.getline(code.co_filename, line).rstrip().encode()
    span: dict[str, Any] = {"lineno": line, "end_lineno": line, "end_col_offset": len(text)}
    span["col_offset"] = len(text) - len(text.lstrip())
    raising = ast.Module([ast.Raise(ast.Name("error", ast.Load(), **span), **span)], [])
    stand_in = compile(raising, code.co_filename, "exec").replace(co_name=code.co_name)
    try:
        exec(stand_in, {"__name__": module, "error": error.with_traceback(None)})
    except Exception:
        assert error.__traceback__ is not None
    return error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
