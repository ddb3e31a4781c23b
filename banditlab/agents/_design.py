"""The G-optimal design of Kiefer and Wolfowitz."""

import math

import numpy as np
from numpy.typing import ArrayLike

from banditlab._compiler.arrays import as_floats
from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats, finite_array, fits_in_memory, number
from banditlab.oracles._fits.vectors import add_share, zero_matrix, zeros

_CUTOFF = 1e-8  # a direction counts if an arm reaches this share of the longest's norm along it
_MOST_STEPS = 10**7


def g_optimal(arms: ArrayLike, *, tol: float = 0.01) -> Floats:
    """The weights p on the (K, d) arms that minimise the largest g = xᵀ(Σp·zzᵀ)⁻¹x.

    The least possible value is the arms' rank r, and the result has max g ≤ (1 + tol)·r. The arms
    need not span ℝᵈ: a direction in which none reaches 1e-8 of the longest's norm is left out.

    Example:
        >>> g_optimal([[2, 0], [0, 1], [0.5, 0.5]])
        array([0.5, 0.5, 0. ])
    """
    points = finite_array("arms", arms)
    if points.ndim != 2 or not points.size:
        raise ValueError(f"arms must have shape (K, d), not {points.shape}")
    fits_in_memory("the design", 4 * points.size, fix="use fewer arms")
    return Design(check_tolerance(tol)).weights(as_floats(points), np.ones(len(points)))


def check_tolerance(tol: float) -> float:
    return number("tol", tol, at_least=1e-10)


def design_of_orthogonal(norms: Floats, scales: Floats) -> Floats:
    """What `Design` finds for orthogonal arms: equal weights on those that count, if any do."""
    lengths = norms * scales
    counts = (lengths > _CUTOFF * lengths.max()) | (lengths.max() == 0.0)
    return counts / counts.sum()  # type: ignore[no-any-return]


@compiled
class Design:
    """Frank–Wolfe with away steps, in a basis of r of the arms. In that basis every arm has small
    coordinates and the start is I/r, so the inverse stays well conditioned whatever the arms."""

    def __init__(self, tol: float) -> None:
        self.tol = float(tol)

    def weights(self, arms: Floats, scales: Floats) -> Floats:
        return self.solve(arms, scales)[0]

    def solve(self, arms: Floats, scales: Floats) -> tuple[Floats, float, Floats]:
        """For the arms times their scales: p, max g, and their coordinates as (r, K)."""
        count, dim = arms.shape
        weights, coordinates = zeros(count), zero_matrix(min(count, dim), count)
        pivots = zeros(len(coordinates))
        rank = _orthogonalise(
            arms, scales, zero_matrix(dim, count), coordinates, pivots, zeros(count)
        )
        if rank == 0:  # every design is as good
            for arm in range(count):
                weights[arm] = 1.0 / count
            return weights, 0.0, coordinates[:0]
        coordinates = coordinates[:rank]
        _change_basis(coordinates, pivots)
        for pivot in pivots[:rank]:
            weights[int(pivot)] = 1.0 / rank
        work = zero_matrix(rank, rank), zeros(rank), zeros(count), zeros(count)
        return weights, _improve(weights, coordinates, self.tol, *work), coordinates


@kernel
def _orthogonalise(
    arms: Floats,
    scales: Floats,
    rests: Floats,
    coordinates: Floats,
    pivots: Floats,
    squares: Floats,
) -> int:
    """Gram–Schmidt, each time on the arm with the longest rest. Returns the rank."""
    (count, dim), largest = arms.shape, 1e-300
    for arm in range(count):
        for j in range(dim):
            rests[j, arm] = scales[arm] * arms[arm, j]
            largest = max(largest, abs(rests[j, arm]))
    for j in range(dim):
        for arm in range(count):
            rests[j, arm] /= largest
    floor = 0.0
    for rank in range(len(coordinates)):
        _sum_squares(rests, 1.0, squares)
        pivot = _highest(squares)
        length, along = math.sqrt(squares[pivot]), coordinates[rank]
        if length <= floor:
            return rank
        floor, pivots[rank] = max(floor, _CUTOFF * length), pivot
        for j in range(dim):
            add_share(along, rests[j, pivot] / length, rests[j])
        for j in range(dim):
            add_share(rests[j], -rests[j, pivot] / length, along)
    return len(coordinates)


@kernel
def _change_basis(coordinates: Floats, pivots: Floats) -> None:
    """From the orthonormal basis to that of the pivots, by back substitution."""
    for i in range(len(coordinates) - 1, -1, -1):
        pivot = int(pivots[i])
        length = coordinates[i, pivot]
        for arm in range(coordinates.shape[1]):
            coordinates[i, arm] /= length
        for j in range(i):
            add_share(coordinates[j], -coordinates[j, pivot], coordinates[i])


@kernel
def _improve(
    p: Floats,
    coordinates: Floats,
    tol: float,
    inverse: Floats,
    solved: Floats,
    g: Floats,
    cross: Floats,
) -> float:
    """From the uniform design on the basis. Returns max g."""
    rank, count = coordinates.shape
    _sum_squares(coordinates, float(rank), g)
    for i in range(rank):
        inverse[i, i] = rank
    for _ in range(_MOST_STEPS):
        most = least = _highest(g)
        if g[most] <= (1.0 + tol) * rank:
            return float(g[most])
        for arm in range(count):
            least = arm if p[arm] > 0.0 and g[arm] < g[least] else least
        x = most if g[most] - rank >= rank - g[least] else least
        emptying = -p[x] / (1.0 - p[x])
        step = max((g[x] - rank) / (rank * (g[x] - 1.0)), emptying) if g[x] > 1.0 else emptying
        # Sherman–Morrison, for (1 − step)·A + step·xxᵀ.
        shrink, growth = step / (1.0 - step + step * g[x]), 1.0 / (1.0 - step)
        cross[:], solved[:] = 0.0, 0.0
        for i in range(rank):
            add_share(solved, coordinates[i, x], inverse[i])
        for i in range(rank):
            add_share(cross, solved[i], coordinates[i])
            for j in range(rank):
                inverse[i, j] = growth * (inverse[i, j] - shrink * solved[i] * solved[j])
        for arm in range(count):
            g[arm] = growth * (g[arm] - shrink * cross[arm] ** 2)
            p[arm] *= 1.0 - step
        p[x] = 0.0 if step == emptying else p[x] + step
    raise ValueError("the design did not reach its tolerance; raise tol")


@kernel
def _sum_squares(columns: Floats, scale: float, out: Floats) -> None:
    out[:] = 0.0
    for j in range(len(columns)):
        for arm in range(len(out)):
            out[arm] += scale * columns[j, arm] ** 2


@kernel
def _highest(values: Floats) -> int:
    found = 0
    for at in range(len(values)):
        found = at if values[at] > values[found] else found
    return found
