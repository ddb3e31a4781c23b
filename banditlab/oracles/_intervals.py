"""`interval` and `_upper` for a model that has only `predict` and `width`."""

from typing import Any

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.classes import compiled
from banditlab._core.validate import Bools, Floats
from banditlab._kernels.choice import pick_best
from banditlab._kernels.dice import Dice
from banditlab.oracles._oracle import Oracle
from banditlab.oracles._queries import FitQueries


def with_intervals(model: Any, radius: float, offset: float) -> Any:
    """The model itself if it is built in, and no subclass has changed how it predicts."""
    rounds_ties = radius == 0 and isinstance(model, FitQueries)  # predictions may be exactly 0
    if isinstance(model, Oracle) and hasattr(model, "_upper") and not rounds_ties:
        return model
    return _Intervals(model, offset)


@compiled
class _Intervals:
    def __init__(self, model: Any, offset: float) -> None:
        self.model, self.offset = model, offset

    def interval(self, arms: Floats, radius: float) -> tuple[Floats, Floats]:
        centres = as_floats(self.model.predict(lent(arms))).copy()
        return centres, radius * as_floats(self.model.width(lent(arms)))

    def _upper(self, arms: Floats, radius: float, mask: Bools) -> Floats:
        centres, half_widths = self.interval(arms, radius)
        return centres - self.offset + half_widths

    def _pick_upper(self, arms: Floats, radius: float, mask: Bools, dice: Dice) -> int:
        return pick_best(as_floats(self._upper(arms, radius, mask)), mask, dice)
