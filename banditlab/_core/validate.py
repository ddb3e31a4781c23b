"""Checks on what users pass in. Each returns the clean value or raises a one-line ValueError."""

import difflib
import functools
import math
import numbers
import reprlib
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditlab._core import memory

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

LARGEST = 1e150
BE_FINITE = f"hold no NaN, no infinity and nothing beyond ±{LARGEST:g}"


def number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> float:
    """A finite real number within the given limits."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        real = float(value)
        if (
            math.isfinite(real)
            and (above is None or real > above)
            and (at_least is None or real >= at_least)
            and (below is None or real < below)
            and (at_most is None or real <= at_most)
        ):
            return real
    limits = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    wanted = " and".join(f" {word} {edge:g}" for word, edge in limits.items() if edge is not None)
    hint = "; for several, write sweep(a, b, ...)" if isinstance(value, list) else ""
    raise ValueError(f"{name} must be a finite number{wanted}, not {reprlib.repr(value)}{hint}")


def whole(name: str, value: object, *, at_least: int = 1, any_size: bool = False) -> int:
    """A whole number, which unless `any_size` fits in 64 bits. 1e5 counts as one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < at_least:
        raise ValueError(
            f"{name} must be a whole number of at least {at_least}, not {reprlib.repr(value)}"
        )
    if value >= 2**63 and not any_size:
        raise ValueError(f"{name} must be below 2**63, not {reprlib.repr(value)}")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def one_of(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"unknown {name} {reprlib.repr(value)}; {suggest(value, options)}")
    return value


def brief(text: str, longest: int = 200) -> str:
    """The start of a user's text, for an error message to quote."""
    return text if len(text) <= longest else f"{text[:longest]}..."


def suggest(word: object, options: Iterable[str]) -> str:
    """The end of an error message: the nearest option, or else the first few of them."""
    by_folded = {option.casefold(): option for option in options}
    nearest = difflib.get_close_matches(str(word).casefold(), by_folded, n=1)
    if nearest:
        return f"did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    if not names:
        return "there is none to choose from"
    return f"choose from {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}"


def finite_array(name: str, value: Any, *, copy: bool = True) -> Floats:
    """Contiguous floats, free of NaN, infinity and numbers whose squares would overflow."""
    try:
        array = np.asarray(value).astype(np.float64, order="C", casting="same_kind", copy=copy)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of real numbers") from None
    # The first test is the quick one, and nearly always enough.
    if not (np.vdot(array, array) < LARGEST or np.abs(array).max(initial=0.0) < LARGEST):
        raise ValueError(f"{name} must {BE_FINITE}")
    return array


def rows(name: str, value: Any, dim: int) -> Floats:
    """One or more finite vectors, as a (K, dim) array. It may be the very one given."""
    array = finite_array(name, value, copy=False)
    if array.ndim != 2 or array.shape[1] != dim or not len(array):
        raise ValueError(f"{name} must have shape (K, {dim}) with K at least 1, not {array.shape}")
    return array


def vector(name: str, value: Any, dim: int) -> Floats:
    array = finite_array(name, value, copy=False)
    if array.shape != (dim,):
        raise ValueError(f"{name} must have shape ({dim},), not {array.shape}")
    return array


def scalar(name: str, value: Any) -> float:
    if isinstance(value, float) and abs(value) < LARGEST:
        return float(value)
    array = finite_array(name, value)
    if array.size != 1:
        raise ValueError(f"{name} must be one number, not an array of shape {array.shape}")
    return float(array.item())


def available_arms(mask: Any, n_arms: int) -> Bools:
    """A mask as booleans; None leaves every arm available."""
    if mask is None:
        return all_available(n_arms).copy()
    flags = np.asarray(mask)
    if flags.shape != (n_arms,) or not (flags.dtype == bool or set(flags.tolist()) <= {0, 1}):
        raise ValueError(f"mask must hold a 0 or a 1 for each of the {n_arms} arms")
    if not np.count_nonzero(flags):
        raise ValueError("mask is empty; at least one arm must be available")
    return flags.astype(np.bool_)


@functools.lru_cache(maxsize=8)
def all_available(n_arms: int) -> Bools:
    """One array for all callers, so none may change it."""
    return np.ones(n_arms, dtype=np.bool_)


def fits_in_memory(what: str, floats: float, *, fix: str) -> None:
    """Refuse a size up front, since the system would rather kill the process than refuse it."""
    needed, total = 8 * floats, memory.available()
    if needed > total:
        raise ValueError(
            f"{what} needs {needed / 2**30:,.1f} GiB of memory and this process may have "
            f"{total / 2**30:,.1f}; {fix}"
        )
