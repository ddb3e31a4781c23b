"""⟨x, θ⟩ for a block of rounds. Unlike BLAS, it rounds a round the same wherever that falls."""

import numpy as np

from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._kernels.lanes import dot


def products(arms: Floats, thetas: Floats) -> Floats:
    """(n, K), from (n, K, d) and (n, d). Either may have one row for all rounds.

    An intercept that θ lacks is left out.
    """
    out = np.empty((max(len(arms), len(thetas)), arms.shape[1]))
    _fill(arms, thetas, out)
    return out


@kernel
def _fill(arms: Floats, thetas: Floats, out: Floats) -> None:
    for t in range(len(out)):
        round_arms, theta = arms[min(t, len(arms) - 1)], thetas[min(t, len(thetas) - 1)]
        for arm in range(len(round_arms)):
            out[t, arm] = dot(theta, round_arms[arm])
