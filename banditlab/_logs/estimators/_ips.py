"""Inverse propensity scoring."""

from banditlab._logs.evidence import Estimate, Evidence, estimator


@estimator("IPS")
def ips(rows: Evidence) -> Estimate:
    return rows.units.mean(rows.weights * rows.rewards)
