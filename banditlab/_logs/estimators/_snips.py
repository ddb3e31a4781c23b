"""Self-normalised inverse propensity scoring, with the delta method's error."""

import math

import numpy as np

from banditlab._logs.evidence import Estimate, Evidence, estimator


@estimator("SNIPS")
def snips(rows: Evidence) -> Estimate:
    if not (total := rows.weights.sum()):
        return Estimate(math.nan, math.nan)
    value = (rows.weights * rows.rewards).sum() / total
    spread = np.linalg.norm(rows.weights * (rows.rewards - value))
    return Estimate(float(value), float(spread / total))
