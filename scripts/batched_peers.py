"""What an expert writes in place of a library: LinUCB on many seeds at once, in NumPy or JAX.

Each plays the default `Linear` with α = λ = 1, draws its own rounds, and returns every seed's
pseudo-regret. They take every liberty that helps: float32, a cheap generator, and Sherman–Morrison.
Fixed arms' means and widths are updated in O(Kd) a round.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

NOISE_STD = 0.1


class Size(NamedTuple):
    dim: int
    n_arms: int
    fixed: bool
    horizon: int
    seeds: int = 32


def with_numpy(size: Size) -> Any:
    dim, n_arms, fixed, horizon, count = size
    rng, seeds, real = np.random.Generator(np.random.SFC64(0)), np.arange(count), np.float32

    def draw(columns: int) -> Any:
        """(seeds, d, columns), so that the long axis is the arms'."""
        points = rng.standard_normal((count, dim, columns), real)
        radii = rng.random((count, columns), real) ** real(1 / dim)
        points *= (radii / np.sqrt(np.einsum("sdk,sdk->sk", points, points)))[:, None]
        return points

    theta = draw(1).mT
    theta /= np.linalg.norm(theta, axis=2, keepdims=True)
    inverse, estimate = np.tile(np.eye(dim, dtype=real), (count, 1, 1)), np.zeros_like(theta)
    noise, regret = NOISE_STD * rng.standard_normal((horizon, count), real), np.zeros(count)
    for t in range(horizon):
        if t == 0 or not fixed:
            arms = draw(n_arms)
            means = (theta @ arms)[:, 0]
            best = means.max(axis=1)
            solved = inverse @ arms
            centres, leverages = (estimate @ arms)[:, 0], np.einsum("sdk,sdk->sk", solved, arms)
        arm = (centres + np.sqrt(np.abs(leverages))).argmax(axis=1)
        gain = (arms[seeds, None, :, arm] @ inverse) if fixed else solved[seeds, None, :, arm]
        shrink, mean = 1 / (1 + leverages[seeds, arm]), means[seeds, arm]
        step = (mean + noise[t] - centres[seeds, arm]) * shrink
        inverse -= np.einsum("si,sj->sij", gain[:, 0], gain[:, 0] * shrink[:, None])
        if fixed:
            along = (gain @ arms)[:, 0]
            centres += step[:, None] * along
            leverages -= shrink[:, None] * along * along
        else:
            estimate += step[:, None, None] * gain
        regret += best - mean
    return regret


def with_jax(size: Size) -> Any:
    import jax

    keys = jax.random.split(jax.random.key(0), size.seeds)
    return np.asarray(_jax_program(size)(keys))


@functools.cache
def _jax_program(size: Size) -> Callable[[Any], Any]:
    import jax
    import jax.numpy as jnp

    dim, n_arms, fixed, horizon, _ = size

    # Arms are rows while they are few, and columns when many: XLA wants the long axis last.
    along, across = (0, 1) if n_arms > dim else (1, 0)

    def draw(key: Any, count: int) -> Any:
        points = jax.random.normal(key, (count, dim + 2) if along else (dim + 2, count))
        points /= jnp.linalg.norm(points, axis=along, keepdims=True)
        return jax.lax.slice_in_dim(points, 0, dim, axis=along)

    def apply(arms: Any, other: Any) -> Any:
        return arms @ other if along else other @ arms

    def one_seed(key: Any) -> Any:
        theta_key, first_key, noise_key, key = jax.random.split(key, 4)
        theta, first = draw(theta_key, 1).ravel(), draw(first_key, n_arms)
        theta /= jnp.linalg.norm(theta)
        first_means = apply(first, theta)
        first_best = first_means.max()

        def play(state: Any, given: Any) -> Any:
            (inverse, b, centres, leverages), (key, noise) = state, given
            arms = first if fixed else draw(key, n_arms)
            means = first_means if fixed else apply(arms, theta)
            if not fixed:
                solved = apply(arms, inverse)
                centres, leverages = apply(solved, b), (solved * arms).sum(axis=along)
            arm = (centres + jnp.sqrt(jnp.abs(leverages))).argmax()
            x, reward = arms.take(arm, across, mode="clip"), means[arm] + noise
            gain = inverse @ x if fixed else solved.take(arm, across, mode="clip")
            shrunk = gain / (1 + leverages[arm])
            if fixed:
                moves = apply(arms, shrunk)
                centres += (reward - centres[arm]) * moves
                leverages -= (1 + leverages[arm]) * moves * moves
            state = inverse - jnp.outer(gain, shrunk), b + reward * x, centres, leverages
            return state, (first_best if fixed else means.max()) - means[arm]

        start = jnp.eye(dim), jnp.zeros(dim), jnp.zeros(n_arms), (first * first).sum(axis=along)
        noise = NOISE_STD * jax.random.normal(noise_key, (horizon,))
        return jax.lax.scan(play, start, (jax.random.split(key, horizon), noise))[1].sum()

    return jax.jit(jax.vmap(one_seed))  # type: ignore[no-any-return]
