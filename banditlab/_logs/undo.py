"""Policies whose `choose` can be taken back, whatever it changed."""

from typing import Any

from banditlab._compiler.bookmark import Bookmark, bookmark
from banditlab._compiler.classes import compiled
from banditlab._compiler.copies import faithful_copy
from banditlab._core.sources import describe_error
from banditlab._core.validate import Bools, Floats
from banditlab.agents._plain_policy import playable


def undoable(policy: Any, stage: Floats, running: list[Any] | None = None) -> Any:
    """`restore` returns to the last `mark`. If `running` lists the policy's random generators,
    those go on."""
    ready = playable(policy)
    found = bookmark(ready, "choose", generators=running is None, scratch=stage)
    return _InPlace(ready, found) if found else _OnACopy(policy, ready, running or [])


def copy_of(policy: Any, memo: dict[int, Any]) -> Any:
    try:
        return faithful_copy(policy, memo)
    except TypeError as error:
        raise ValueError(
            f"on a log a policy is copied, and this one cannot be ({describe_error(error)}); "
            "give its class a __deepcopy__"
        ) from error


@compiled
class _InPlace:
    def __init__(self, policy: Any, bookmark: Bookmark) -> None:
        self.policy, self.bookmark = policy, bookmark

    def choose(self, arms: Floats, mask: Bools) -> Any:
        return self.policy.choose(arms, mask=mask)

    def learn(self, x: Floats, reward: float, arm: int, noise_std: float) -> None:
        self.policy.learn(x, reward, arm=arm, noise_std=noise_std)

    @property
    def done(self) -> Any:
        return self.policy.done

    def mark(self) -> None:
        self.bookmark.mark()

    def restore(self) -> None:
        self.bookmark.restore()

    def release(self) -> None:
        self.bookmark.release()


class _OnACopy:
    """Each `choose` is made by a new copy, which takes the policy's place."""

    def __init__(self, policy: Any, ready: Any, shared: list[Any]) -> None:
        self.policy, self._ready = self._marked = policy, ready
        self._shared = {id(thing): thing for thing in shared}

    def choose(self, arms: Floats, mask: Bools) -> Any:
        self.policy, self._ready = copy_of((self.policy, self._ready), dict(self._shared))
        return self._ready.choose(arms, mask=mask)

    def learn(self, x: Floats, reward: float, arm: int, noise_std: float) -> None:
        self._ready.learn(x, reward, arm=arm, noise_std=noise_std)

    @property
    def done(self) -> Any:
        return self.policy.done

    def mark(self) -> None:
        self._marked = self.policy, self._ready

    def restore(self) -> None:
        self.policy, self._ready = self._marked

    def release(self) -> None:
        pass
