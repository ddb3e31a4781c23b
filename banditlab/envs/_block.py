"""Rounds are drawn a block at a time, before any agent chooses."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler.arrays import uncounted
from banditlab._compiler.jit import kernel, merged
from banditlab._core.problem import Layout
from banditlab._core.validate import Bools, Floats

# About 4 MiB of arms: small enough to stay in cache, large enough to hide Python's share.
_FLOATS_PER_BLOCK = 2**19
_LONGEST_BLOCK = 8192
# Arms with no context are kept as one fixed set, which some agents need, up to this many. A round
# of least squares then costs K², where in blocks it costs K.
MOST_ARMS_IN_FULL = 100
_NO_NOISE = np.zeros((1, 1))


class Block(NamedTuple):
    """n rounds. What is the same in every round, or for every arm, has a length of 1 there."""

    arms: Floats  # (n, K, d); or, if the layout is in blocks, (n, 1, p): what each block holds
    values: Floats  # (n, K): the means, or the rewards if those are all that is known
    available: Bools  # (n, K)
    noise: Floats  # (n, picks): a draw serves whichever arm is picked, so that pairs get closer
    noise_std: Floats = _NO_NOISE  # (n, K)
    clicks: bool = False
    knows_means: bool = True
    thetas: Floats | None = None  # (n, d)

    def cut(self, first: int, last: int) -> "Block":
        """Only these rounds."""
        varying = (isinstance(part, np.ndarray) and len(part) > 1 for part in self)
        parts = zip(self, varying, strict=True)
        return Block(*(part[first:last] if varies else part for part, varies in parts))  # type: ignore[arg-type,index]

    def rewards(self) -> Floats:
        """(n, K)."""
        return np.asarray(reward_of(self.values, self.noise_std, self.noise[:, :1], self.clicks))


def earnings_of_single_arms(values: Floats, available: Bools) -> Floats:
    """What `FixedArm` expects over these rounds, for each arm. Masked, it plays at random."""
    if available.all():
        return np.asarray(np.ones(len(values)) @ values)
    at_random = values.mean(axis=1, keepdims=True, where=available)
    return np.asarray(np.where(available, values, at_random).sum(axis=0))


def reward_of(value: Any, noise_std: Any, noise: Any, clicks: bool) -> Any:
    """The noise is uniform for clicks, and else has variance 1."""
    return (noise < value) * 1.0 if clicks else value + noise_std * noise


@merged
def row_of(values: Any, index: int) -> Any:
    return uncounted(values)[index if len(values) > 1 else 0]


@kernel
def place_in_blocks(features: Floats, arms: Floats) -> None:
    """Write the features into each arm's own block."""
    size = len(features)
    for arm in range(len(arms)):
        for j in range(size):
            arms[arm, arm * size + j] = features[j]


def stage_of(layout: Layout) -> Floats:
    """The array in which arms that are in blocks are offered; an empty one if they are not."""
    return np.asarray(layout.arms) if layout.in_blocks else np.empty((0, 0))


@merged
def offered(arms: Floats, row: int, stage: Floats) -> Any:
    """The (K, d) arms of one row of a block."""
    if len(stage):
        place_in_blocks(row_of(arms, row)[0], stage)
        return uncounted(stage)
    return row_of(arms, row)


def block_length(floats_per_round: int) -> int:
    return max(1, min(_LONGEST_BLOCK, _FLOATS_PER_BLOCK // floats_per_round))


def block_lengths(floats_per_round: int, rounds: int) -> Iterator[int]:
    length = block_length(floats_per_round)
    return (min(length, rounds - first) for first in range(0, rounds, length))
