"""Weighted particles for the SeqSEW posterior, and the moves that keep them fresh.

The posterior is prior(u)·exp(−η·Σₛ(yₛ − clip(u·xₛ, Bₛ))²). It has a spike and a slab in each
coordinate, which a gradient-based sampler does not cross, so moves are independence proposals on
one coordinate at a time.
"""

import math

import numpy as np

from banditlab._compiler.classes import compiled
from banditlab._compiler.jit import inlined, kernel
from banditlab._core.validate import Floats, fits_in_memory
from banditlab._kernels.dice import Dice, uniform
from banditlab._kernels.lanes import (
    LANES,
    clip_lanes,
    copy_padded,
    dot,
    load,
    padded,
    store,
    total,
    zero_lanes,
)


@inlined
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def _from_prior(unit: float, tau: float) -> float:
    """Invert the prior's distribution function: P(|u| > a) = (1 + a/τ)⁻³."""
    signed = 2.0 * unit - 1.0 + 2.0**-52  # never ±1
    return math.copysign(tau * ((1.0 - abs(signed)) ** (-1 / 3) - 1.0), signed)


@inlined
def _from_student(unit: float) -> float:
    """Invert the distribution function of Student's t with two degrees of freedom."""
    signed = 2.0 * unit - 1.0 + 2.0**-52
    return signed * math.sqrt(2.0 / ((1.0 - signed) * (1.0 + signed)))


@inlined
def _proposal_over_prior(value: float, centre: float, sharpness: float, tau: float) -> float:
    """2q/π at a value, for q = ½·π + ½·(centre + t₂/sharpness)."""
    spread = 2.0 + ((value - centre) * sharpness) ** 2
    return (
        1.0 + sharpness / (spread * math.sqrt(spread)) * (2 * tau / 3) * (1 + abs(value) / tau) ** 4
    )


@kernel
def _pull(z: Floats, x: Floats, y: Floats, limits: Floats, own: float) -> float:
    """Σx·(y − clip(z − own·x)): the residuals without one coordinate, against its feature."""
    sums = zero_lanes()
    for s in range(0, len(z), LANES):
        feature = load(x, s)
        others = clip_lanes(load(z, s) - own * feature, load(limits, s))
        sums = sums + feature * (load(y, s) - others)
    return float(total(sums))


@kernel
def _loss_after(
    z: Floats, x: Floats, y: Floats, limits: Floats, step: float, moved: Floats
) -> float:
    """The clipped loss after a step along one feature. Leaves the new forecasts in `moved`."""
    sums = zero_lanes()
    for s in range(0, len(z), LANES):
        forecast = load(z, s) + step * load(x, s)
        store(moved, s, forecast)
        error = load(y, s) - clip_lanes(forecast, load(limits, s))
        sums = sums + error * error
    return float(total(sums))


