"""The reward model, corrected by its weighted errors."""

from banditlab._core.validate import Floats
from banditlab._logs.evidence import Estimate, Evidence, estimator, mean_of


def robust_terms(rows: Evidence) -> Floats:
    return rows.expected + rows.weights * (rows.rewards - rows.predicted)


@estimator("Doubly robust")
def dr(rows: Evidence) -> Estimate:
    return mean_of(robust_terms(rows))
