"""Tables for people. A label stays text in every format."""

import csv
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from banditlab._results import comparisons, metrics
from banditlab._results.finished import Finished

AUDIT_TITLES = ("Covered", "Promised", "Width used")
_FORMULA = r"^(\s*[=+\-@])", r"'\1"


def with_interval(mean: float, high: float) -> str:
    """mean ± half-width, to the digits that the half-width leaves meaningful."""
    if math.isnan(mean):
        return ""
    half_width = high - mean
    step = half_width / 10 if half_width > 1e-9 * abs(mean) else abs(mean) / 1000
    decimals = max(0, -math.floor(math.log10(step))) if 0 < step < math.inf else 0
    style = f"z,.{decimals}f" if decimals <= 6 and abs(mean) < 1e12 else ".3g"
    return f"{mean:{style}}" + ("" if math.isnan(half_width) else f" ± {half_width:{style}}")


def summary_table(finished: Finished) -> pd.DataFrame:
    summary, role = finished.summary, finished.outline.role
    table = pd.DataFrame(
        {
            "Environment": summary["env"].map(finished.legible) + finished.outline.timing,
            role.title(): summary[role].map(finished.legible),
            "Seeds": summary["seeds"].map(str),
        }
    )
    for metric in finished.metrics:
        if summary[f"{metric}_mean"].notna().any():
            table[metrics.title(metric)] = list(
                map(with_interval, summary[f"{metric}_mean"], summary[f"{metric}_ci_high"])
            )
    if "stopped_share" in summary:
        table["Stopped"] = summary["stopped_share"].dropna().map("{:.1%}".format).astype(str)
    if "error_rate" in summary:
        table["Error rate"] = _shares(summary, "error_rate", "error_rate")
    table["µs a round"] = [
        f"{time:,.{0 if time >= 100 else 2}f}" for time in summary["microseconds_per_round"]
    ]
    if "covered_share" in summary:
        audited = summary.dropna(subset="covered_share")
        table["Covered"] = _shares(summary, "covered_share", "covered")
        table["Promised"] = (
            audited["covered_promised"].map(lambda share: f"{100 * share:g}%").astype(str)
        )
        table["Width used"] = audited["width_used_max"].map("{:.0%}".format).astype(str)
    return table.fillna("")


def _shares(summary: pd.DataFrame, share: str, prefix: str) -> "pd.Series[str]":
    known = summary[[share, f"{prefix}_ci_low", f"{prefix}_ci_high"]].dropna()
    texts = [f"{s:.1%} ({low:.1%} to {high:.1%})" for s, low, high in known.to_numpy()]
    return pd.Series(texts, known.index, dtype=str)


def versus_table(
    finished: Finished, baseline: str, metric: str | None, lower_is_better: Mapping[str, bool]
) -> pd.DataFrame:
    """In the leading metric, and in each other that was given a direction."""
    others = [name for name in lower_is_better if name in finished.comparable]
    role = finished.outline.role
    versus = pd.concat(
        comparisons.versus(finished, baseline, name, lower_is_better) for name in (metric, *others)
    ).drop_duplicates(["env", role, "metric"], ignore_index=True)
    table = pd.DataFrame(
        {
            "Environment": versus["env"].map(finished.legible) + finished.outline.timing,
            role.title(): versus[role].map(finished.legible),
            "Measure": versus["metric"].map(metrics.title),
            "Difference": list(map(with_interval, versus["difference"], versus["ci_high"])),
            "Seeds won": ["" if math.isnan(won) else f"{won:.0%}" for won in versus["won"]],
            "Verdict": versus["verdict"],
        }
    )
    return table if versus["won"].notna().any() else table.drop(columns="Seeds won")


def as_csv(table: pd.DataFrame) -> bytes:
    """A spreadsheet would run a cell that starts like a formula, so it gets an apostrophe."""
    text = [name for name in table.columns if table[name].dtype == "str"]
    safe = {name: table[name].str.replace(*_FORMULA, regex=True) for name in text}
    header = table.columns.str.replace(*_FORMULA, regex=True)  # a metric's name is the user's
    # Python quotes a line feed but not a lone carriage return, at which readers also end a row.
    returns = "\r" in "".join(header) or any(v.str.contains("\r").any() for v in safe.values())
    quoting: Any = csv.QUOTE_NONNUMERIC if returns else csv.QUOTE_MINIMAL
    table = table.assign(**safe).set_axis(header, axis="columns")
    return table.to_csv(index=False, lineterminator="\n", quoting=quoting).encode()
