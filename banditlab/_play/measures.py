"""The metrics that have a name. Each is NaN where it does not apply."""

from collections.abc import Callable
from typing import Any

import numpy as np

from banditlab._core.formulas import TIE
from banditlab._core.validate import Floats
from banditlab._play.identification import recommendation, recommends
from banditlab._play.moment import Moment


class Tally:
    """What depends on every round, and not only on the policy at a checkpoint."""

    def __init__(self) -> None:
        self.rounds, self.switches, self.best_plays = 0, 0, 0.0
        self._last: np.ndarray | None = None

    def add_choices(self, chosen: np.ndarray) -> None:
        """A row of indices, or a vector, for each round."""
        before = np.concatenate([chosen[:1] if self._last is None else self._last, chosen[:-1]])
        self.switches += int((chosen != before).any(axis=1).sum())
        self._last = chosen[-1:]

    def add_gaps(self, best: Floats, gaps: Floats) -> None:
        tie = TIE * np.nan_to_num(np.abs(best))  # an action may beat a benchmark that it breaks
        self.best_plays += np.nan if np.isnan(gaps).any() else (np.abs(gaps) <= tie).sum()


def _estimate(learner: Any) -> Floats | None:
    for holder in (getattr(learner, "model", None), learner):
        if (coef := getattr(holder, "coef", None)) is not None:
            return np.asarray(coef, dtype=np.float64)
    return None


def error(learner: Any, moment: Moment, tally: Tally) -> float:
    """‖θ̂ − θ‖."""
    coef = None if moment.theta is None else _estimate(learner)
    if coef is None or coef.shape != np.shape(moment.theta):
        return np.nan
    return float(np.linalg.norm(coef - moment.theta))


def switches(policy: Any, moment: Moment, tally: Tally) -> float:
    return tally.switches


def best_arm_share(policy: Any, moment: Moment, tally: Tally) -> float:
    return tally.best_plays / tally.rounds


def simple_regret(policy: Any, moment: Moment, tally: Tally) -> float:
    """The gap of the recommended arm; or else the mean gap of those with the best forecast."""
    means, model = moment.ranking_means, getattr(policy, "model", None)
    if means is not None and recommends(policy):
        return recommendation(policy, moment)[1]
    if means is None or not hasattr(model, "coef" if moment.is_ball else "predict"):
        return np.nan
    if moment.is_ball:
        coef = np.asarray(model.coef)  # type: ignore[union-attr]
        return float(np.linalg.norm(means) - means @ coef / (np.linalg.norm(coef) or 1.0))
    forecasts = np.asarray(model.predict(moment.copy_arms()))  # type: ignore[union-attr]
    leaders = forecasts >= forecasts.max() - TIE * abs(forecasts.max())
    return float((means.max() - means[leaders]).mean())


MEASURES: dict[str, Callable[[Any, Moment, Tally], float]] = {
    measure.__name__: measure for measure in (error, switches, best_arm_share, simple_regret)
}
