"""The laws from which arms are drawn."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditlab._core.validate import Floats, finite_array, number, one_of, whole
from banditlab._kernels.dice import Dice
from banditlab._kernels.normals import GROUP, LARGEST_NORMAL, place_normals
from banditlab.envs._products import products
from banditlab.envs._sphere import draw_on_sphere

KINDS = ("ball", "sphere", "gaussian", "rademacher", "cube")
# Dropping two coordinates of a point on a sphere leaves one that is uniform in the ball.
_DROPPED = {"ball": 2, "sphere": 0}
_SHORTEST = 1e-100  # squares of shorter arms, over λ and t, would vanish


@dataclass(frozen=True)
class ArmLaw:
    kind: str  # one of KINDS, or "own"
    n_arms: int
    dim: int
    norm: float | None
    own: Floats | None = None  # (rounds, K, d), repeated as needed

    @property
    def entry_scale(self) -> float:
        """Roughly the size of one coordinate."""
        if self.own is not None:
            return math.sqrt(np.square(self.own).mean()) or 1.0
        if self.norm is None and self.kind not in _DROPPED:
            return 1.0
        return (self.norm or 1.0) / math.sqrt(self.dim)

    @property
    def largest_norm(self) -> float | None:
        if self.own is not None:
            return float(np.linalg.norm(self.own, axis=-1).max())
        if self.kind == "gaussian":
            return None
        return self.norm or (1.0 if self.kind in _DROPPED else math.sqrt(self.dim))

    @property
    def largest_entry(self) -> float:
        return self.largest_norm or LARGEST_NORMAL * self.entry_scale

    def draw(self, rng: np.random.Generator, dice: Dice, first: int, count: int) -> Floats:
        """The arms of rounds first, first + 1, ..., as (count, K, d)."""
        shape = (count, self.n_arms, self.dim)
        if self.own is not None:
            return self.own[np.arange(first, first + count) % len(self.own)]
        if self.kind == "rademacher":
            return np.copysign(self.entry_scale, rng.random(shape) - 0.5)
        if self.kind == "cube":
            arms = rng.uniform(-1, 1, shape)
            norms = np.linalg.norm(arms, axis=-1, keepdims=True)
            return np.asarray(arms / np.maximum(norms / (self.norm or np.inf), 1.0))
        if self.kind in _DROPPED:
            return self._on_sphere(dice, first, count, np.zeros(self.dim))[0]
        size = math.prod(shape)
        room = np.empty(size + GROUP)
        start = place_normals(room, dice, first * self.n_arms * self.dim, size)
        return self.entry_scale * room[start : start + size].reshape(shape)

    def draw_with_products(
        self, rng: np.random.Generator, dice: Dice, first: int, count: int, theta: Floats
    ) -> tuple[Floats, Floats]:
        """The arms, and ⟨x, θ⟩ as (count, K)."""
        if self.kind in _DROPPED:
            return self._on_sphere(dice, first, count, theta)
        arms = self.draw(rng, dice, first, count)
        return arms, products(arms, theta[None])

    def _on_sphere(
        self, dice: Dice, first: int, count: int, theta: Floats
    ) -> tuple[Floats, Floats]:
        shape, used = (count, self.n_arms, self.dim), self.dim + _DROPPED[self.kind]
        return draw_on_sphere(dice, first, shape, used, self.norm or 1.0, theta)


def arm_law(arms: Any, n_arms: int | None, dim: int | None, arm_norm: float | None) -> ArmLaw:
    """Check `Linear`'s arguments, and fill in those left out."""
    if isinstance(arms, str):
        return ArmLaw(
            one_of("arms", arms, KINDS),
            whole("n_arms", 10 if n_arms is None else n_arms),
            whole("dim", 10 if dim is None else dim),
            None
            if arm_norm is None
            else number("arm_norm", arm_norm, at_least=_SHORTEST, below=1e150),
        )
    own = finite_array("arms", arms)
    if own.ndim == 0:
        raise ValueError(f"arms is a kind or an array; for their number, write n_arms={arms}")
    if own.ndim not in (2, 3) or not own.size:
        raise ValueError(f"arms must have shape (K, d) or (rounds, K, d), not {own.shape}")
    for name, given, found in (("n_arms", n_arms, own.shape[-2]), ("dim", dim, own.shape[-1])):
        if given not in (None, found):
            raise ValueError(f"arms has shape {own.shape}, so {name} must be {found}, not {given}")
    if 0 < np.abs(own).max() < _SHORTEST:
        raise ValueError(f"every entry of arms is within ±{_SHORTEST:g}; scale them up")
    if arm_norm is not None:
        raise ValueError("arm_norm does not rescale your own arms; leave it out")
    return ArmLaw("own", own.shape[-2], own.shape[-1], None, own.reshape(-1, *own.shape[-2:]))
