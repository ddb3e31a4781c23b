"""Methods of a `Generator`. Each uses up the same random numbers as NumPy's, for the same draw."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import register_jitable
from numba.np.numpy_support import is_nonelike

from banditlab._compiler.everyday.literals import as_written


def integers(
    rng: Any,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = np.int64,
    endpoint: Any = False,
) -> Any:
    if is_nonelike(high):
        return lambda rng, low, high=None, size=None, dtype=np.int64, endpoint=False: rng.integers(
            0, low, size, dtype, endpoint
        )
    return lambda rng, low, high=None, size=None, dtype=np.int64, endpoint=False: rng.integers(
        low, high, size, dtype, endpoint
    )


@register_jitable  # type: ignore[untyped-decorator]
def _by_chance(rng: Any, count: int, size: Any, p: Any) -> Any:
    chances = np.asarray(p)
    if chances.shape != (count,) or not (chances >= 0).all() or abs(chances.sum() - 1) > 1.5e-8:
        raise ValueError("p must have a probability for each choice, and they must add up to 1")
    reached = np.cumsum(1.0 * chances)
    return np.searchsorted(reached / reached[-1], rng.random(size), side="right")


@register_jitable  # type: ignore[untyped-decorator]
def _evenly(rng: Any, count: int, size: Any, p: Any) -> Any:
    return rng.integers(0, count, size)


def choice(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    if as_written(replace) is not True:
        return None
    draw = _evenly if is_nonelike(p) else _by_chance
    if isinstance(a, types.Integer):
        return lambda rng, a, size=None, replace=True, p=None: draw(rng, a, size, p)
    return lambda rng, a, size=None, replace=True, p=None: a[draw(rng, len(a), size, p)]


def multivariate_normal(
    rng: Any, mean: Any, cov: Any, size: Any = None, method: Any = "svd"
) -> Any:
    roots = {"svd": _root_by_svd, "eigh": _root_by_eigh, "cholesky": np.linalg.cholesky}
    root = roots.get(as_written(method))
    if root is None or not (is_nonelike(size) or isinstance(size, types.Integer)):
        return None

    @register_jitable  # type: ignore[untyped-decorator]
    def rows(rng: Any, mean: Any, cov: Any, count: int) -> Any:
        if mean.ndim != 1 or cov.shape != (len(mean), len(mean)):
            raise ValueError("cov must be (d, d), for a mean of length d")
        return mean + rng.standard_normal((count, len(mean))) @ root(1.0 * cov).T

    if is_nonelike(size):
        return lambda rng, mean, cov, size=None, method="svd": rows(rng, mean, cov, 1)[0]
    return lambda rng, mean, cov, size=None, method="svd": rows(rng, mean, cov, size)


@register_jitable  # type: ignore[untyped-decorator]
def _root_by_svd(cov: Any) -> Any:
    vectors, values, _ = np.linalg.svd(cov)
    return vectors * np.sqrt(values)


@register_jitable  # type: ignore[untyped-decorator]
def _root_by_eigh(cov: Any) -> Any:
    values, vectors = np.linalg.eigh(cov)
    return vectors * np.sqrt(np.abs(values))


METHODS = {typing.__name__: typing for typing in (integers, choice, multivariate_normal)}
