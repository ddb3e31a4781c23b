"""Ways to keep a least-squares fit. All answer alike, so Ridge and Forward do not know which."""

from typing import Any

import numpy as np

from banditlab._core.problem import Layout
from banditlab._core.validate import Floats
from banditlab.oracles._fits.ball import InBall
from banditlab.oracles._fits.blocks import InBlocks
from banditlab.oracles._fits.bordered import Bordered
from banditlab.oracles._fits.discount import Discounted
from banditlab.oracles._fits.fixed_arms import OnFixedArms
from banditlab.oracles._fits.growing import GrowingDiscounted, GrowingInBall, GrowingOnFixedArms
from banditlab.oracles._fits.short_list import ShortListed
from banditlab.oracles._fits.skipping import Skipping
from banditlab.oracles._fits.span import InSpan
from banditlab.oracles._fits.unregularised import Unregularised

_WORTH_LISTING = 33  # fewer fixed arms are all followed as fast
_WORTH_BORDERING = 64  # below this, one dense factor is the faster


def new_fit(
    dim: int, reg: float, discount: float, max_norm: float | None, layout: Layout | None
) -> Any:
    if reg == 0:
        return Unregularised(dim, dim)
    arms, in_blocks, may_rotate, _, bordered = layout or Layout()
    if arms is not None and not in_blocks and may_rotate and _gains_by_rotating(arms):
        return InSpan(arms, reg, lambda own: _growing_fit(own, reg, discount, max_norm))
    if discount < 1:
        return Discounted(dim, reg, discount)
    if max_norm is not None:
        return InBall(dim, reg, max_norm)
    if arms is not None and in_blocks:
        return InBlocks(arms, reg)
    if arms is not None:
        return (ShortListed if len(arms) >= _WORTH_LISTING else OnFixedArms)(arms, reg)
    if bordered and dim >= _WORTH_BORDERING:
        return Bordered(dim, *bordered, reg)
    return Skipping(dim, reg, by_tiles=layout is not None)


def _growing_fit(arms: Floats, reg: float, discount: float, max_norm: float | None) -> Any:
    if discount < 1:
        return GrowingDiscounted(len(arms), reg, discount)
    if max_norm is not None:
        return GrowingInBall(len(arms), reg, max_norm)
    return GrowingOnFixedArms(arms, reg)


def _gains_by_rotating(arms: Floats) -> bool:
    """Orthogonal arms can tie at exactly 0, which a rotation would turn into rounding error."""
    if len(arms) >= arms.shape[1]:
        return False
    products = arms @ arms.T
    norms = np.sqrt(products.diagonal())
    return bool((np.abs(products) > 1e-12 * np.outer(norms, norms)).all())
