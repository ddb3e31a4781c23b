"""Signs that a log cannot say what a policy earns. Their absence is no all-clear."""

from collections.abc import Iterator

from banditlab._logs.evidence import Evidence
from banditlab._logs.rows import PROPENSITY_ROUNDING

_FEW_ROWS = 100
_LARGE_SHARE = 0.1
_STANDARD_ERRORS = 3.5


def is_the_logger(evidence: Evidence) -> bool:
    """Then any difference from the log's rewards is the reward model's noise."""
    return bool(abs(evidence.weights - 1).max() <= PROPENSITY_ROUNDING)


def doubts_about(evidence: Evidence) -> Iterator[str]:
    """Each goes on from the policy's name."""
    mean, error = evidence.mean_weight
    units, unit = len(evidence.units.sizes), "row" if evidence.units.users is None else "user"
    if not mean:
        yield "never agrees with the log, so every figure is only the reward model's guess"
        return
    if evidence.ess < _FEW_ROWS:
        yield (
            f"rests on the equivalent of {evidence.ess:.3g} of the {units:,} {unit}s, too few for "
            "the approximate interval to hold"
        )
    if abs(mean - 1) > max(_STANDARD_ERRORS * error, PROPENSITY_ROUNDING):
        cause = "it plays arms that the logger seldom or never took, or " * (mean < 1)
        cause += "the arm changes how many rows a user has, or " * (unit == "user")
        yield (
            f"has a mean weight of {mean:.3g}, not 1: {cause}the propensities are wrong or rows "
            "are missing, so the estimates may be far off"
        )
    elif _model_knows_too_much(evidence):
        yield (
            "has estimates that contradict each other, so it or the reward model sees something "
            "that came after the action; check features= and drop="
        )
    seen = evidence.rewards[evidence.weights > 0]
    if seen.min() == seen.max():
        yield f"has the reward {seen[0]:g} in every row that it agrees with, which shows no spread"
    elif evidence.largest_share > _LARGE_SHARE:
        yield (
            f"owes {evidence.largest_share:.0%} of its weighted reward to one {unit}, so the "
            "approximate interval may be too narrow"
        )


def _model_knows_too_much(evidence: Evidence) -> bool:
    """Weighted, the forecasts of the arms taken have the mean of those of the policy's own."""
    centre = evidence.predicted.mean()
    terms = evidence.weights * (evidence.predicted - centre) - (evidence.expected - centre)
    gap, error = evidence.units.mean(terms)
    return bool(
        abs(gap) > max(_STANDARD_ERRORS * error, PROPENSITY_ROUNDING * evidence.predicted.std())
    )
