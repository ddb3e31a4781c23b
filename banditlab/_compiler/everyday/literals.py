"""Arguments that choose what is compiled, such as `keepdims`."""

from typing import Any

from numba.core import types


def as_written(argument: Any) -> Any:
    """The constant in the call, or the default. None if it is known only when the code runs."""
    if isinstance(argument, types.Literal):
        return argument.literal_value
    if isinstance(argument, types.Omitted):
        return argument.value
    return None if isinstance(argument, types.Type) else argument
