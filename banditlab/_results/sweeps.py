"""The final figures against one swept argument, and the power law that they follow."""

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from banditlab._core.validate import one_of
from banditlab._results import names, statistics
from banditlab._results.finished import Finished


def along(finished: Finished, name: str, metric: str | None) -> tuple[pd.DataFrame, str]:
    """A row for each run, with its `x` and `y`, and the metric that y is.

    Runs that differ in this argument alone share their `env` and `learner`. A learner without
    the argument has no x. An environment on which nothing has it is left out.
    """
    one_of("swept argument", name, finished.swept)
    runs, cells = finished.runs, finished.outline.cells
    lines = pd.DataFrame(
        {
            "env": runs["env"].map(names.short_names(cells, "env", [name])),
            "learner": runs[finished.outline.role].map(names.short_names(cells, "learner", [name])),
            "family": [cells[index].learner_family for index in finished.cell_of_run],
            "seed": runs["seed"],
            "x": runs[name],
            "bound": finished.final_bounds(),
        }
    )
    kept = lines["x"].notna().groupby(lines["env"]).transform("any")
    if not kept.any():
        raise ValueError(f"no run with a value of {name} has finished")
    measure = finished.metric(metric, runs[kept])
    return lines.assign(y=runs[measure].astype(float))[kept], measure


def is_numeric(values: "pd.Series[float]") -> bool:
    return is_numeric_dtype(values) and not is_bool_dtype(values)


def slopes(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """A row for each line of `along` that has the argument."""
    if not is_numeric(runs["x"]):
        raise ValueError(f"a slope needs numbers, and not all of the values of {name} are")
    lines = runs.dropna(subset="x").groupby(["env", "learner"], sort=False)
    rows = [(*line, *_power_law(*by_seed_and_value(own))) for line, own in lines]
    return pd.DataFrame(rows, columns=["env", "learner", "points", "slope", "ci_low", "ci_high"])


def by_seed_and_value(runs: pd.DataFrame, figure: str = "y") -> tuple[np.ndarray, np.ndarray]:
    """One line's values of x, and its figures with a row for each seed."""
    values, column = np.unique(runs["x"].to_numpy(float), return_inverse=True)
    seeds, row = np.unique(runs["seed"], return_inverse=True)
    finals = np.full((len(seeds), len(values)), np.nan)
    finals[row, column] = runs[figure]
    return values, finals


def _power_law(values: np.ndarray, finals: np.ndarray) -> tuple[int, float, float, float]:
    """Least squares of ln(mean) on ln(value), with the delta method's interval.

    The slope is Σ wⱼ ln mⱼ, so to first order it is a mean over seeds of Σ wⱼ yⱼ/mⱼ. A seed's
    runs stay together in that sum, as they are not independent.
    """
    has_a_logarithm = np.isfinite(values) & (values > 0)
    values, finals = values[has_a_logarithm], finals[:, has_a_logarithm]
    finals = finals[np.isfinite(finals).all(axis=1)]
    means = finals.sum(axis=0) / max(1, len(finals))
    fitted = means > 0
    if (points := int(fitted.sum())) < 2:
        return points, np.nan, np.nan, np.nan
    centred = np.log(values[fitted]) - np.log(values[fitted]).mean()
    weights = centred / (centred @ centred)
    slope = weights @ np.log(means[fitted])
    by_seed = pd.Series(finals[:, fitted] / means[fitted] @ weights)
    half_width = by_seed.sem() * statistics.student(len(by_seed))
    return points, slope, slope - half_width, slope + half_width
