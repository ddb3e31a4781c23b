"""Learners against one another. All of a seed meet the same rounds, so differences are paired."""

from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.records import TOTALS
from banditlab._results import statistics
from banditlab._results.directions import LowerIsBetter
from banditlab._results.finished import Finished
from banditlab._results.outline import find_label


def finals(finished: Finished, metric: str | None, lower_is_better: LowerIsBetter) -> pd.DataFrame:
    """A row for each run: its `value` of the metric, and the `sign` that makes that a cost.

    The sign is NaN if the metric has no direction.
    With no metric named, each environment has the most telling one that it knows. A total that
    ended early, beside agents that never stop, `is_short` and is not ranked.
    """
    runs = finished.runs
    names = [finished.metric(metric)] if metric is not None else finished.known_metrics()
    known = runs[names].notna().groupby(runs["env"]).transform("any")
    if metric is None and "reward" in known:  # a regret would favour the run that ends first
        known.loc[finished.is_uneven, known.columns.intersection(["pseudo_regret", "regret"])] = (
            False
        )
    which = known.to_numpy().argmax(axis=1)
    lower = finished.directions(lower_is_better, [] if metric is None else names)
    signs = [(1.0 if lower[name] else -1.0) if name in lower else np.nan for name in names]
    stopped = runs.get("stopped", pd.Series(pd.NA, runs.index, dtype="boolean"))
    beside_full_runs = stopped.isna().groupby(runs["env"]).transform("any")
    is_total = np.isin(names, TOTALS["bandit"])[which]
    return runs[["env", "seed"]].assign(
        is_short=stopped.fillna(False).to_numpy(bool) & beside_full_runs.to_numpy() & is_total,
        cell=finished.cell_of_run,
        metric=np.array(names)[which],
        value=runs[names].to_numpy(float, na_value=np.nan)[np.arange(len(runs)), which],
        sign=np.array(signs)[which],
    )


def versus(
    finished: Finished, baseline: Any, metric: str | None, lower_is_better: LowerIsBetter
) -> pd.DataFrame:
    role, cells = finished.outline.role, finished.cells
    label = find_label(baseline, list(finished.runs[role].unique()))
    table = _against(finals(finished, metric, lower_is_better), finished.runs[role] == label)
    others = cells[cells[role] != label].assign(baseline=label)
    return others.join(table, how="inner").reset_index(drop=True)


def _against(runs: pd.DataFrame, is_baseline: Any) -> pd.DataFrame:
    """A row for each cell of `finals`, less the baseline of its environment."""
    paired = runs.merge(runs[is_baseline], how="left", on=["env", "seed"])
    differences = pd.Series((paired["value_x"] - paired["value_y"]).array, runs.index)
    groups, about = differences.groupby(runs["cell"]), runs.groupby("cell").first()
    table = statistics.mean_interval(groups).rename(columns={"mean": "difference"})
    wins = (runs["sign"] * differences < 0).groupby(runs["cell"]).sum()
    table["won"] = (wins / groups.count()).where(about["sign"].notna())
    table["verdict"] = _verdicts(table, about["sign"])
    is_unequal = pd.Series((paired["is_short_x"] | paired["is_short_y"].eq(True)).array, runs.index)
    table["verdict"] = table["verdict"].mask(is_unequal.groupby(runs["cell"]).any(), "cannot tell")
    return about[["metric"]].assign(seeds=groups.count()).join(table)


def _verdicts(table: pd.DataFrame, sign: "pd.Series[float]") -> np.ndarray:
    """What each interval of a difference says."""
    below, above = table["ci_high"] < 0, table["ci_low"] > 0
    judged = np.where(below == (sign > 0), "better", "worse")
    words = np.where(sign.isna(), np.where(below, "lower", "higher"), judged)
    return np.where(below | above, words, "cannot tell")


def standings(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell of `finals`: its mean, and whether it is `best` or `tied` with that."""
    groups = runs.groupby("cell")
    table = groups[["env", "metric", "sign"]].first()
    table = table.join(statistics.mean_interval(groups["value"]))
    is_ranked = ~groups["is_short"].any() & table["sign"].notna()
    costs = (table["sign"] * table["mean"])[is_ranked].dropna()
    table["best"] = table.index.isin(costs.groupby(table["env"]).idxmin())
    verdicts = _against(runs, runs["cell"].map(table["best"]))["verdict"]
    table["tied"] = table["best"] | (verdicts.ne("worse") & np.isfinite(table["mean"]) & is_ranked)
    return table
