"""Inverse propensity scoring."""

from banditlab._logs.evidence import Estimate, Evidence, estimator, mean_of


@estimator("IPS")
def ips(rows: Evidence) -> Estimate:
    return mean_of(rows.weights * rows.rewards)
