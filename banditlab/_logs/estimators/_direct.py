"""The direct method: the reward model alone."""

from banditlab._logs.evidence import Evidence, estimator


@estimator("Direct")
def dm(rows: Evidence) -> float:
    """It has no standard error, since the rows cannot show the model's bias."""
    return rows.units.average(rows.expected)
