"""Frozen policies of any kind, scored on one log, as a table."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from banditlab._core.validate import Floats
from banditlab._logs.betting import betting_interval
from banditlab._logs.doubts import doubts_about, is_the_logger
from banditlab._logs.estimators import EXPORTED, robust_terms
from banditlab._logs.evidence import Evidence, Units
from banditlab._logs.log import Log, SimulatedLog
from banditlab._logs.passes import cross_fitted_forecasts, past_only_forecasts
from banditlab._logs.reading.chances import ROUNDING
from banditlab._logs.rows import LoggedRows, Rows, as_index
from banditlab._logs.training import Chances, Training, chances_of

Range = tuple[float, float]


class Scores(NamedTuple):
    table: pd.DataFrame
    doubts: dict[str, list[str]]  # by policy; each goes on from its name


class _Scored(NamedTuple):
    rows: Rows
    evidence: Evidence


def score(
    log: Log,
    policies: Mapping[str, Any],
    *,
    oracle: Any,
    train: Training,
    baseline: str | None,
    level: float,
    seed: int,
) -> Scores:
    rows, limits = log._rows, log.reward_range or (-math.inf, math.inf)
    forecasts = _forecasts(log, oracle, seed)
    forecasts.clip(*limits, out=forecasts)  # one outside could only add to the variance
    predicted = forecasts[np.arange(len(log)), rows.actions]
    figures, scored, doubts = {}, {}, {}
    for label, chances in chances_of(log, policies, train, seed):
        own, table = as_index(chances.rows), chances.table
        weights = table[np.arange(len(table)), rows.actions[own]] / rows.propensities[own]
        expected, units = np.einsum("nk,nk->n", table, forecasts[own]), _units(rows, chances.rows)
        evidence = Evidence(weights, rows.rewards[own], expected, predicted[own], units)
        figures[label], scored[label] = (
            _figures(evidence, limits, level),
            _Scored(chances.rows, evidence),
        )
        if log._means is not None:
            figures[label]["truth"] = units.average(np.einsum("nk,nk->n", table, log._means[own]))
        doubts[label] = [*doubts_about(evidence), *_impossible(log, chances)]
        if log.reward_range and math.isnan(figures[label]["sure_low"]):
            doubts[label].append("has an empty sure interval, so the propensities are suspect")
    for label, one in scored.items():
        other = None if baseline is None else scored[baseline]
        is_doubtful = bool(doubts[label] or (baseline is not None and doubts[baseline]))
        figures[label] |= _difference(one, other, limits, level, is_doubtful)
        figures[label]["warned"] = bool(doubts[label])
    frame = pd.DataFrame.from_dict(figures, orient="index").rename_axis("policy")
    return Scores(frame.assign(baseline=baseline or "the log", level=level), doubts)


def _forecasts(log: Log, oracle: Any, seed: int) -> Floats:
    """A prior that is left to the problem starts at a real log's mean, or `dm` would lean to 0."""
    rows = log._rows if log._has_features else log._rows.without_context()
    problem = dataclasses.replace(
        log.problem if rows is log._rows else rows.problem(), horizon=len(log)
    )
    if not isinstance(log, SimulatedLog) and getattr(oracle, "reg", "auto") == "auto":
        mean = float(np.average(rows.rewards, weights=rows.weights))
        problem = dataclasses.replace(problem, reward_offset=mean)
    is_sequence = log._order.times is not None and rows.users is None
    forecasts = past_only_forecasts if is_sequence else cross_fitted_forecasts
    return forecasts(rows, oracle, problem, seed)


def _units(log: LoggedRows, rows: Rows) -> Units:
    counts = None if log.weights is None else log.weights[as_index(rows)]
    users = None if log.users is None else pd.factorize(log.users[as_index(rows)])[0]
    return Units(len(rows), counts, users)


def _figures(evidence: Evidence, limits: Range, level: float) -> dict[str, Any]:
    weights, rewards, units = evidence.weights, evidence.rewards, evidence.units
    found = {name: value for one in EXPORTED for name, value in one.columns(evidence).items()}
    values = {one.name: np.clip(found.pop(one.name), *limits) for one in EXPORTED}
    reach, sure = evidence.reach(level) * found["dr_se"], (math.nan, math.nan)
    if math.isfinite(limits[0]):
        sure = betting_interval(weights, rewards, units, limits, 1 - level)
    return {
        **values,
        "ci_low": max(values["dr"] - reach, limits[0]),
        "ci_high": min(values["dr"] + reach, limits[1]),
        "sure_low": sure[0],
        "sure_high": sure[1],
        "ess": evidence.ess,
        "rows": len(weights),
        "mean_weight": evidence.mean_weight.value,
        "max_weight": weights.max(),
        "largest_share": evidence.largest_share,
        **found,
        "log_mean": units.average(rewards),
    }


def _difference(
    own: _Scored, other: _Scored | None, limits: Range, level: float, is_doubtful: bool
) -> dict[str, Any]:
    """Row by row, on the rows that score both. Without another, from the log's rewards."""
    both = [own] if other is None else [own, other]
    rows, evidence = min(both, key=lambda one: len(one.rows))  # the other has those, or all
    terms = [
        robust_terms(one.evidence)[as_index(rows) if len(one.rows) > len(rows) else slice(None)]
        for one in both
    ]
    ours, theirs = terms[0], evidence.rewards if other is None else terms[1]
    value, base = np.clip([*map(evidence.units.average, (ours, theirs))], *limits)
    reach = (
        max(one.evidence.reach(level) for one in both) * evidence.units.mean(ours - theirs).error
    )
    least, most = (
        (limits[0] - base, limits[1] - base)
        if other is None
        else (limits[0] - limits[1], limits[1] - limits[0])
    )
    shows = abs(value - base) > reach and not all(is_the_logger(one.evidence) for one in both)
    verdict = "in doubt" if is_doubtful else "better" if value > base else "worse"
    return {
        "difference": value - base,
        "difference_low": max(value - base - reach, least),
        "difference_high": min(value - base + reach, most),
        "verdict": verdict if shows else "cannot tell",
    }


def _impossible(log: Log, chances: Chances) -> Iterator[str]:
    """Doubts that the policy could be played as the log's rows were."""
    rows, table = log._rows, chances.table
    unseen = np.flatnonzero(np.bincount(rows.actions, minlength=rows.n_arms) == 0)
    if never := next((log.arm_names[arm] for arm in unseen if table[:, arm].any()), None):
        yield f"plays the arm {never!r}, which the log never took"
    if rows.slates is not None:
        slots = pd.DataFrame(table).groupby(rows.slates[as_index(chances.rows)]).sum().max()
        if slots.max() > 1 + ROUNDING:
            yield (
                f"gives the arm {log.arm_names[int(slots.argmax())]!r} {slots.max():.3g} slots of "
                "a slate, where it can fill one; so its value is for one slot, not for the slate"
            )
