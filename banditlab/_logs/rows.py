"""Rounds that someone else played: only the arm that was taken has a reward."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from banditlab._core.problem import Layout, Problem
from banditlab._core.scales import scales_of
from banditlab._core.seeding import make_rng
from banditlab._core.validate import Bools, Floats, Ints
from banditlab.envs._block import MOST_ARMS_IN_FULL, block_length, offered, stage_of

Rows = range | Ints
PROPENSITY_ROUNDING = 0.02  # as a share: 1/3 may be logged as 0.33, and 1/6 as 0.17


class Piece(NamedTuple):
    """Some rows, with their arms as a `Block` has them."""

    arms: Floats
    available: Bools
    actions: Ints
    rewards: Floats


@dataclass(frozen=True, eq=False)
class LoggedRows:
    """n rows, in the order of time or else in a random one. What is the same in every row has a
    length of 1 there.

    An arm's features are the row's context crossed with the arm's `traits`, and then the arm's
    `own`. Without traits, each arm has the context in a block to itself.
    """

    contexts: Floats  # (n, p)
    traits: Floats | None  # (K, q)
    own: Floats  # (n, K, m)
    available: Bools  # (n, K)
    actions: Ints
    rewards: Floats
    propensities: Floats
    floor: float  # c, the least chance that the logger gave an available arm, taken or not
    weights: Floats | None = None  # how many rows of the whole log each stands for
    users: Ints | None = None  # numbered from 0 at random
    slates: Ints | None = None  # rows that share one were shown together

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def n_arms(self) -> int:
        return int(self.available.shape[1])

    @property
    def dim(self) -> int:
        crossed = self.n_arms if self.traits is None else self.traits.shape[1]
        return int(crossed * self.contexts.shape[1] + self.own.shape[2])

    @cached_property
    def most_offered(self) -> int:
        return int(self.available.sum(axis=1).max())

    @property
    def acceptance(self) -> float:
        """The share of rows that replay accepts: c, unless that was rounded up past 1/K."""
        return min(self.floor, 1 / self.most_offered)

    @property
    def in_blocks(self) -> bool:
        return self.traits is None and not self.own.size

    @cached_property
    def is_typical(self) -> Bools:
        """A sample that needs no weights, for learners, which need not take any."""
        if self.weights is None:
            return np.ones(len(self), dtype=np.bool_)
        chances: Floats = self.weights / self.weights.max()
        return make_rng(0, "thinning").random(len(self)) < chances

    @cached_property
    def queue(self) -> Rows:
        """The rows for replay, of which each seed takes a stretch. A user's are together."""
        if self.weights is None and self.users is None:
            return range(len(self))
        rows = np.flatnonzero(self.is_typical)
        return rows if self.users is None else rows[np.argsort(self.users[rows], kind="stable")]

    @cached_property
    def clump(self) -> float:
        """Rows that may be accepted or rejected together: those of the average row's user."""
        if self.users is None:
            return 1.0
        sizes = np.bincount(self.users[self.is_typical])
        return float(sizes @ sizes / sizes.sum())

    def problem(self) -> Problem:
        rewards, actions = self.rewards[self.is_typical], self.actions[self.is_typical]
        spans_0 = rewards.min() <= 0 <= rewards.max()
        arm_norm, feature_size = self._sizes()
        scales = scales_of(rewards, actions, feature_size, centred=not spans_0)
        return Problem(self.dim, n_arms=self.n_arms, arm_norm=arm_norm, horizon=len(self), **scales)

    def without_context(self) -> "LoggedRows":
        return replace(self, contexts=np.ones((len(self), 1))) if self.contexts.size else self

    def _sizes(self) -> tuple[float, float]:
        """A bound on ‖x‖, and the root mean square of the arms' entries."""
        traits = np.ones(1) if self.traits is None else np.square(self.traits).sum(axis=1)
        contexts = np.einsum("np,np->n", self.contexts, self.contexts)
        own = np.einsum("nkm,nkm->nk", self.own, self.own)
        largest = traits.max() * contexts.max() + own.max()
        mean = traits.mean() * contexts.mean() + own.mean()
        return float(np.sqrt(largest)), float(np.sqrt(mean / self.dim))

    def with_fixed_arms_once(self) -> "LoggedRows":
        """If the arms never change, they are kept as the one set that some agents need."""
        if self.own.size or self.contexts.shape[1] != 1 or np.ptp(self.contexts):
            return self
        if self.traits is None and self.n_arms > MOST_ARMS_IN_FULL:
            return self
        traits = np.eye(self.n_arms) if self.traits is None else self.traits
        arms, nothing = (traits * self.contexts[0])[None], np.empty((self.n_arms, 0))
        return replace(self, contexts=np.empty((1, 0)), traits=nothing, own=arms)

    def new_layout(self) -> Layout:
        if self.in_blocks:
            return Layout(np.zeros((self.n_arms, self.dim)), in_blocks=True)
        if self.traits is None:
            return Layout(bordered=(self.n_arms, self.own.shape[2]))
        return Layout(self.own[0] if len(self.own) == 1 and not self.contexts.size else None)

    def arms_at(self, row: int) -> Floats:
        return np.array(offered(self._arms(slice(row, row + 1)), 0, stage_of(self.new_layout())))

    def pieces(self, rows: Rows) -> Iterator[tuple[Any, Piece]]:
        """Those rows, a few at a time, each time with the index that picks them."""
        floats = self.contexts.shape[1] + self.n_arms if self.in_blocks else self.n_arms * self.dim
        length = block_length(floats)
        for first in range(0, len(rows), length):
            index = as_index(rows[first : first + length])
            yield index, self.piece(index)

    def piece(self, index: slice | Ints) -> Piece:
        available = taken_from(self.available, index)
        return Piece(self._arms(index), available, self.actions[index], self.rewards[index])

    def _arms(self, index: slice | Ints) -> Floats:
        contexts, own = taken_from(self.contexts, index), taken_from(self.own, index)
        if self.in_blocks:
            return contexts.reshape(len(contexts), 1, -1)  # type: ignore[no-any-return]
        if not self.contexts.size:
            return own  # type: ignore[no-any-return]
        length, width = contexts.shape
        arms, shared = np.zeros((length, self.n_arms, self.dim)), self.dim - own.shape[2]
        arms[:, :, shared:] = own
        crossed = arms[:, :, :shared].reshape(length, self.n_arms, -1, width)  # still a view
        if self.traits is None:
            np.einsum("nkkp->nkp", crossed)[:] = contexts[:, None]
        else:
            np.multiply(self.traits[:, :, None], contexts[:, None, None], out=crossed)
        return arms


def as_index(rows: Rows) -> slice | Ints:
    return slice(rows.start, rows.stop) if isinstance(rows, range) else rows


def taken_from(values: Any, index: Any) -> Any:
    if len(values) == 1:
        return values
    return values[index] if isinstance(index, slice) else values.take(index, axis=0)  # the faster
