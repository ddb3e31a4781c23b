"""The truth about the round just played, for whatever looks at a run from outside."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

from banditlab._core.validate import Bools, Floats
from banditlab.envs._ball import Ball
from banditlab.envs._block import Block, row_of


class Moment(NamedTuple):
    copy_env: Callable[[], Any]
    theta: Any  # None if it is unknown, like the means
    copy_arms: Callable[[], Floats]
    means: Floats | None
    available: Bools
    is_ball: bool

    def env(self) -> Any:
        """A copy of the environment, which shows these facts unless it uses their names itself."""
        env = self.copy_env()
        facts = {"arms": self.copy_arms(), "means": self.means, "available": self.available}
        for name, value in (facts | {"theta": self.theta}).items():
            if value is not None and not hasattr(env, name):
                vars(env)[name] = copy.copy(value)
        return env


def moment_in(env: Any, block: Block, row: int) -> Moment:
    return Moment(
        lambda: env._halted_at(block, row) if hasattr(env, "_halted_at") else copy.copy(env),
        None if block.thetas is None else row_of(block.thetas, row),
        lambda: block.arms_of(row),
        row_of(block.values, row) if block.knows_means else None,
        row_of(block.available, row),
        isinstance(env, Ball),
    )
