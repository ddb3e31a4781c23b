"""A log of past decisions, read from a table or simulated."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from banditlab._core.component import Component, Sweep, is_recipe, spell
from banditlab._core.problem import Problem
from banditlab._core.remarks import warn
from banditlab._core.scales import scales_of
from banditlab._core.validate import Floats, Ints, brief, fits_in_memory, number, whole
from banditlab._logs import replay_parts
from banditlab._logs.reading import read_log
from banditlab._logs.replay import Replay
from banditlab._logs.rows import LoggedRows
from banditlab._logs.simulation import simulate
from banditlab._play.arena import fitted, new_arena
from banditlab._play.blocks import Blocks
from banditlab._plugins.expression import parse
from banditlab._tables import check_source
from banditlab.envs._block import offered, stage_of

Column = str | int


class Log(Component):
    """Past decisions, a row each: the context, the arm taken, its reward and its propensity.

    `evaluate` scores frozen policies on it, and `compare` replays learning agents. Every column
    without a role is context, so drop those that were recorded after the action. docs/logged.md
    has the details.

    Args:
        source: A file or a DataFrame, as for `Table`.
        action: The column of the arms taken. They are labels, never positions.
        reward, cost: The column of one of them. A reward is minus the cost.
        propensity: The column of the probability with which the logger took that arm, or "uniform".
        arms: Every arm's label, in order. By default those that occur, ascending.
        reward_range: The least and the most that a reward can be. The sure interval needs it.
        missing_rewards: What an empty cell stands for, such as 0; or "drop".
        time: A column by which to order the rows.
        available: A column of 0 and 1 for each arm: a list, or a pattern such as "offered_{arm}".
        arm_features: A table with a row for each arm, labelled under the name of `action`.
        per_arm: Patterns such as "price_{arm}", each for a feature with a column for each arm.
        policies: Policies that the table holds: a pattern for their probabilities, or a column of
            their arms. One, a list, or `{label: one}`.
        min_propensity: The least chance that the logger ever gave an available arm, for replay. By
            default the least that is logged.
        standardise: Standardise the features and add an intercept. If False, they stay as they are.
        features, drop, text, numbers, header, sep, decimal, encoding, sheet: As for `Table`.

    Example:
        >>> import pandas as pd
        >>> rows = {"item": ["b", "a", "b"], "click": [1, 0, 0], "p": [0.8, 0.2, 0.8]}
        >>> Log(pd.DataFrame(rows), action="item", reward="click", propensity="p").arm_names
        ('a', 'b')
    """

    problem: Problem
    arm_names: tuple[str, ...]
    reward_range: tuple[float, float] | None
    _rows: LoggedRows
    _means: Floats | None = None
    _order: Ints | None = None
    _remarks: Sequence[str] = ()
    _games, _source = ("bandit",), Replay

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        for source in (*positional[:1], named.get("source"), named.get("arm_features")):
            if cls is Log and not isinstance(source, Sweep | None):
                check_source(source)  # before it is copied, which an open file would not survive
        return super().__new__(cls, *positional, **named)

    def __init__(
        self,
        source: Any,
        *,
        action: Column | None = None,
        reward: Column | None = None,
        cost: Column | None = None,
        propensity: Column | None = None,
        arms: Sequence[Any] | None = None,
        reward_range: Sequence[float] | None = None,
        missing_rewards: float | str | None = None,
        time: Column | None = None,
        available: str | Sequence[Column] | None = None,
        arm_features: Any = None,
        per_arm: str | Sequence[str] | None = None,
        policies: str | Sequence[str] | Mapping[str, Any] | None = None,
        min_propensity: float | None = None,
        standardise: bool = True,
        features: Sequence[Column] | None = None,
        drop: Sequence[Column] | None = None,
        text: Sequence[Column] | None = None,
        numbers: Sequence[Column] | None = None,
        header: bool | int | None = None,
        footer: int | None = None,
        sep: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8-sig",
        sheet: Column | None = None,
    ) -> None:
        self.reward_range = _checked_range(reward_range)
        if min_propensity is not None:
            min_propensity = number("min_propensity", min_propensity, above=0, at_most=1)
        reading: dict[str, Any] = self._given_arguments | {"reward_range": self.reward_range}
        reading.pop("min_propensity", None)
        read = read_log(**reading)
        arrays = read.contexts, read.traits, read.own, read.available, read.actions, read.rewards
        floor = min_propensity or float(read.propensities.min())
        self._rows = rows = LoggedRows(*arrays, read.propensities, floor).with_fixed_arms_once()
        fits_in_memory("one round", 8 * rows.n_arms * rows.dim, fix="use fewer features or arms")
        self.arm_names, self.policies = tuple(read.arm_names), read.policies
        self._order, self._source_rows = read.order, read.source_rows
        self._outline, self._remarks = read.outline, read.remarks
        self._paths = {
            name: Path(os.path.expanduser(table)).resolve()  # noqa: PTH111 (as the reader does)
            for name, table in {"source": source, "arm_features": arm_features}.items()
            if isinstance(table, str | os.PathLike)
        }
        spans_0 = rows.rewards.min() <= 0 <= rows.rewards.max()
        arm_norm, feature_size = rows.sizes()
        self.problem = Problem(
            rows.dim,
            n_arms=rows.n_arms,
            arm_norm=arm_norm,
            horizon=len(rows),
            **scales_of(rows.rewards, rows.actions, feature_size, centred=not spans_0),
        )

    @staticmethod
    def simulate(
        env: Any,
        agent: Any,
        *,
        seed: int = 0,
        horizon: int | None = None,
        reward_range: Sequence[float] | None = None,
        problem: Problem | None = None,
    ) -> "Log":
        """The log of an agent that plays an environment and learns as it goes.

        Each arm is drawn from the agent's `probabilities`, so the propensities are exact. The log
        keeps the environment's features and problem, and its means, for `evaluate`'s `truth`.

        Args:
            horizon, problem: As in `compare`.
            reward_range: By default (0, 1) if the environment pays clicks or classes, else none.

        Example:
            >>> import banditlab as bl
            >>> len(Log.simulate(bl.Linear(dim=3), bl.Uniform(), horizon=50))
            50
        """
        given = {"seed": seed, "horizon": horizon, "reward_range": reward_range, "problem": problem}
        env, agent = (parse(thing) if isinstance(thing, str) else thing for thing in (env, agent))
        return SimulatedLog(env, agent=agent, **given)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def actions(self) -> Ints:
        """The arm that each row took, as a place in `arm_names`."""
        return self._rows.actions.copy()

    @property
    def rewards(self) -> Floats:
        return self._rows.rewards.copy()

    @property
    def propensities(self) -> Floats:
        return self._rows.propensities.copy()

    def arms_at(self, row: int) -> Floats:
        """The (K, d) features that a policy sees in a row, counted from 0."""
        if whole("row", row, at_least=0) >= len(self):
            raise ValueError(f"row must be below {len(self):,}, the number of rows, not {row}")
        piece, stage = self._rows.piece(slice(row, row + 1)), stage_of(self._rows.new_layout())
        return np.array(offered(piece.arms, 0, stage))

    def replay_rounds(self, seeds: int = 1) -> int:
        """The longest horizon that `compare` can give each of so many seeds."""
        rows, parts = self._rows, whole("seeds", seeds)
        if replay_parts.obstacle(rows):
            return 0
        return replay_parts.sure_rounds(len(rows) // parts, rows.acceptance)

    @property
    def summary(self) -> str:
        """What was read, what replay can yield, and each remark that was warned of."""
        rows = self._rows
        yields = f"about {replay_parts.about(len(rows) * rows.acceptance)} rounds in all"
        facts = (
            f"Mean reward {rows.rewards.mean():.4g}; propensities from "
            f"{rows.propensities.min():.3g} to {rows.propensities.max():.3g}\n"
            f"Replay: {'not possible' if replay_parts.obstacle(rows) else yields}"
        )
        return "\n".join([self._outline, facts, *dict.fromkeys(self._remarks)])

    def _portable_arguments(self) -> dict[str, Any]:
        given = self._given_arguments | self._paths
        if isinstance(policies := given.get("policies"), Mapping):  # an expression has no braces
            given["policies"] = list(policies.values())
        return given

    def _identity(self) -> dict[str, Any]:
        rows = {field.name: getattr(self._rows, field.name) for field in fields(self._rows)}
        return rows | {"problem": vars(self.problem)}


class SimulatedLog(Log):
    def __init__(
        self,
        env: Any,
        *,
        agent: Any,
        seed: int = 0,
        horizon: int | None = None,
        reward_range: Sequence[float] | None = None,
        problem: Problem | None = None,
    ) -> None:
        if not is_recipe(agent):
            raise ValueError(f"{brief(spell(agent))} is not an agent; give one such as Uniform()")
        if isinstance(env, Log):
            raise ValueError("a log cannot be played; simulate an environment, such as Linear()")
        horizon = None if horizon is None else whole("horizon", horizon)
        arena = new_arena(fitted(env, "bandit", horizon), horizon, problem)
        rows, self._means = simulate(arena, agent, whole("seed", seed, at_least=0))
        is_binary = arena.source is Blocks and arena.env.problem.clicks
        self.reward_range = _checked_range(reward_range) or ((0.0, 1.0) if is_binary else None)
        low, high = self.reward_range or (-np.inf, np.inf)
        if (outside := rows.rewards[(rows.rewards < low) | (rows.rewards > high)]).size:
            raise ValueError(f"the reward {outside[0]:g} is outside reward_range; widen it")
        if (sure := np.mean(rows.propensities == 1)) > 0.9:
            warn(
                f"{brief(spell(agent))} gave its arm a probability of 1 in {sure:.0%} of the rows, "
                "so the log says little of any other policy; an agent that explores inside its "
                "choose needs a probabilities method"
            )
        self._rows, self.problem, self._source_rows = rows, arena.problem, len(rows)
        self.arm_names = tuple(getattr(arena.env, "arm_names", map(str, range(rows.n_arms))))
        self.policies, self._paths = {}, {}
        self._outline = f"Simulated {len(rows):,} rows with {rows.n_arms} arms"


SimulatedLog.__name__ = "Log.simulate"  # its label is the call that made it


def _checked_range(limits: Any) -> tuple[float, float] | None:
    if limits is None:
        return None
    if np.ndim(limits) != 1 or len(limits) != 2:
        raise ValueError(f"reward_range must be two numbers, such as (0, 1), not {limits!r:.40}")
    low = number("the least reward", limits[0])
    return low, number("the most reward", limits[1], above=low)
