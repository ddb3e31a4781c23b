"""The laws from which arms are drawn."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditlab._compiler.arrays import row_at
from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats, finite_array, number, one_of, whole
from banditlab._kernels.dice import Dice
from banditlab._kernels.lanes import LANES, dot, load, store
from banditlab._kernels.normals import LARGEST_NORMAL, fill_normal

KINDS = ("ball", "sphere", "gaussian", "rademacher", "cube")
_SHORTEST = 1e-100  # squares of shorter arms, over λ and t, would vanish


@kernel
def _draw_on_sphere(
    dice: Dice, first: int, used: int, dim: int, radius: float, work: Floats, out: Floats
) -> None:
    """Arms first, first + 1, ...: `used` normals scaled to the radius, of which `dim` are kept.

    They are made a few at a time, in `work`, so that the normals stay in the nearest cache. Whole
    lanes are stored, so an arm spills into the next, which then overwrites it.
    """
    stride, count = used + used % 2, (len(out) - LANES) // dim
    at_once = (len(work) - LANES) // (stride + 1)
    scales, normals = work[:at_once], work[at_once:]
    for done in range(0, count, at_once):
        some = min(at_once, count - done)
        fill_normal(normals[: some * stride], dice, (first + done) * stride)
        for arm in range(some):
            direction = row_at(normals, arm * stride, used)
            scales[arm] = dot(direction, direction)
        for arm in range(some):
            scales[arm] = radius / math.sqrt(scales[arm])
        for arm in range(some):
            for j in range(0, dim, LANES):
                store(out, (done + arm) * dim + j, scales[arm] * load(normals, arm * stride + j))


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
        if self.norm is None and self.kind not in ("ball", "sphere"):
            return 1.0
        return (self.norm or 1.0) / math.sqrt(self.dim)

    @property
    def largest_norm(self) -> float | None:
        if self.own is not None:
            return float(np.linalg.norm(self.own, axis=-1).max())
        if self.kind == "gaussian":
            return None
        return self.norm or (1.0 if self.kind in ("ball", "sphere") else math.sqrt(self.dim))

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
        # Dropping two coordinates of a point on a sphere leaves one that is uniform in the ball.
        used = self.dim + 2 * (self.kind == "ball")
        stride = used + used % 2
        if self.kind == "gaussian":
            normals = np.empty(count * self.n_arms * stride)
            fill_normal(normals, dice, first * self.n_arms * stride)
            return self.entry_scale * normals.reshape(count, self.n_arms, stride)[..., :used]
        arms = np.empty(math.prod(shape) + LANES)
        work = np.zeros(LANES * max(1, 128 // stride) * (stride + 1) + LANES)
        _draw_on_sphere(dice, first * self.n_arms, used, self.dim, self.norm or 1.0, work, arms)
        return arms[:-LANES].reshape(shape)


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
