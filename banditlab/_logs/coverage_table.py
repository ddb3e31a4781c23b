"""The share of simulated logs on which each 95% interval held the truth."""

from pathlib import Path
from statistics import NormalDist

import pandas as pd

from banditlab._logs.estimators import EXPORTED
from banditlab._results.rounding import rounded
from banditlab._results.statistics import LEVEL, share_interval
from banditlab._results.text import as_csv

SIMULATED = "simulated"  # the export of a log that is scored as it was simulated


def _titles() -> dict[str, str]:
    return {one.name: one.title for one in EXPORTED} | {"sure": "Guaranteed"}


def coverage_table(trials: pd.DataFrame) -> pd.DataFrame:
    """`trials` has `evaluate`'s row for each log and policy. An empty interval is a miss, and
    so is a refusal."""
    reach, truth = NormalDist().inv_cdf((1 + LEVEL) / 2), trials["truth"]
    cases = [trials[name] for name in ("env", "export", "logger", "policy")]
    groups = trials.groupby(cases, sort=False)
    table = pd.DataFrame({"logs": groups.size(), "median_ess": groups["ess"].median()})
    table["median_max_weight"] = groups["max_weight"].median()
    held = {}
    for name in (*(name for name in _titles() if f"{name}_se" in trials), "sure"):
        if own := {"sure": "sure", "dr": "ci"}.get(name):
            low, high = trials[f"{own}_low"], trials[f"{own}_high"]
        else:
            low, high = (trials[name] + side * reach * trials[f"{name}_se"] for side in (-1, 1))
        if low.notna().any():
            held[name] = (low <= truth) & (truth <= high)
            shares = share_interval(held[name].groupby(cases, sort=False))
            table = table.join(shares.add_prefix(f"{name}_"))
            table[f"{name}_median_width"] = (high - low).groupby(cases, sort=False).median()
    warned = trials["warned"].eq(True)
    table["warned_share"] = warned.groupby(cases, sort=False).mean()
    table["refused"] = groups["refused"].sum()
    unwarned = ~held["dr"] & ~warned
    table["dr_missed_unwarned_share"] = unwarned.groupby(cases, sort=False).mean()
    shapes = pd.factorize(table.index.get_level_values("export"))[0]
    return table.iloc[shapes.argsort(kind="stable")].reset_index()


def coverage_text(table: pd.DataFrame) -> pd.DataFrame:
    loggers = table["logger"].map(rounded(table["logger"]))
    text = {"Logger": loggers, "Effective rows": table["median_ess"].map("{:,.0f}".format)}
    for name, title in _titles().items():
        if f"{name}_share" in table:
            pairs = zip(table[f"{name}_share"], table[f"{name}_median_width"], strict=True)
            text[title] = pd.Series([f"{s:.1%} ({w:.3f})" for s, w in pairs], table.index)
    text["Warned"] = table["warned_share"].map("{:.0%}".format)
    return pd.DataFrame(text | {"Refused": table["refused"].map("{:,}".format)})


def write_coverage(folder: Path, table: pd.DataFrame) -> None:
    from banditlab._logs.plots import draw_coverage
    from banditlab._results.plots import as_image

    (folder / "figures").mkdir(parents=True, exist_ok=True)
    (folder / "coverage.csv").write_bytes(as_csv(table))
    (folder / "figures" / "coverage.png").write_bytes(
        as_image(draw_coverage(table, _titles()), "png")
    )
