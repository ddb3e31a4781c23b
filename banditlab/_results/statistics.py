"""Means with their uncertainty, over seeds."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

LEVEL = 0.95


def mean_interval(groups: Any) -> pd.DataFrame:
    """Each group's mean, with Student's interval. One seed gives no interval."""
    table: pd.DataFrame = groups.agg(["mean", "sem", "count"])
    half_width = table["sem"] * stats.t.ppf((1 + LEVEL) / 2, table["count"] - 1)
    mean = table["mean"]
    return pd.DataFrame({"mean": mean, "ci_low": mean - half_width, "ci_high": mean + half_width})


def describe(groups: Any) -> pd.DataFrame:
    quartiles = {"q25": 0.25, "median": 0.5, "q75": 0.75}
    return mean_interval(groups).assign(
        **{name: groups.quantile(q) for name, q in quartiles.items()}
    )


def coverage(covered: "pd.Series[Any]") -> dict[str, float]:
    """The share of covered runs, with the Clopper–Pearson interval."""
    known = covered.dropna()
    share = low = high = np.nan
    if len(known):
        test = stats.binomtest(int(known.sum()), len(known))
        share, (low, high) = test.statistic, test.proportion_ci(LEVEL)
    return {"covered_share": share, "covered_ci_low": low, "covered_ci_high": high}


def verdict(low: float, high: float, *, lower_is_better: bool) -> str:
    if not (low > 0 or high < 0):
        return "cannot tell"
    return "better" if (high < 0) == lower_is_better else "worse"
