"""How θ moves through a run."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import dot
from banditlab.envs._theta import ThetaLaw, random_direction


class ThetaPath(Protocol):
    def draw(self, first: int, count: int) -> Floats:
        """θ in the `count` rounds after `first` played ones: (count, d), or (1, d) if constant."""


class Constant(NamedTuple):
    theta: Floats

    def draw(self, first: int, count: int) -> Floats:
        return self.theta[None]


class Switching:
    """A new θ after each of the listed rounds, or after every `switches` rounds."""

    def __init__(
        self, law: ThetaLaw, rng: np.random.Generator, switches: int | Sequence[int], until: int
    ) -> None:
        self._law, self._rng, self._switches, self._until = law, rng, switches, until
        self._period, self._theta = 0, law.draw(rng, 0)

    def draw(self, first: int, count: int) -> Floats:
        played = np.minimum(np.arange(first, first + count), self._until)
        if isinstance(self._switches, int):
            periods = played // self._switches
        else:
            periods = np.searchsorted(self._switches, played, side="right")
        later = range(self._period + 1, periods[-1] + 1)
        thetas = np.array([self._theta, *(self._law.draw(self._rng, index) for index in later)])
        path: Floats = thetas[periods - self._period]
        self._period, self._theta = int(periods[-1]), thetas[-1]
        return path


class Rotating:
    """Turns at a steady rate in one plane: towards the second own θ, or a random direction."""

    def __init__(self, law: ThetaLaw, rng: np.random.Generator, speed: float, until: int) -> None:
        self._start, self._speed, self._until = law.draw(rng, 0), speed, until
        aimed = law.own is not None and len(law.own) == 2
        towards = law.draw(rng, 1) if aimed else random_direction(rng, law.dim)
        squared_norm = self._start @ self._start
        across = towards - self._start * (towards @ self._start) / (squared_norm or 1.0)
        self._across = across * math.sqrt(squared_norm / (across @ across))

    def draw(self, first: int, count: int) -> Floats:
        angles = self._speed * np.minimum(np.arange(first, first + count), self._until)[:, None]
        return np.asarray(np.cos(angles) * self._start + np.sin(angles) * self._across)


@kernel
def _walk(theta: Floats, norm: float, steps: Floats, path: Floats) -> None:
    for t in range(len(path)):
        for j in range(len(theta)):
            path[t, j] = theta[j]
        if t < len(steps):
            for j in range(len(theta)):
                theta[j] += steps[t, j]
            length = math.sqrt(dot(theta, theta))
            for j in range(len(theta)):
                theta[j] *= norm / length if length > 0.0 else 0.0


class Walking:
    """Gaussian steps, each followed by a return to the sphere on which θ began."""

    def __init__(self, law: ThetaLaw, rng: np.random.Generator, speed: float, until: int) -> None:
        self._theta, self._rng, self._until = law.draw(rng, 0), rng, until
        self._norm = float(np.linalg.norm(self._theta))
        self._step_size = speed * self._norm / math.sqrt(law.dim)

    def draw(self, first: int, count: int) -> Floats:
        moves, dim = min(max(self._until - first, 0), count), len(self._theta)
        path = np.empty((count, dim))
        steps = self._step_size * self._rng.standard_normal((moves, dim))
        _walk(self._theta, self._norm, steps, path)
        return path
