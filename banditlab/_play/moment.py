"""The truth about the round just played, for whatever looks at a run from outside."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

from banditlab._core.validate import Bools, Floats
from banditlab.envs._setting import Setting


class Moment(NamedTuple):
    copy_env: Callable[[], Any]
    theta: Any  # None if it is unknown, like the means
    copy_arms: Callable[[], Floats]
    means: Floats | None
    available: Bools
    is_ball: bool = False
    best_is_highest: bool = True  # whether the best arm is that of the highest mean

    @property
    def ranking_means(self) -> Floats | None:
        """The means, if they tell which arm is best."""
        return self.means if self.best_is_highest else None

    def env(self) -> Any:
        """A copy of the environment, which shows these facts unless it uses their names itself.
        A setting's `means` is a method, which has served by now."""
        env = self.copy_env()
        facts = {"arms": self.copy_arms(), "means": self.means, "available": self.available}
        for name, value in (facts | {"theta": self.theta}).items():
            is_free = not hasattr(env, name) or (name == "means" and isinstance(env, Setting))
            if value is not None and is_free:
                vars(env)[name] = copy.copy(value)
        return env
