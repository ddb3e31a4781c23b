"""From an index to a vector of the unit ball. docs/environments.md derives the maximiser."""

import math

from banditlab._compiler.arrays import empty
from banditlab._compiler.background import eigh
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.dice import Dice, uniform
from banditlab._kernels.normals import fill_normal

_ROUNDING = 1e-13


def anywhere_in_ball(dim: int, dice: Dice) -> Floats:
    return _scaled_to(_normals(dim, dice), uniform(dice, 1) ** (1.0 / dim))


def direction_of(theta: Floats, dice: Dice) -> Floats:
    """The maximiser of θ·x. For θ = 0, any direction."""
    x = empty(len(theta))
    for j in range(len(x)):
        x[j] = theta[j]
    return _scaled_to(x if _norm(x) != 0.0 else _normals(len(x), dice), 1.0)


def best_in_ball(theta: Floats, gram: Floats, radius: float, dice: Dice) -> Floats:
    """The maximiser of θ·x + radius·‖x‖_{G⁻¹} points at the longest u with ‖u − θ‖_G ≤ radius."""
    dim = len(theta)
    if gram.shape != (dim, dim) or not 0.0 <= radius < math.inf:
        raise ValueError("pick_in_ball needs a (d, d) gram, and a finite radius of at least 0")
    if radius == 0.0:
        return direction_of(theta, dice)
    values, vectors = eigh(gram)
    if not values[0] > 0.0:
        raise ValueError("G is not positive definite, to rounding error; raise reg")
    longest = empty(dim)
    _lengthen(theta, values, vectors, radius, _normals(dim, dice), empty(3 * dim), longest)
    return _scaled_to(longest, 1.0)


@kernel
def _lengthen(
    theta: Floats,
    values: Floats,
    vectors: Floats,
    radius: float,
    lot: Floats,
    work: Floats,
    longest: Floats,
) -> None:
    """In G's eigenbasis, uᵢ = θᵢ + cᵢ/√vᵢ, where cᵢ = aᵢ/(gᵢ + e) and e makes ‖c‖ the radius."""
    dim, least = len(theta), values[0]
    a, g, c = work[:dim], work[dim : 2 * dim], work[2 * dim :]
    e, negligible = 0.0, _ROUNDING * _norm(theta)
    for i in range(dim):
        is_softest = values[i] - least <= min(_ROUNDING * values[-1], 1e-10 * least)
        along = _along(vectors, i, theta)
        g[i] = 0.0 if is_softest else 1.0 - least / values[i]
        a[i] = 0.0 if abs(along) <= negligible else along * least / math.sqrt(values[i])
        e = max(e, abs(a[i]) / radius - g[i])
    for _ in range(100):  # Newton's method, which rises to the root
        slope = 0.0
        for i in range(dim):
            c[i] = a[i] / (g[i] + e) if a[i] != 0.0 else 0.0
            slope += c[i] ** 2 / (g[i] + e) if a[i] != 0.0 else 0.0
        size = _norm(c)
        if size <= radius * (1.0 + 1e-14):
            break
        e += size**2 * (size / radius - 1.0) / slope
    if e == 0.0:  # the hard case: what is left of the radius may go along any of the softest axes
        for i in range(dim):
            a[i] = _along(vectors, i, lot) if g[i] == 0.0 else 0.0
        spare = math.sqrt(max(radius**2 - _norm(c) ** 2, 0.0)) / _norm(a)
        for i in range(dim):
            c[i] += spare * a[i]
    for i in range(dim):
        c[i] /= math.sqrt(values[i])
    for j in range(dim):
        longest[j] = theta[j]
        for i in range(dim):
            longest[j] += c[i] * vectors[j, i]


@kernel
def _along(vectors: Floats, i: int, x: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += vectors[j, i] * x[j]
    return total


@kernel
def _norm(x: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * x[j]
    return math.sqrt(total)


def _normals(dim: int, dice: Dice) -> Floats:
    normals = empty(dim)
    fill_normal(normals, dice, 2)
    return normals  # type: ignore[no-any-return]


def _scaled_to(x: Floats, length: float) -> Floats:
    scale = length / _norm(x)
    for j in range(len(x)):
        x[j] *= scale
    return x