@compiled
class Particles:
    """History runs along the last axis, and is zero past `seen`, where it adds no loss."""

    def __init__(self, count: int, dim: int, horizon: int | None) -> None:
        floats = count * dim + (count + dim) * (horizon or 1)
        fits_in_memory("SeqSEW", floats, fix="lower particles, dim or horizon")
        self.positions = np.zeros((count, dim))  # uᵢ
        self.weights, self.losses = np.zeros((2, count))  # the weights sum to 1
        self.energies = np.zeros(dim)  # hⱼ = Σxⱼ²
        self.pulls = np.zeros(dim)  # pⱼ = Σxⱼ(y − ŷ), since the last sweep
        self.offspring, self.seen = np.zeros(count, dtype=np.int64), 0
        self.forecasts = np.zeros((count, LANES))  # uᵢ·xₛ
        self.features = np.zeros((dim, LANES))
        self.series = np.zeros((3, LANES))  # yₛ, Bₛ, and room for a particle's moved forecasts

    @kernel
    def restart(self, dice: Dice, tau: float) -> None:
        """Forget the history and draw from the prior."""
        count, dim = self.positions.shape
        for s in range(self.seen):
            self.series[0, s] = self.series[1, s] = 0.0  # a limit of 0 hides the old forecasts
            for j in range(dim):
                self.features[j, s] = 0.0
        self.seen = 0
        for j in range(dim):
            self.energies[j] = self.pulls[j] = 0.0
        for i in range(count):
            self.weights[i], self.losses[i] = 1.0 / count, 0.0
            for j in range(dim):
                self.positions[i, j] = _from_prior(uniform(dice, i * dim + j), tau)

    @kernel
    def predict(self, x: Floats, limit: float) -> float:
        forecast = 0.0
        for i in range(len(self.weights)):
            forecast += self.weights[i] * clip(dot(x, self.positions[i]), limit)
        return forecast

    @kernel
    def observe(self, x: Floats, y: float, limit: float, eta: float, next_eta: float) -> float:
        """Reweight on an observation and a change of η. Returns the surprise."""
        s = self.seen
        self.series[0, s], self.series[1, s] = y, limit
        self.seen += 1
        forecast = 0.0
        for i in range(len(self.weights)):
            self.forecasts[i, s] = dot(x, self.positions[i])
            forecast += self.weights[i] * clip(self.forecasts[i, s], limit)
            loss = (y - clip(self.forecasts[i, s], limit)) ** 2
            self.losses[i] += loss
            self.weights[i] = np.log(self.weights[i]) - eta * loss
        for j in range(len(x)):
            self.features[j, s] = x[j]
            self.energies[j] += x[j] ** 2
            self.pulls[j] += x[j] * (y - forecast)
        surprise = -_normalise(self.weights)
        if next_eta != eta:
            for i in range(len(self.weights)):
                self.weights[i] = np.log(self.weights[i]) + (eta - next_eta) * self.losses[i]
            _normalise(self.weights)
        return surprise

    @kernel
    def is_pulled(self, eta: float) -> bool:
        """Whether the data since the last sweep would move a coordinate by much of its spread."""
        is_pulled = False
        for j in range(len(self.pulls)):
            is_pulled |= 2.0 * eta * self.pulls[j] ** 2 > 0.5 * self.energies[j]
        return is_pulled

    @kernel
    def effective_size(self) -> float:
        return 1.0 / dot(self.weights, self.weights)

    @kernel
    def resample(self, unit: float) -> None:
        """Systematic resampling in place: spare copies move into the slots of the childless."""
        count = len(self.weights)
        reached, placed = 0.0, 0
        for i in range(count):
            reached += self.weights[i] * count
            upto = count if i == count - 1 else min(count, int(reached + unit))
            self.offspring[i], placed = upto - placed, upto
            self.weights[i] = 1.0 / count
        free, length = 0, padded(self.seen)
        for i in range(count):
            for _ in range(self.offspring[i] - 1):
                while self.offspring[free]:
                    free += 1
                self.offspring[free], self.losses[free] = 1, self.losses[i]
                copy_padded(self.forecasts[free], self.forecasts[i][:length])
                for j in range(self.positions.shape[1]):
                    self.positions[free, j] = self.positions[i, j]

    @kernel
    def sweep(self, dice: Dice, eta: float, tau: float) -> None:
        """One Metropolis–Hastings move for each particle and coordinate, in O(N·d·t)."""
        count, dim = self.positions.shape
        length = padded(self.seen)
        y, limits = self.series[0], self.series[1]
        for i in range(count):
            z, spare = self.forecasts[i][:length], self.series[2][:length]
            for j in range(dim):
                x, old, energy = self.features[j], self.positions[i, j], self.energies[j]
                draw = 3 * (i * dim + j)
                unit = uniform(dice, draw)
                if energy == 0.0:
                    self.positions[i, j] = _from_prior(unit, tau)
                    continue
                centre = _pull(z, x, y, limits, old) / energy
                sharpness = math.sqrt(2.0 * eta * energy)
                if uniform(dice, draw + 1) < 0.5:
                    new = _from_prior(unit, tau)
                else:
                    new = centre + _from_student(unit) / sharpness
                loss = _loss_after(z, x, y, limits, new - old, spare)
                odds = math.exp(eta * (self.losses[i] - loss))
                odds *= _proposal_over_prior(old, centre, sharpness, tau)
                if (
                    uniform(dice, draw + 2) * _proposal_over_prior(new, centre, sharpness, tau)
                    < odds
                ):
                    self.positions[i, j], self.losses[i] = new, loss
                    z, spare = spare, z
            copy_padded(self.forecasts[i], z)
        for j in range(dim):
            self.pulls[j] = 0.0

    @kernel
    def pick(self, unit: float) -> int:
        """A particle drawn by weight."""
        for i in range(len(self.weights) - 1):
            unit -= self.weights[i]
            if unit < 0.0:
                return i
        return len(self.weights) - 1

    def mean(self) -> Floats:
        mean = np.zeros(len(self.energies))
        for i in range(len(self.weights)):
            for j in range(len(mean)):
                mean[j] += self.weights[i] * self.positions[i, j]
        return mean

    def make_room(self) -> None:
        """For one more observation."""
        if self.seen == self.series.shape[1]:
            self.forecasts, self.features = _longer(self.forecasts), _longer(self.features)
            self.series = _longer(self.series)


def _longer(history: Floats) -> Floats:
    grown = np.zeros((len(history), padded(3 * history.shape[1] // 2)))
    for row in range(len(history)):
        copy_padded(grown[row], history[row])
    return grown


@kernel
def _normalise(weights: Floats) -> float:
    """Turn log-weights into weights that sum to 1, and return the log of their former sum."""
    largest, mass = -math.inf, 0.0
    for i in range(len(weights)):
        largest = max(largest, weights[i])
    for i in range(len(weights)):
        weights[i] = math.exp(weights[i] - largest)
        mass += weights[i]
    for i in range(len(weights)):
        weights[i] /= mass
    return largest + math.log(mass)
