"""The loop on `Ball`, where a policy chooses a vector."""

from typing import Any

from banditlab._compiler.arrays import as_floats, empty
from banditlab._compiler.classes import compiled
from banditlab._core.validate import Bools, Floats
from banditlab._play.loop import Loop
from banditlab.agents._plain_policy import playable
from banditlab.oracles._starting import defined, has

NO_INDEX = -1  # what a `learn` that asks for `arm` is given


def playable_in_ball(policy: Any, *, noise_varies: bool) -> Any:
    if not defined(policy, "choose_in_ball"):
        raise ValueError(
            "it has no exact choice among all vectors; use OFUL (without a discount), LinUCB or "
            "Greedy on Ridge, Thompson, Uniform, or an agent of your own with choose_in_ball()"
        )
    return playable(policy, "choose_in_ball", noise_varies=noise_varies)


def can_be_audited(policy: Any) -> bool:
    """The audit has to know the ellipsoid, to find the one vector that speaks for all."""
    return has(policy, "interval") and has(getattr(policy, "model", None), "gram")


@compiled
class BallLoop(Loop):
    def play(
        self,
        arms: Floats,
        values: Floats,
        available: Bools,
        noise: Floats,
        noise_std: Floats,
        clicks: bool,
        chosen: Any,
        rewards: Floats,
        intervals: Floats | None,
        first: int,
        last: int,
    ) -> None:
        """`intervals`, (n, 3, 1), gets the worst vector's centre, half-width and true mean."""
        for t in range(first, last):
            theta, std = values[0], noise_std[0, 0]
            if intervals is not None:
                worst = _worst(as_floats(self.policy.model.gram), self.policy.model.coef, theta)
                centres, half_widths = self.interval(worst.reshape((1, len(worst))))
                intervals[t, 0, 0], intervals[t, 1, 0] = centres[0], half_widths[0]
                intervals[t, 2, 0] = _product(worst, theta)
            x = self.choose_in_ball()
            for j in range(len(x)):
                chosen[t, j] = x[j]
            rewards[t] = _product(x, theta) + std * noise[t]
            self.pay(x, rewards[t], NO_INDEX, std)

    def choose_in_ball(self) -> Any:
        x = as_floats(self.policy.choose_in_ball())
        if x.shape != (self.waiting.shape[1] - 3,) or not _product(x, x) <= 1.0 + 2e-9:
            raise ValueError("choose_in_ball must return dim numbers, with a norm of at most 1")
        return x


def _worst(gram: Floats, coef: Floats, theta: Floats) -> Floats:
    """G(θ̂ − θ) has the largest error for its width: if its interval holds, every one does."""
    worst = empty(len(theta))
    for i in range(len(theta)):
        worst[i] = 0.0
        for j in range(len(theta)):
            worst[i] += gram[i, j] * (coef[j] - theta[j])
    return worst  # type: ignore[no-any-return]


def _product(x: Floats, y: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * y[j]
    return total
