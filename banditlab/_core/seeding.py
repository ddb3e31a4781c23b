"""Independent random streams from one seed."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from banditlab._core.validate import fits_in_memory, whole

# Stored runs are keyed on this. Raise it when a release changes what any seed draws or computes.
STREAM_VERSION = 4
FLOATS_PER_RUN = 1000  # that its results take, roughly


def listed_seeds(seeds: Any) -> list[int]:
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        count = whole("seeds", seeds)
        fits_in_memory("the study", FLOATS_PER_RUN * count, fix="use fewer seeds")
        return list(range(count))
    listed = [whole("each seed", seed, at_least=0) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError("seeds must be a count, or a list with at least one seed and none twice")
    return listed


def make_rng(seed: int, purpose: str) -> np.random.Generator:
    """A generator for one purpose, independent of every other purpose under the same seed.

    An environment and an agent get the same seed. If both called `np.random.default_rng(seed)`,
    the agent's first draw could be θ itself.
    """
    key = zlib.crc32(purpose.encode())
    entropy = whole("seed", seed, at_least=0, any_size=True)
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(key,)))
