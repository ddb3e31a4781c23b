"""What a study found, in a few sentences."""

import math
import shlex

import pandas as pd

from banditlab._results import comparisons, metrics
from banditlab._results.directions import LowerIsBetter
from banditlab._results.finished import Finished
from banditlab._results.text import with_interval

_MOST_SENTENCES = 4
_MOST_NAMED = 3


def answer(
    finished: Finished, metric: str | None, lower_is_better: LowerIsBetter = None
) -> list[str]:
    finals = comparisons.finals(finished, metric, lower_is_better)
    return [
        *_who_won(finished, finals),
        *_revealed(finished, metric),
        *single_arms(finished),
        *caveats(finished),
    ]


def _revealed(finished: Finished, leading: str | None) -> list[str]:
    """A winner may owe its place to a cost or a violation, so their totals stand beside it."""
    sentences = []
    for name in (name for name in finished.outline.revealed if name != leading):
        table = _standings(finished, comparisons.finals(finished, name, None))
        if table["learner"].nunique() > 1:
            sentences += _spans(table, finished.outline.timing)
    return sentences[: 2 * _MOST_SENTENCES]


def single_arms(finished: Finished) -> list[str]:
    """On a table, a ranking can hide that learning did worse than ignoring the features."""
    summary, sentences = finished.summary, []
    if "best_arm_reward_mean" not in summary:
        return []
    for env, own in summary.dropna(subset="best_arm_reward_mean").groupby("env", sort=False):
        best = own["best_arm_reward_mean"]
        behind = own.loc[own["reward_mean"] < best - 1e-9 * best.abs(), finished.outline.role]
        more = [f"{len(behind) - _MOST_NAMED:,} more"] * (len(behind) > _MOST_NAMED)
        named = "; ".join([*behind[:_MOST_NAMED].map(finished.legible), *more]) or "no agent"
        figure = with_interval(best.max(), math.nan)
        sentences.append(
            f"On {finished.legible[str(env)]}, the best single arm in hindsight has a mean reward "
            f"of {figure}. Below that: {named}."
        )
    return sentences[:_MOST_SENTENCES]


def caveats(finished: Finished) -> list[str]:
    """The quickest way to stop is to guess, and a run that has stopped adds no regret."""
    runs, sentences = finished.runs, []
    if "stopped" in runs and runs["stopped"].any():
        sentences.append(
            "Runs that stop early have totals over fewer rounds, and are no better if they err."
        )
    if "correct" in runs:
        by_learner = runs.groupby(finished.outline.role, sort=False)["correct"]
        wrong = (by_learner.count() - by_learner.sum()).sort_values(ascending=False, kind="stable")
        named = [
            f"{count:,} of {by_learner.count()[str(name)]:,} for {finished.legible[str(name)]}"
            for name, count in wrong[wrong > 0].to_dict().items()
        ]
        more = [f"some for {len(named) - _MOST_NAMED:,} more"] * (len(named) > _MOST_NAMED)
        sentences.append(f"Wrong answers: {'; '.join(named[:_MOST_NAMED] + more) or 'none'}.")
    return sentences


def _standings(finished: Finished, finals: pd.DataFrame) -> pd.DataFrame:
    table = comparisons.standings(finals).dropna(subset="mean")
    table["learner"] = finished.cells[finished.outline.role].map(finished.legible)
    return table.assign(env=table["env"].map(finished.legible))


def _who_won(finished: Finished, finals: pd.DataFrame) -> list[str]:
    """A sentence or two for each environment, or a tally if there are many."""
    table = _standings(finished, finals)
    envs = table["env"].nunique()
    if table["sign"].isna().any() and table["learner"].nunique() > 1:
        return _unranked(table, finished.outline.timing)
    if envs > _MOST_SENTENCES:
        if table["learner"].nunique() == 1:
            return [_range(table, envs)]
        return _tally(table, envs)
    can_test = finished.runs["seed"].nunique() > 1
    return [
        f"On {env}{finished.outline.timing}, {_finding(own, can_test=can_test)}"
        for env, own in table.groupby("env", sort=False)
    ]


def _finding(table: pd.DataFrame, *, can_test: bool) -> str:
    ranked = table.assign(cost=table["sign"] * table["mean"]).sort_values("cost", kind="stable")
    best, others = ranked.iloc[0], ranked.iloc[1:]
    measure, figure = metrics.in_a_sentence(best["metric"]), _figure(best)
    if others.empty:
        return f"the mean {measure} of {best['learner']} is {figure}."
    extreme = "lowest" if best["sign"] > 0 else "highest"
    lead = f"{best['learner']} has the {extreme} mean {measure}, {figure}."
    if not can_test:
        return f"{lead} One seed cannot tell it from the others."
    if tied := list(others.loc[others["tied"], "learner"]):
        more = [f"{len(tied) - _MOST_NAMED:,} more"] * (len(tied) > _MOST_NAMED)
        return f"{lead} The seeds cannot tell it from {' or '.join(tied[:_MOST_NAMED] + more)}."
    runner_up = f"{others['learner'].iloc[0]}, at {_figure(others.iloc[0])}"
    return f"{lead} The seeds tell it from every other; next is {runner_up}."


def _unranked(table: pd.DataFrame, timing: str) -> list[str]:
    """A metric with no direction has a range, and no winner."""
    name = shlex.quote(table["metric"].iloc[0])
    flags = " or ".join(f"--{way}-is-better {name}" for way in ("lower", "higher"))
    return [*_spans(table, timing), f"To rank by it, report with {flags}."]


def _spans(table: pd.DataFrame, timing: str) -> list[str]:
    measure = metrics.in_a_sentence(table["metric"].iloc[0])
    spans = {f"On {env}{timing}": own for env, own in table.groupby("env", sort=False)}
    if len(spans) > _MOST_SENTENCES:
        placed = table.assign(learner=table["learner"] + " on " + table["env"])
        spans = {f"Over {len(spans):,} environments": placed}
    sentences = []
    for where, own in spans.items():
        low, high = (own.sort_values("mean", kind="stable").iloc[end] for end in (0, -1))
        sentences.append(
            f"{where}, the mean {measure} goes from {_figure(low)}, for {low['learner']}, "
            f"to {_figure(high)}, for {high['learner']}."
        )
    return sentences


def _figure(row: "pd.Series[float]") -> str:
    return with_interval(row["mean"], row["ci_high"]).replace(" ", "\N{NO-BREAK SPACE}")


def _tally(table: pd.DataFrame, envs: int) -> list[str]:
    alone = table["best"] & (table.groupby("env")["tied"].transform("sum") == 1)
    counts = table.assign(alone=alone).groupby("learner", sort=False)[["best", "alone"]].sum()
    leaders = counts[counts["best"] > 0].nlargest(_MOST_NAMED, "best")
    measure = " or ".join(map(metrics.in_a_sentence, table["metric"].unique()))
    return [
        f"{learner} has the best mean {measure} in {best:,} of {envs:,} environments, "
        f"and the seeds tell it from every other in {alone:,}."
        for learner, best, alone in leaders.itertuples()
    ]


def _range(table: pd.DataFrame, envs: int) -> str:
    low, high = (table.sort_values("mean").iloc[end] for end in (0, -1))
    return (
        f"Over {envs:,} environments, the mean {metrics.in_a_sentence(low['metric'])} of "
        f"{low['learner']} goes from {_figure(low)}, on {low['env']}, "
        f"to {_figure(high)}, on {high['env']}."
    )
