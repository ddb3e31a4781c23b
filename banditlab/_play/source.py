"""Where one seed's rounds come from. Blocks, Gymnasium's steps and logs differ in this alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from banditlab._core.component import spell
from banditlab._core.problem import Layout, Problem
from banditlab._core.signals import Board, Signal
from banditlab._core.validate import Bools, Floats, brief
from banditlab._play.moment import Moment
from banditlab.envs._actions import Action


class Arena(NamedTuple):
    """An environment made ready for a study."""

    env: Any
    problem: Problem  # what agents are told
    source: type["Source"]
    action: Action
    signals: tuple[Signal, ...]
    revealed: tuple[str, ...]  # the signals whose totals are columns of the results
    traced: tuple[str, ...]  # those that a trace holds
    well_specified: bool  # whether the guarantees' assumptions hold


class Preview(NamedTuple):
    """A round that is about to be played, for a rehearsal."""

    arms: Floats
    mask: Bools
    rewards: Any  # one for each arm, or one for all
    noise_std: float


def too_few_rounds(env: Any, own: Problem) -> ValueError:
    return ValueError(f"{brief(spell(env))} has {own.horizon:,} rounds; give its class a horizon")


class Source(ABC):
    """All runs of a seed play its *pieces*, each through a dealer of its own."""

    layout: Layout  # as agents are told it

    def __init__(self, arena: Arena, seed: int) -> None:
        self.arena, self.seed = arena, seed

    @classmethod
    @abstractmethod
    def problem_of(cls, env: Any, horizon: int | None, seeds: Sequence[int]) -> Problem:
        """The environment's own, with the horizon that it will be played for."""

    @classmethod
    def signals_of(cls, env: Any) -> tuple[tuple[Signal, ...], tuple[str, ...], tuple[str, ...]]:
        """As `Arena` has them: all, and the names of those that are added up and traced."""
        return (), (), ()

    @abstractmethod
    def pieces(self, until: int) -> Iterator[tuple[Any, float]]:
        """Each with the share of the run that it stands for. They go on at least to that round."""

    @abstractmethod
    def seat(self, policy: Any, playing: Any, board: Board) -> tuple[Any, Any]:
        """A new dealer, and what the loop is to play in the place of `playing`."""

    @abstractmethod
    def load(self, dealer: Any, piece: Any, played: int) -> int:
        """Returns how many rows the dealer can now offer."""

    @abstractmethod
    def preview(self, dealer: Any, piece: Any, row: int) -> Preview: ...

    @abstractmethod
    def moment(self, dealer: Any, piece: Any) -> Moment:
        """The round that the dealer has just answered."""

    def expect_metrics(self, dealer: Any) -> None:  # noqa: B027
        """Hear, before the first round, that a `moment`'s environment may be looked at."""

    def follow(self, dealer: Any, piece: Any, count: int) -> None:  # noqa: B027
        """Hear that the dealer has answered so many more rounds."""

    def unload(self, dealer: Any) -> None:  # noqa: B027
        """Let go of a piece that nothing will look at again."""

    def rehearse(self, dealer: Any, piece: Any, row: int, number: int) -> None:  # noqa: B027
        """Compare any compiled code of the user's in the dealer with Python."""

    def current(self, dealer: Any, policy: Any) -> Any:
        """The policy, or the copy that has taken its place."""
        return policy

    def seconds(self, dealer: Any) -> float:
        """That the dealer has spent in the environment, and that do not count as the agent's."""
        return 0.0

    def facts(self, dealer: Any, *, has_ended: bool, is_full: bool) -> dict[str, Any]:
        """What a run's end adds to its results; or an error, if that end is a bad one. It
        `has_ended` by itself, and `is_full` if it did or if it has played all that was asked."""
        return {}
