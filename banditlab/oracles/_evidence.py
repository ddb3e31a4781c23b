"""How well a prior explains the examples. docs/bayesian-ridge.md has the formulas.

The prior is θ ~ N(0, σ²/λ·I) on some of the features, and σ is integrated out. The examples come
as triangular roots, one for each block of features.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler.background import eigh
from banditlab._compiler.jit import kernel
from banditlab._core.formulas import TIE
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import dot
from banditlab.oracles._fits.roots import filled_rows, rotate_in
from banditlab.oracles._fits.vectors import add_share, zero_matrix, zeros

# λ is tried at these powers of ten, times the mean ‖x‖².
_POWERS = np.arange(-8, 2, 0.25)
_MULTIPLES, _STEPS = 10**_POWERS, len(_POWERS)
_COST_OF_A_DECADE = 0.5  # in log-evidence, below the mean ‖x‖²: few problems are nearly noiseless
_PLAUSIBLE = 1.0 + 1e-6  # within this of the best log-evidence; the extra settles exact ties
_LEAST_LOSS = 1e-12  # as a share of Σy², when a loss is found by subtracting


class Verdict(NamedTuple):
    score: float  # the highest log-evidence
    reg: float  # the least plausible λ
    loss: float  # the least penalised loss at that λ


class Spectrum(NamedTuple):
    """At any λ the least penalised loss is unexplained + Σ shares·λ/(values + λ)."""

    values: Floats  # the eigenvalues of Σxxᵀ
    shares: Floats  # of Σy², along each
    unexplained: float


def spectrum(roots: Floats, unexplained: float) -> Spectrum:
    """It comes from XXᵀ, which is smaller than XᵀX while there are fewer examples than features."""
    blocks, size, _ = roots.shape
    values, shares, count = zeros(blocks * size), zeros(blocks * size), 0
    for block in range(blocks):
        rows = filled_rows(roots[block])
        if len(rows):
            products = zero_matrix(len(rows), len(rows))
            for i in range(len(rows)):
                for j in range(i + 1):
                    products[i, j] = products[j, i] = dot(rows[i][i:size], rows[j][i:size])
            found, vectors = eigh(products)
            for i in range(len(rows)):
                along = 0.0
                for j in range(len(rows)):
                    along += vectors[j, i] * rows[j, size]
                values[count], shares[count] = max(found[i], 0.0), along**2
                count += 1
    return Spectrum(values[:count], shares[:count], unexplained)


def judge(found: Spectrum, count: int, unit: float) -> Verdict:
    """Too small a λ costs some exploring, and too large a one can leave an arm untried for ever.
    So it takes the least λ whose evidence is near the best."""
    scores, losses, best = zeros(_STEPS), zeros(_STEPS), -math.inf
    for step in range(_STEPS):
        log_det, losses[step] = _at(found.values, found.shares, 1.0 / (unit * _MULTIPLES[step]))
        losses[step] += found.unexplained
        scores[step] = -0.5 * log_det - 0.5 * count * math.log(losses[step])
        scores[step] -= _COST_OF_A_DECADE * max(-_POWERS[step], 0.0)
        best = max(best, scores[step])
    step = 0
    while scores[step] < best - _PLAUSIBLE:
        step += 1
    return Verdict(best, unit * _MULTIPLES[step], losses[step])


@kernel
def _at(values: Floats, shares: Floats, variance: float) -> tuple[float, float]:
    """ln det(G/λ), and the loss that λ adds. Logarithms are slow, so many factors share one."""
    log_det, factor, loss = 0.0, 1.0, 0.0
    for i in range(len(values)):
        growth = 1.0 + values[i] * variance
        factor, loss = factor * growth, loss + shares[i] / growth
        if factor > 1e200:
            log_det, factor = log_det + math.log(factor), 1.0
    return log_det + math.log(factor), loss


def moments(roots: Floats) -> tuple[Floats, Floats]:
    """Σx² and Σyx, for each feature."""
    blocks, size, _ = roots.shape
    energies, pulls = zeros(blocks * size), zeros(blocks * size)
    for at in range(blocks * size):
        first, row = at - at % size, roots[at // size, at % size]
        for j in range(at % size, size if row[at % size] != 0.0 else 0):
            energies[first + j] += row[j] ** 2
            pulls[first + j] += row[j] * row[size]
    return energies, pulls


def support(roots: Floats, squares: float, count: int, reg: float) -> Any:
    """1 for each feature of a forward selection, which goes on while the next one adds more
    evidence than naming it costs, and takes at most a quarter of them. `squares` is Σy²."""
    blocks, size, _ = roots.shape
    dim, loss = blocks * size, squares
    kept, order, steps = zeros(dim), zeros(dim // 4), zero_matrix(dim // 4, size)
    pivots, pulls = moments(roots)  # and later less what the kept features explain
    for j in range(dim):
        pivots[j] += reg
    for taken in range(dim // 4):
        best, highest = -1, math.log(dim / (taken + 1))
        for j in range(dim):
            if not kept[j]:
                pivot = max(pivots[j], reg)
                left = max(1.0 - pulls[j] / pivot * pulls[j] / loss, _LEAST_LOSS)
                gain = -0.5 * count * math.log(left) - 0.5 * math.log(pivot / reg)
                if gain > highest + TIE * count:
                    best, highest = j, gain
        if best < 0:
            break
        # One step of Cholesky's elimination, in this feature's block.
        block, own = divmod(best, size)
        step, length = steps[taken], math.sqrt(max(pivots[best], reg))
        for i in range(own + 1):
            if roots[block, i, i] != 0.0:
                add_share(step, roots[block, i, own] / length, roots[block, i][:size])
        for earlier in range(taken):
            if order[earlier] == block:
                add_share(step, -steps[earlier, own] / length, steps[earlier])
        along, kept[best], order[taken] = pulls[best] / length, 1.0, block
        loss = max(loss - along**2, _LEAST_LOSS * squares)
        for j in range(size):
            pivots[block * size + j] -= step[j] ** 2
            pulls[block * size + j] -= step[j] * along
    return kept


def spectrum_on(kept: Floats, roots: Floats, unexplained: float) -> Spectrum:
    """Of the kept features alone."""
    blocks, size, _ = roots.shape
    most = 0
    for block in range(blocks):
        own = kept[block * size : (block + 1) * size]
        most = max(most, int(dot(own, own)))
    narrow, row = zeros(blocks * most * (most + 1)).reshape(blocks, most, most + 1), zeros(most + 1)
    for at in range(blocks * size):
        block, i = divmod(at, size)
        if roots[block, i, i] != 0.0:
            x, used = zeros(most), 0
            for j in range(size):
                if kept[block * size + j]:
                    x[used], used = roots[block, i, j], used + 1
            unexplained += rotate_in(narrow[block], x, roots[block, i, size], 1.0, row)
    return spectrum(narrow, unexplained)
