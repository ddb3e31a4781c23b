"""Rounds that someone else played: only the arm that was taken has a reward."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from banditlab._core.problem import Layout
from banditlab._core.validate import Bools, Floats, Ints
from banditlab.envs._block import MOST_ARMS_IN_FULL, block_length


class Piece(NamedTuple):
    """Some rows, with their arms as a `Block` has them."""

    arms: Floats
    available: Bools
    actions: Ints
    rewards: Floats


@dataclass(frozen=True, eq=False)
class LoggedRows:
    """n rows in time order. What is the same in every row has a length of 1 there.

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

    def sizes(self) -> tuple[float, float]:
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
        return Layout(self.own[0] if len(self.own) == 1 and not self.contexts.size else None)

    def pieces(self, rows: range | Ints) -> Iterator[tuple[Any, Piece]]:
        """Those rows, a few at a time, each time with the index that picks them."""
        floats = self.contexts.shape[1] + self.n_arms if self.in_blocks else self.n_arms * self.dim
        length = block_length(floats)
        for first in range(0, len(rows), length):
            some = rows[first : first + length]
            index = slice(some.start, some.stop) if isinstance(some, range) else some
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
        traits = np.eye(self.n_arms) if self.traits is None else self.traits
        crossed = traits[None, :, :, None] * contexts[:, None, None, :]
        shape = len(contexts), self.n_arms
        own = np.broadcast_to(own, (*shape, own.shape[2]))
        return np.concatenate([crossed.reshape(*shape, self.dim - own.shape[2]), own], axis=2)


def taken_from(values: Any, index: Any) -> Any:
    return values if len(values) == 1 else values[index]
