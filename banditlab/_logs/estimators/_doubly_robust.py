"""The reward model, corrected by its weighted errors."""

from banditlab._core.validate import Floats
from banditlab._logs.evidence import Estimate, Evidence, estimator


def robust_terms(rows: Evidence) -> Floats:
    return rows.expected + rows.weights * (rows.rewards - rows.predicted)


@estimator("Doubly robust")
def dr(rows: Evidence) -> Estimate:
    return rows.units.mean(robust_terms(rows))
