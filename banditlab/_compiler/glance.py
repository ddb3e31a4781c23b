"""Lets others look at a learner in mid-run, with no way to change it."""

import copy
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from banditlab._compiler.copies import faithful_copy
from banditlab._compiler.faces import Model, Policy
from banditlab._compiler.routines import is_ours
from banditlab._core.component import arguments, is_recipe
from banditlab._core.sources import describe_error

# On a built-in model, these change nothing and return nothing that it keeps.
_QUERIES = frozenset({"coef", "gram", "log_det", "predict", "width", "norms", "solve"})


def glance_at(learner: Any) -> Any:
    """It behaves as a copy. One that is compiled is in fact copied only if it has to be."""
    if not getattr(learner, "_slots", None) or not isinstance(learner, Model | Policy):
        return _copy(learner)
    return _Glance(learner, (), cache(partial(_copy, learner)))


def is_all_ours(recipe: Any) -> bool:
    """Then looking changes nothing. Anyone else's learner may refit, or draw a random number."""
    return is_ours(type(recipe)) and all(
        is_all_ours(part) for part in arguments(recipe).values() if is_recipe(part)
    )


def _copy(learner: Any) -> Any:
    try:
        return faithful_copy(learner)
    except Exception as error:
        raise ValueError(
            f"it is measured on a copy, and copying failed with {describe_error(error)}"
        ) from error


class _Glance:
    """A learner, or the part of one that a path leads to. Numbers and queries come from the real
    one. Anything else makes the copy, which answers from then on."""

    def __init__(self, real: Any, path: tuple[str, ...], copied: Callable[[], Any]) -> None:
        object.__setattr__(self, "_about", (real, path, copied))

    def __getattribute__(self, name: str) -> Any:
        real, path, copied = object.__getattribute__(self, "_about")
        if not copied.cache_info().currsize:
            is_query = name in _QUERIES and isinstance(real, Model) and is_ours(type(real))
            if is_query or name == "__class__" or not _may_have(real, name):
                return getattr(real, name)
            if name in vars(real) or name in real._slots.moved:
                value = getattr(real, name)
                if isinstance(value, Model | Policy) and value._slots:
                    return _Glance(value, (*path, name), copied)
                if isinstance(value, int | float | str | np.ndarray):
                    return copy.copy(value)
        return getattr(reduce(getattr, path, copied()), name)

    def __setattr__(self, name: str, value: Any) -> None:
        self.__getattribute__("__setattr__")(name, value)

    def __repr__(self) -> str:
        return repr(object.__getattribute__(self, "_about")[0])


def _may_have(learner: Any, name: str) -> bool:
    return name in vars(learner) or hasattr(type(learner), name)
