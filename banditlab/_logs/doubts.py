"""Signs that a log cannot say what a policy earns. Their absence is no all-clear."""

from collections.abc import Iterator

from banditlab._logs.evidence import Evidence

_FEW_ROWS = 100
_LARGE_SHARE = 0.1
_STANDARD_ERRORS = 3.5
_ROUNDING = 0.02  # of the propensities, as they were written down


def doubts_about(evidence: Evidence) -> Iterator[str]:
    """Each goes on from the policy's name."""
    rows, (mean, error) = len(evidence.weights), evidence.mean_weight
    if not mean:
        yield "never agrees with the log, so every figure is only the reward model's guess"
        return
    if evidence.ess < _FEW_ROWS:
        yield (
            f"rests on the equivalent of {evidence.ess:.3g} of the {rows:,} rows, too few for "
            "the approximate interval to hold"
        )
    if abs(mean - 1) > max(_STANDARD_ERRORS * error, _ROUNDING):
        cause = "it plays arms that the logger seldom or never took, or " * (mean < 1)
        yield (
            f"has a mean weight of {mean:.3g}, not 1: {cause}the propensities are wrong or rows "
            "are missing, so the estimates may be far off"
        )
    seen = evidence.rewards[evidence.weights > 0]
    if seen.min() == seen.max():
        yield f"has the reward {seen[0]:g} in every row that it agrees with, which shows no spread"
    elif evidence.largest_share > _LARGE_SHARE:
        yield (
            f"owes {evidence.largest_share:.0%} of its weighted reward to one row, so the "
            "approximate interval may be too narrow"
        )
