"""Reads a study's metrics at a run's checkpoints, without changing the run."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from banditlab._compiler.glance import glance_at, is_all_ours
from banditlab._core.records import Metrics
from banditlab._core.sources import FAULTS, describe_error
from banditlab._core.validate import Floats
from banditlab._play.logbook import checkpoints
from banditlab._play.measures import MEASURES, Tally
from banditlab._play.moment import Moment


class Meter:
    def __init__(self, metrics: Metrics, recipe: Any, horizon: int | None) -> None:
        self._metrics, self._due = metrics, checkpoints(horizon)
        self._named = {how for _, how in metrics if isinstance(how, str)}
        self._harmless = MEASURES if is_all_ours(recipe) else ("switches", "best_arm_share")
        self._tally, self._last_read = Tally(), 0
        self._readings: list[list[float]] = []

    @property
    def next_reading(self) -> int:
        """The round after which it is due."""
        return int(self._due[len(self._readings)])

    def follow(self, chosen: np.ndarray, gaps: Any = None) -> None:
        """Hear of the next rounds. `gaps()` gives their best values, and the shortfalls."""
        self._tally.rounds += len(chosen)
        if "switches" in self._named:
            self._tally.add_choices(chosen)
        if "best_arm_share" in self._named:
            self._tally.add_gaps(*gaps())

    def read_if_due(self, learner: Any, moment: Callable[[], Moment]) -> None:
        if self._tally.rounds == self.next_reading:
            self._read(learner, moment())

    def finish(self, learner: Any, moment: Callable[[], Moment]) -> dict[str, Floats]:
        if self._last_read < self._tally.rounds:  # the run ended between checkpoints
            self._read(learner, moment())
        return dict(zip(dict(self._metrics), np.array(self._readings).T.copy(), strict=True))

    def _read(self, learner: Any, moment: Moment) -> None:
        reading = []
        for name, how in self._metrics:
            # A glance for each, so that no metric depends on which others there are.
            own = learner if isinstance(how, str) and how in self._harmless else glance_at(learner)
            try:
                if callable(how):
                    value = how(own, moment.env())
                else:
                    value = MEASURES[how](own, moment, self._tally)
            except FAULTS as error:
                hint = "; it may return None for an agent that lacks this"
                raise RuntimeError(
                    f"the metric {name!r} failed after round {self._tally.rounds} with "
                    f"{describe_error(error)}{hint * isinstance(error, AttributeError)}"
                ) from error
            reading.append(_as_number(name, value))
        self._readings.append(reading)
        self._last_read = self._tally.rounds


def _as_number(name: str, value: Any) -> float:
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if not isinstance(value, numbers.Real | None):
        found = f"shape {value.shape}" if isinstance(value, np.ndarray) else f"{value!r:.40}"
        raise ValueError(f"the metric {name!r} must return one real number or None, not {found}")
    return np.nan if value is None else float(value)
