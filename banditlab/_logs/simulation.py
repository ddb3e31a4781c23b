"""A log of an agent's run, whose propensities are exact and whose means are known."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.classes import compiled
from banditlab._compiler.errors import BadAnswer
from banditlab._core.problem import laid_out
from banditlab._core.records import Rules
from banditlab._core.signals import Board, with_board
from banditlab._core.validate import Bools, Floats, fits_in_memory
from banditlab._kernels.choice import likeliest
from banditlab._logs.frozen import own_probabilities
from banditlab._logs.passes import rehearse_on
from banditlab._logs.rows import LoggedRows
from banditlab._play.ledger import Ledger
from banditlab._play.logbook import LONGEST_OPEN_EPISODE
from banditlab._play.loop import ArmLoop
from banditlab._play.pace import Pace
from banditlab._play.source import Arena, Source
from banditlab.agents._plain_policy import playable, start_policy
from banditlab.envs._block import Block
from banditlab.envs._stack import settings_of


class Simulation(NamedTuple):
    rows: LoggedRows
    means: Floats | None  # (n, K): each arm's mean, or else its reward


def simulate(arena: Arena, agent: Any, seed: int) -> Simulation:
    if arena.action == "vector":
        raise ValueError("a log needs a finite set of arms; simulate Linear in place of Ball")
    if arena.action == "slate":
        raise ValueError("a log has one arm in each row; simulate a setting without picks")
    rounds, source = arena.problem.horizon or LONGEST_OPEN_EPISODE, arena.source(arena, seed)
    fits_in_memory("the log", 4 * rounds, fix="lower the horizon")
    board = Board(arena.signals)
    policy = start_policy(agent, with_board(laid_out(arena.problem, source.layout), board), seed)
    method = own_probabilities(policy)
    kind = _AskingInPython if hasattr(method, "is_python") else _Asking if method else _Following
    logger: Any = kind(policy, rounds)
    dealer, _ = source.seat(policy, logger, board)
    loop: Any = ArmLoop(logger, dealer, board.values, (arena.problem.dim, 1, rounds), Rules())
    kept = list(_played(source, loop, rounds))
    source.facts(dealer, has_ended=loop.is_over, is_full=True)
    arms, available, means, actions, rewards = map(_joined, zip(*kept, strict=True))
    if (fixed := source.layout.arms) is not None and not source.layout.in_blocks:
        arms = fixed[None].copy()
    logged = _rows(arms, available, actions, rewards, logger, in_blocks=source.layout.in_blocks)
    rehearse_on(logged, policy, len(logged))
    return Simulation(logged, None if np.isnan(means).any() else means)


def _played(source: Source, loop: Any, rounds: int) -> Iterator[tuple[Any, ...]]:
    """The arms, masks, means, actions and rewards of some rounds at a time."""
    dealer, pace, layout = loop.dealer, Pace(), source.layout
    for piece, _ in source.pieces(rounds):
        row, count = 0, source.load(dealer, piece, loop.played)
        # Only a block as it was drawn tells what was on offer. Else the dealer must be asked.
        is_as_drawn = isinstance(piece, Block) and not settings_of(dealer)
        while row < count and not loop.is_over:
            lines = np.empty((count if is_as_drawn else 1, loop.width))
            row = pace.play(partial(loop.play, lines, loop.played), count, row)
            if is_as_drawn:
                arms, mask, means = piece.arms, piece.available, piece.values
            else:
                arms, mask, means = (part[None] for part in dealer.truth()[:3])
                arms = arms[:, :1, : arms.shape[2] // arms.shape[1]] if layout.in_blocks else arms
            arms = arms[:, :0] if layout.arms is not None and not layout.in_blocks else arms
            if loop.played == len(lines):
                floats = (source.arena.problem.horizon or 0) * (arms[0].size + means.shape[1])
                fits_in_memory("the log", 2 * floats, fix="lower the horizon")
            shown = (
                np.broadcast_to(one, (len(lines), *one.shape[1:])) for one in (arms, mask, means)
            )
            ledger = Ledger(lines, loop, source.arena)
            yield *(part.copy() for part in shown), ledger.actions[:, 0], ledger.rewards[:, 0]


def _joined(pieces: tuple[Any, ...]) -> Any:
    """A round with fewer arms than another has the rest unavailable."""
    if len({piece.shape[1:] for piece in pieces}) > 1:
        most = max(piece.shape[1] for piece in pieces)
        pieces = tuple(
            np.pad(piece, [(0, 0), (0, most - piece.shape[1]), (0, 0)][: piece.ndim])
            for piece in pieces
        )
    return np.concatenate(pieces)


@compiled
class _Following:
    """Plays what a policy without probabilities chooses. Given its random numbers, that is sure."""

    def __init__(self, policy: Any, rounds: int) -> None:
        self.asked, self.policy = policy, playable(policy)
        self.propensities, self.played, self.floor = np.ones(rounds), 0, 1.0

    def choose(self, arms: Floats, mask: Bools) -> Any:
        self.floor = 0.0
        return self.policy.choose(arms, mask=mask)

    def learn(self, x: Floats, reward: float, arm: int, noise_std: float) -> None:
        self.policy.learn(x, reward, arm=arm, noise_std=noise_std)


@compiled
class _Asking(_Following):
    """The policy makes its own choice, since it may keep accounts of what it has chosen."""

    def choose(self, arms: Floats, mask: Bools) -> Any:
        chances = as_floats(self.asked.probabilities(lent(arms), lent(mask)))
        likeliest(chances, mask)
        arm = self.policy.choose(lent(arms), mask=lent(mask))
        if not (0 <= arm < len(chances) and chances[arm] > 0.0):
            raise BadAnswer("it chose an arm to which its probabilities give no chance", "choose")
        for other in range(len(mask)):
            self.floor = min(self.floor, max(chances[other], 0.0) if mask[other] else 1.0)
        self.propensities[self.played] = min(chances[arm], 1.0)
        self.played += 1
        return arm


class _AskingInPython(_Asking):
    choose = _Asking.choose  # a method of its own keeps a subclass from being compiled


def _rows(
    arms: Floats, available: Bools, actions: Any, rewards: Floats, logger: Any, *, in_blocks: bool
) -> LoggedRows:
    n_arms = available.shape[1]
    return LoggedRows(
        contexts=arms[:, 0] if in_blocks else np.empty((1, 0)),
        traits=None if in_blocks else np.empty((n_arms, 0)),
        own=np.empty((1, n_arms, 0)) if in_blocks else arms,
        available=available[:1].copy() if available.all() else available,
        actions=actions,
        rewards=rewards,
        propensities=logger.propensities[: len(actions)].copy(),
        floor=logger.floor,
    )
