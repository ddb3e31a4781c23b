"""What `evaluate` found, for people."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from banditlab._logs.estimators import EXPORTED
from banditlab._results.rounding import rounded
from banditlab._results.text import as_csv, with_interval


def percent(table: pd.DataFrame) -> str:
    return f"{100 * table['level'].iloc[0]:g}%"


def estimate_tables(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By title, as text."""
    baseline = table["baseline"].iloc[0]
    legible = rounded([*table.index, baseline])
    names = {"Policy": [legible[policy] for policy in table.index]}
    values = {"Doubly robust": _intervals(table, "dr", "ci")}
    if table["sure_low"].notna().any():
        values["Guaranteed"] = list(map(_span, table["sure_low"], table["sure_high"]))
    others = {one.title: one.name for one in EXPORTED if one.name != "dr"}
    others["Log's own"] = "log_mean"
    values |= {title: list(map(_figure, table[name])) for title, name in others.items()}
    weights = {
        "Rows": [f"{rows:,}" for rows in table["rows"]],
        "Effective": list(map(_figure, table["ess"])),
        "Mean": list(map(_figure, table["mean_weight"])),
        "Largest": list(map(_figure, table["max_weight"])),
        "One row's share": ["" if math.isnan(s) else f"{s:.1%}" for s in table["largest_share"]],
    }
    differences = {
        "Difference": _intervals(table, "difference", "difference"),
        "Verdict": list(table["verdict"]),
    }
    versus = pd.DataFrame(names | differences)[table.index != baseline]
    tables = {
        "Reward a round": pd.DataFrame(names | values),
        f"Against {legible[baseline]}, paired by row": versus,
        "Weights": pd.DataFrame(names | weights),
    }
    return {title: rows for title, rows in tables.items() if len(rows)}


def _intervals(table: pd.DataFrame, centre: str, ends: str) -> list[str]:
    """By the longer side, since the range of rewards may have cut the other short."""
    values = table[centre]
    reach = np.maximum(table[f"{ends}_high"] - values, values - table[f"{ends}_low"])
    return list(map(with_interval, values, values + reach))


def _figure(value: float) -> str:
    return "" if math.isnan(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def _span(low: float, high: float) -> str:
    return "empty" if math.isnan(low) else f"{_figure(low)} to {_figure(high)}"


def write_estimates(folder: Path, table: pd.DataFrame) -> None:
    from banditlab._logs.plots import draw_intervals
    from banditlab._results.plots import as_image

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "estimates.csv").write_bytes(as_csv(table.reset_index()))
    (folder / "estimates.png").write_bytes(as_image(draw_intervals(table, percent(table)), "png"))
