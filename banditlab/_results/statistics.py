"""Means with their uncertainty, over seeds."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from banditlab._core.validate import number, one_of

LEVEL = 0.95
_UPPER = (1 + LEVEL) / 2


def student(count: Any) -> Any:
    """How many standard errors an interval reaches either side. One seed gives NaN."""
    return stdtrit(np.asarray(count, dtype=float) - 1, _UPPER)


def mean_interval(groups: Any) -> pd.DataFrame:
    """Each group's mean, with Student's interval."""
    mean = groups.mean()
    half_width = groups.sem() * student(groups.count())
    return pd.DataFrame({"mean": mean, "ci_low": mean - half_width, "ci_high": mean + half_width})


def band_around(values: np.ndarray, band: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of each column, which has a row for each seed, and the two edges of its band."""
    known = np.ma.masked_invalid(values)
    mean = known.mean(axis=0).filled(np.nan)
    if band is None:
        return mean, mean, mean
    if isinstance(band, tuple):
        low, high = pd.DataFrame(values).quantile(list(band)).to_numpy()
        return mean, low, high
    count = known.count(axis=0)
    reach = (known.std(axis=0, ddof=1) / np.sqrt(count)).filled(np.nan)
    reach *= student(count) if band == "interval" else 1
    return mean, mean - reach, mean + reach


def checked_band(band: Any) -> Any:
    """As `band_around` takes it: "interval", "se", two quantiles or None."""
    if band is None or band is False:
        return None
    if isinstance(band, list | tuple) and len(band) == 2:
        low = number("a band's lower quantile", band[0], at_least=0, below=1)
        return low, number("a band's upper quantile", band[1], above=low, at_most=1)
    name = one_of("band", band, ("interval", "se", "quantiles"))
    return (0.25, 0.75) if name == "quantiles" else name


def describe(groups: Any) -> pd.DataFrame:
    quartiles = {"q25": 0.25, "median": 0.5, "q75": 0.75}
    return mean_interval(groups).assign(
        **{name: groups.quantile(q) for name, q in quartiles.items()}
    )


def share_interval(groups: Any) -> pd.DataFrame:
    """Each group's share of true values, with the Clopper–Pearson interval."""
    hits, count = groups.sum().astype(float), groups.count().astype(float)
    low = betaincinv(hits, count - hits + 1, 1 - _UPPER).where(hits > 0, 0.0)
    high = betaincinv(hits + 1, count - hits, _UPPER).where(hits < count, 1.0)
    return pd.DataFrame({"share": hits / count, "ci_low": low, "ci_high": high}).where(count > 0)
