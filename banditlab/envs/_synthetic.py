"""One seed's rounds of a synthetic environment."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditlab._core.formulas import logistic
from banditlab._core.problem import Layout
from banditlab._core.seeding import make_rng
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.choice import every_arm
from banditlab._kernels.dice import Dice
from banditlab.envs._arms import ArmLaw
from banditlab.envs._block import Block
from banditlab.envs._functions import CalledNoise, NoiseLaw, noise_levels
from banditlab.envs._paths import Constant, ThetaPath
from banditlab.envs._products import products
from banditlab.envs._theta import random_direction

# Each has mean 0 and variance 1.
NOISES: dict[str, NoiseLaw] = {
    "gaussian": lambda rng, count: rng.standard_normal(count),
    "uniform": lambda rng, count: rng.uniform(-math.sqrt(3), math.sqrt(3), count),
    "student": lambda rng, count: rng.standard_t(3, count) / math.sqrt(3),
}


@dataclass(frozen=True)
class World:
    """A synthetic environment's checked settings, apart from θ."""

    arms: ArmLaw
    fixed_arms: bool
    noise: str | NoiseLaw
    noise_std: float | Callable[[Floats], Any]
    noise_spread: float  # the root mean square of the law's own draws
    availability: float
    misspecification: float
    click_slope: float | None  # with Bernoulli rewards, the mean is ½ + slope·⟨x, θ⟩
    is_logistic: bool


class SyntheticStream:
    def __init__(self, world: World, path: ThetaPath, seed: int, picks: int) -> None:
        self._world, self._path, self._picks = world, path, picks
        self._drawn = 0
        self._arm_rng, self._noise_rng = make_rng(seed, "arms"), make_rng(seed, "noise")
        self._own_noise = (
            CalledNoise(world.noise, self._noise_rng) if callable(world.noise) else None
        )
        self._dice = Dice.from_rng(self._arm_rng)
        self._everyone = every_arm(world.arms.n_arms)[None]
        if world.availability < 1:
            self._mask_rng = make_rng(seed, "mask")
        if world.misspecification:
            self._ripple = random_direction(make_rng(seed, "ripple"), world.arms.dim)[None]
        self._thetas = np.empty((0, 0))
        self._fixed = None
        if world.fixed_arms:
            self._fixed = self._offered(world.arms.draw(self._arm_rng, self._dice, 0, 1))
        self.layout = Layout(None if self._fixed is None else self._fixed[0])
        self.floats_per_round = world.arms.n_arms * (1 if world.fixed_arms else world.arms.dim)
        if not isinstance(path, Constant):
            self.floats_per_round += world.arms.dim

    def draw(self, count: int) -> Block:
        world = self._world
        self._thetas = self._path.draw(self._drawn, count)
        arms, means = self._draw_arms(count)
        if world.click_slope is not None:
            halves = np.full((len(self._thetas), 1), 0.5)
            self._thetas = np.hstack([world.click_slope * self._thetas, halves])
            means = world.click_slope * means + 0.5
        if world.misspecification:
            phase = math.pi / world.arms.entry_scale * products(arms, self._ripple)
            means += world.misspecification * np.cos(phase)
        if world.is_logistic:
            means = logistic(means)
        self._drawn += count
        clicks = world.click_slope is not None or world.is_logistic
        noise = self._draw_noise(count * self._picks, clicks=clicks).reshape(count, -1)
        if callable(world.noise_std):
            noise_std = noise_levels(world.noise_std, arms)
        else:
            noise_std = np.array([[0.5 if clicks else world.noise_std]])
        if world.noise_spread not in (0.0, 1.0):  # so that agents are told the true level
            noise, noise_std = noise / world.noise_spread, noise_std * world.noise_spread
        mask = self._draw_mask(count)
        return Block(arms, means, mask, noise, noise_std, clicks, thetas=self._thetas)

    @property
    def constant_theta(self) -> Floats | None:
        """θ, if it alone has made every mean."""
        is_linear = isinstance(self._path, Constant) and not self._world.misspecification
        return self._thetas[0].copy() if is_linear and not self._world.is_logistic else None

    def _draw_arms(self, count: int) -> tuple[Floats, Floats]:
        """As they are offered, and their ⟨x, θ⟩."""
        law, place = self._world.arms, (self._arm_rng, self._dice, self._drawn, count)
        if self._fixed is None and isinstance(self._path, Constant):
            features, linear = law.draw_with_products(*place, self._path.theta)
            return self._offered(features), linear
        arms = self._offered(law.draw(*place)) if self._fixed is None else self._fixed
        return arms, products(arms, self._thetas)

    def _offered(self, features: Floats) -> Floats:
        """With an intercept, for clicks."""
        if self._world.click_slope is None:
            return features
        return np.concatenate([features, np.ones((*features.shape[:2], 1))], axis=2)

    def _draw_noise(self, count: int, *, clicks: bool) -> Floats:
        if self._own_noise:
            return self._own_noise.draw(count)
        rng = self._noise_rng
        return rng.random(count) if clicks else NOISES[str(self._world.noise)](rng, count)

    def _draw_mask(self, count: int) -> Bools:
        shape = (count, self._world.arms.n_arms)
        if self._world.availability == 1:
            return self._everyone
        luck = self._mask_rng.random(shape)
        luckiest = luck <= np.partition(luck, self._picks - 1)[:, self._picks - 1, None]
        return np.asarray((luck < self._world.availability) | luckiest)
