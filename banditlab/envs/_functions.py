"""Arms, noise and noise levels from a user's functions. Each is tried once, before any run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditlab._core.component import takes
from banditlab._core.seeding import make_rng
from banditlab._core.validate import Floats, finite_array, number, vector
from banditlab._kernels.dice import Dice
from banditlab.envs._arms import ArmLaw

# A seed's arms and noise depend on these.
_MOST_ROUNDS_A_CALL = 256
_FLOATS_A_CALL = 2**17
_DRAWS_A_CALL = 1024

NoiseLaw = Callable[[np.random.Generator, int], Any]


@dataclass(frozen=True, kw_only=True)
class CalledArms(ArmLaw):
    """Every call is for the same number of rounds and has a generator of its own, so a round's
    arms depend neither on the horizon nor on how the run is cut into blocks."""

    function: Callable[[np.random.Generator, int], Any]
    rounds_a_call: int
    scale: float

    @property
    def entry_scale(self) -> float:
        return self.scale

    @property
    def largest_norm(self) -> float | None:
        return self.norm

    @property
    def largest_entry(self) -> float:
        return self.norm or 1e150

    def draw(self, rng: np.random.Generator, dice: Dice, first: int, count: int) -> Floats:
        start, skipped = divmod(first, self.rounds_a_call)
        calls = range(start, (first + count - 1) // self.rounds_a_call + 1)
        drawn = [self._call(np.random.default_rng([dice.key % 2**64, call])) for call in calls]
        return np.concatenate(drawn)[skipped : skipped + count]

    def _call(self, rng: np.random.Generator) -> Floats:
        arms = _call_arms(self.function, rng, self.rounds_a_call)
        if arms.shape[1:] != (self.n_arms, self.dim):
            raise ValueError(
                f"arms(rng, rounds) must give n_arms = {self.n_arms} arms of length dim = "
                f"{self.dim} for every round, not an array of shape {arms.shape}"
            )
        if self.norm and (longest := np.linalg.norm(arms, axis=2).max()) > self.norm * (1 + 1e-9):
            raise ValueError(
                f"arms(rng, rounds) gave an arm of norm {longest:g}; arm_norm must be a bound "
                f"on that, not {self.norm:g}"
            )
        return arms


def called_arms(
    function: Any, n_arms: int | None, dim: int | None, arm_norm: float | None, *, fixed: bool
) -> CalledArms:
    trial = _call_arms(function, make_rng(0, "trial"), 1 if fixed else 2)
    _, count, length = trial.shape
    for name, given, found in (("n_arms", n_arms, count), ("dim", dim, length)):
        if given not in (None, found):
            raise ValueError(
                f"arms(rng, rounds) gives shape (rounds, {count}, {length}), so {name} must be "
                f"{found}, not {given}"
            )
    most = max(1, min(_MOST_ROUNDS_A_CALL, _FLOATS_A_CALL // (count * length)))
    law = CalledArms(
        "function",
        count,
        length,
        None if arm_norm is None else number("arm_norm", arm_norm, above=0, below=1e150),
        function=function,
        rounds_a_call=1 if fixed else most,
        scale=math.sqrt(np.square(trial).mean()) or 1.0,
    )
    law._call(make_rng(0, "trial"))
    return law


def _call_arms(function: Any, rng: np.random.Generator, rounds: int) -> Floats:
    arms = finite_array("what arms(rng, rounds) returns", function(rng, rounds))
    if arms.ndim != 3 or len(arms) != rounds or not arms.size:
        raise ValueError(
            f"arms(rng, rounds) must return shape (rounds, K, d); for rounds = {rounds} it gave "
            f"{arms.shape}"
        )
    return arms


class CalledNoise:
    """Every call is for as many draws, so a round's noise depends on neither horizon nor block."""

    def __init__(self, function: NoiseLaw, rng: np.random.Generator) -> None:
        self._function, self._rng, self._left = function, rng, np.empty(0)

    def draw(self, count: int) -> Floats:
        calls = -((len(self._left) - count) // _DRAWS_A_CALL)
        drawn = np.concatenate([self._left, *(self._call() for _ in range(calls))])
        self._left = drawn[count:]
        return drawn[:count]

    def _call(self) -> Floats:
        drawn = self._function(self._rng, _DRAWS_A_CALL)
        return vector(f"what noise(rng, {_DRAWS_A_CALL}) returns", drawn, _DRAWS_A_CALL)


def spread_of(function: NoiseLaw) -> float:
    """The root mean square of a trial, to the two digits that it can be trusted to."""
    if not takes(function, 2):
        raise ValueError("noise must be a function f(rng, rounds), which returns so many draws")
    trial = CalledNoise(function, make_rng(0, "trial")).draw(_FLOATS_A_CALL)
    return float(f"{np.sqrt(np.square(trial).mean()):.2g}")


def noise_levels(function: Callable[[Floats], Any], arms: Floats) -> Floats:
    """As `Block.noise_std` has them, for (n, K, d) arms."""
    levels = finite_array("what noise_std(arms) returns", function(arms.copy()))
    rounds, count, _ = arms.shape
    if levels.shape not in ((), (count,), (1, count), (rounds, 1), (rounds, count)):
        raise ValueError(
            f"noise_std(arms) is given shape (rounds, K, d) = {arms.shape}, and must return "
            f"(rounds, K), (rounds, 1) or (K,), not {levels.shape}"
        )
    if levels.min() < 0:
        raise ValueError(f"noise_std(arms) must not be negative, but gave {levels.min():g}")
    return np.atleast_2d(levels)


def largest_noise_level(function: Callable[[Floats], Any], law: ArmLaw) -> float:
    """Exact for the user's own array of arms; otherwise the largest in a trial."""
    rng = make_rng(0, "trial")
    rounds = max(2, _FLOATS_A_CALL // (law.n_arms * law.dim))
    rounds += rounds == law.n_arms  # or one level a round would pass for one an arm
    trial = law.draw(rng, Dice.from_rng(rng), 0, min(rounds, 1 + max(1000, law.n_arms)))
    levels = noise_levels(function, trial)
    # With K = d, norm(arms, axis=1) has the right shape. Only another shape shows the slip.
    if law.n_arms == law.dim > 1 and _follows_the_features(function, trial):
        raise ValueError(
            "noise_std(arms) is given shape (rounds, K, d), and gave a level for each feature, "
            "not for each arm; work along the last axis, as in norm(arms, axis=-1)"
        )
    return float((levels if law.own is None else noise_levels(function, law.own)).max())


def _follows_the_features(function: Callable[[Floats], Any], arms: Floats) -> bool:
    wider = np.concatenate([arms, arms[..., :1]], axis=2)
    try:
        return bool(np.shape(function(wider)) == (len(arms), wider.shape[2]))
    except Exception:  # it may well fit only arms of the right length
        return False
