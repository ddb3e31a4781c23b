"""What goes into a run, and what comes out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROLES = {"bandit": "agent", "regression": "oracle"}  # who plays each game
TOTALS = {
    "bandit": ("pseudo_regret", "regret", "reward"),
    "regression": ("loss", "regret", "hindsight_regret"),
}
# No metric or signal may have one of these names, and a swept argument that does gets a prefix.
RESERVED_COLUMNS = frozenset(
    {"env", "agent", "seed", "seeds", "round", "rounds", "arm", "target", "prediction"}
    | {"metric", "baseline", "covered", "bound", *TOTALS["bandit"], *TOTALS["regression"]}
    | {"recommended", "correct", "stopped", "best_arm_reward"}
)

Metrics = tuple[tuple[str, Any], ...]  # each name, with a built-in's name or a function


@dataclass(frozen=True)
class Rules:
    """How every run of a study is played and logged."""

    game: str = "bandit"  # or "regression"
    delay: int = 0
    batch: int = 1
    audit: bool = False
    trace: bool = False
    metrics: Metrics = ()

    @property
    def role(self) -> str:
        return ROLES[self.game]


@dataclass
class Run:
    """One learner on one environment and seed."""

    seconds: float  # the learner's own, without drawing or compiling
    curves: dict[str, np.ndarray]  # at checkpoints; "round" holds those
    facts: dict[str, Any] = field(default_factory=dict)
    trace: Mapping[str, np.ndarray] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)  # the versions that computed it


class Crash(NamedTuple):
    round: int | None  # 0 if the run did not start, and None if its process took that with it
    message: str
    traceback: str
    is_difference: bool = False  # between compiled and plain, which puts other runs in doubt


class Allowance(NamedTuple):
    """The time that one run may spend comparing compiled code with Python."""

    seconds: float
    runs: int  # that it speaks for; it may also spend a share of their time


class Task(NamedTuple):
    """Some of a match's runs, all on one seed."""

    match: int
    seed: int
    keys: tuple[str, ...]
    traces: Path | None = None  # where they go as they grow; otherwise they stay in memory
    witnessed: tuple[tuple[str, Allowance], ...] = ()  # by key
    until: int | None = None  # a round to stop after, short of the horizon

    def only(self, keys: Collection[str]) -> "Task":
        """Just these of its runs."""
        witnessed = tuple(one for one in self.witnessed if one[0] in keys)
        return self._replace(keys=tuple(keys), witnessed=witnessed)


Outcomes = dict[str, Run | Crash]  # by run key
