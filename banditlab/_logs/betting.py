"""An interval that holds under any weights, on adaptive logs, and at every length at once.

For z ≥ 0 with mean m, the wealth W(m) = (1/16)·Σ_j Π_i (1 − λ_j + λ_j·z_i/m), with λ_j = 2⁻ʲ, is a
nonnegative martingale. By Ville's inequality it ever reaches 2/α with probability at most α/2.

Where a unit holds n_i rows, and z_i is their total, its factor is 1 + λ_j·(z_i/m − n_i)/max n.
"""

import functools
import math

import numpy as np

from banditlab._compiler.jit import kernel
from banditlab._core.validate import Floats
from banditlab._logs.evidence import Units

_STAKES = np.array([0.5**j for j in range(1, 17)])
_VAST = 1e150  # its square is still a float
_SMALLEST_MEAN = 1e-100


def betting_interval(
    weights: Floats, rewards: Floats, units: Units, reward_range: tuple[float, float], alpha: float
) -> tuple[float, float]:
    """NaN at both ends if no mean fits the data."""
    least, most = reward_range
    scaled = (rewards - least) / (most - least)
    largest = units.sizes.max()
    low, above = (
        _lower_bound(units.totals(weights * part) / largest, units.sizes / largest, alpha)
        for part in (scaled, 1 - scaled)
    )
    high = 1 - above
    if low >= high:
        return math.nan, math.nan
    return least + (most - least) * low, least + (most - least) * high


def _lower_bound(z: Floats, sizes: Floats, alpha: float) -> float:
    """The m in [0, 1] at which the wealth is 2/α. It falls as m grows."""
    from scipy.optimize import brentq

    gains, own_sizes = z[z > 0], sizes[z > 0]
    lost, times = np.unique(sizes[z == 0], return_counts=True)
    from_zeros = np.array([times @ np.log1p(-bet * lost) for bet in _STAKES])

    @functools.cache
    def excess(log_mean: float) -> float:
        logs = from_zeros.copy()
        _add_log_wealths(
            gains, own_sizes, math.exp(-log_mean), _STAKES, np.empty(len(_STAKES)), logs
        )
        return float(np.logaddexp.reduce(logs) - math.log(len(_STAKES) * 2 / alpha))

    if not len(gains):
        return 0.0
    # No bet gains at the sample's own mean, and the root is seldom far below that.
    right, step = min(math.log(z.sum() / sizes.sum()), 0.0), 4 / math.sqrt(len(gains))
    if excess(right) >= 0:
        return 1.0
    while excess(right - step) < 0:
        right, step = right - step, 2 * step
        if right < math.log(_SMALLEST_MEAN):
            return 0.0
    return math.exp(brentq(excess, right - step, right, xtol=1e-14))


@kernel
def _add_log_wealths(
    z: Floats, sizes: Floats, scale: float, stakes: Floats, wealths: Floats, logs: Floats
) -> None:
    """It multiplies, and takes logarithms only when a product could leave the floats' range."""
    row = 0
    while row < len(z):
        swing = 1.0
        for bet in range(16):
            wealths[bet] = 1.0
        while row < len(z) and swing < _VAST:
            ratio = min(z[row] * scale, _VAST)
            swing *= max(ratio, 2.0)
            for bet in range(16):
                wealths[bet] *= 1.0 + stakes[bet] * (ratio - sizes[row])
            row += 1
        for bet in range(16):
            logs[bet] += math.log(wealths[bet])
