"""Self-normalised inverse propensity scoring, with the delta method's error."""

import math

import numpy as np

from banditlab._logs.evidence import Estimate, Evidence, estimator


@estimator("SNIPS")
def snips(rows: Evidence) -> Estimate:
    weights, gains = rows.units.totals(rows.weights), rows.units.totals(rows.weights * rows.rewards)
    if not (total := weights.sum()):
        return Estimate(math.nan, math.nan)
    value = gains.sum() / total
    return Estimate(float(value), float(np.linalg.norm(gains - value * weights) / total))
