"""`interval` and `upper` for a model that has only `predict` and `width`."""

from typing import Any

from banditlab._compiler.arrays import as_floats, lent
from banditlab._compiler.classes import compiled
from banditlab._core.validate import Bools, Floats
from banditlab.oracles._linear import LinearOracle
from banditlab.oracles._oracle import Oracle


def with_intervals(model: Any, radius: float) -> Any:
    """The model itself if it is built in, and no subclass has changed how it predicts."""
    if radius == 0 and isinstance(model, LinearOracle):
        return _Intervals(model)  # predictions may tie at exactly 0, which its `upper` rounds
    return model if isinstance(model, Oracle) and hasattr(model, "upper") else _Intervals(model)


@compiled
class _Intervals:
    def __init__(self, model: Any) -> None:
        self.model = model

    def interval(self, arms: Floats, radius: float) -> tuple[Floats, Floats]:
        centres = as_floats(self.model.predict(lent(arms))).copy()
        return centres, radius * as_floats(self.model.width(lent(arms)))

    def upper(self, arms: Floats, radius: float, mask: Bools) -> Floats:
        centres, half_widths = self.interval(arms, radius)
        return centres + half_widths
