"""Frozen policies of any kind, scored on one log, as a table."""

import dataclasses
import math
import os
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from banditlab._compiler.instances import is_started
from banditlab._core.component import is_recipe, spell
from banditlab._core.problem import Problem
from banditlab._core.validate import Floats, brief, finite_array
from banditlab._logs import frozen
from banditlab._logs.betting import betting_interval
from banditlab._logs.chances import ROUNDING, read_policy
from banditlab._logs.doubts import doubts_about
from banditlab._logs.estimators import EXPORTED, robust_terms
from banditlab._logs.evidence import Evidence, mean_of
from banditlab._logs.log import Log, SimulatedLog
from banditlab._logs.passes import past_only_forecasts
from banditlab._logs.rows import taken_from
from banditlab._logs.undo import copy_of

_TRAINING_SHARE = 0.5


class Scores(NamedTuple):
    table: pd.DataFrame
    doubts: dict[str, list[str]]  # by policy; each goes on from its name


def score(
    log: Log,
    policies: Mapping[str, Any],
    *,
    oracle: Any,
    train: float | None,
    baseline: str | None,
    level: float,
    seed: int,
) -> Scores:
    rows, reach = log._rows, NormalDist().inv_cdf((1 + level) / 2)
    forecasts = past_only_forecasts(rows, oracle, _for_reward_model(log, oracle), seed)
    if log.reward_range:  # a forecast outside it could only add to the variance
        forecasts.clip(*log.reward_range, out=forecasts)
    predicted = forecasts[np.arange(len(log)), rows.actions]
    figures, terms, doubts = {}, {}, {}
    for label, policy in policies.items():
        try:
            chances = _chances(log, policy, train, seed)
        except ValueError as error:
            raise ValueError(f"{brief(label)} cannot be scored: {error}") from error
        own = slice(len(log) - len(chances), None)
        weights = chances[np.arange(len(chances)), rows.actions[own]] / rows.propensities[own]
        expected = np.einsum("nk,nk->n", chances, forecasts[own])
        evidence = Evidence(weights, rows.rewards[own], expected, predicted[own])
        figures[label] = _figures(evidence, log.reward_range, reach, 1 - level)
        if log._means is not None:
            figures[label]["truth"] = np.einsum("nk,nk->n", chances, log._means[own]).mean()
        terms[label], doubts[label] = robust_terms(evidence), [*doubts_about(evidence)]
        if log.reward_range and math.isnan(figures[label]["sure_low"]):
            doubts[label].append("has an empty sure interval, so the propensities are suspect")
        if never := _never_taken(log, chances):
            doubts[label].append(f"plays the arm {never!r}, which the log never took")
    for label, own_terms in terms.items():
        other = rows.rewards if baseline is None else terms[baseline]
        is_doubtful = bool(doubts[label] or (baseline is not None and doubts[baseline]))
        figures[label] |= _difference(own_terms, other, reach, is_doubtful)
        figures[label]["warned"] = bool(doubts[label])
    table = pd.DataFrame.from_dict(figures, orient="index").rename_axis("policy")
    return Scores(table.assign(baseline=baseline or "the log", level=level), doubts)


def _for_reward_model(log: Log, oracle: Any) -> Problem:
    """A prior that is left to the problem starts at a real log's mean, or `dm` would lean to 0."""
    is_centred = not isinstance(log, SimulatedLog) and getattr(oracle, "reg", "auto") == "auto"
    offset = log._rows.rewards.mean() if is_centred else log.problem.reward_offset
    return dataclasses.replace(log.problem, horizon=len(log), reward_offset=offset)


def _figures(
    evidence: Evidence, reward_range: tuple[float, float] | None, reach: float, alpha: float
) -> dict[str, Any]:
    weights, rewards = evidence.weights, evidence.rewards
    found = {name: value for one in EXPORTED for name, value in one.columns(evidence).items()}
    values = {one.name: found.pop(one.name) for one in EXPORTED}
    sure = betting_interval(weights, rewards, reward_range, alpha) if reward_range else None
    return {
        **values,
        "ci_low": values["dr"] - reach * found["dr_se"],
        "ci_high": values["dr"] + reach * found["dr_se"],
        "sure_low": sure[0] if sure else math.nan,
        "sure_high": sure[1] if sure else math.nan,
        "ess": evidence.ess,
        "rows": len(weights),
        "mean_weight": evidence.mean_weight.value,
        "max_weight": weights.max(),
        "largest_share": evidence.largest_share,
        **found,
        "log_mean": rewards.mean(),
    }


def _difference(own: Floats, other: Floats, reach: float, is_doubtful: bool) -> dict[str, Any]:
    """Row by row, on the rows that score both."""
    shared = min(len(own), len(other))
    value, error = mean_of(own[-shared:] - other[-shared:])
    verdict = "in doubt" if is_doubtful else "better" if value > 0 else "worse"
    return {
        "difference": value,
        "difference_low": value - reach * error,
        "difference_high": value + reach * error,
        "verdict": verdict if abs(value) > reach * error else "cannot tell",
    }


def _never_taken(log: Log, chances: Floats) -> str | None:
    """An arm of a table that may be there in name alone."""
    unseen = np.flatnonzero(np.bincount(log._rows.actions, minlength=len(log.arm_names)) == 0)
    return next((log.arm_names[arm] for arm in unseen if chances[:, arm].any()), None)


def _chances(log: Log, policy: Any, train: float | None, seed: int) -> Floats:
    """π(b|x) for each arm, in the last rows of the log: all those that may score the policy."""
    rows = log._rows
    is_agent = is_recipe(policy) and not is_started(policy)
    if train is None:
        train = _TRAINING_SHARE if is_agent and frozen.learns(policy) else 0.0
    if len(log) - (first := int(train * len(log))) < 2:
        raise ValueError("fewer than two rows are left to score; lower train")
    if is_agent:
        problem = dataclasses.replace(log.problem, horizon=len(log))
        chances = frozen.trained_chances(rows, copy_of(policy, {}), problem, seed, first)
    elif hasattr(policy, "choose") and not isinstance(policy, np.ndarray | pd.DataFrame | type):
        if getattr(policy, "_dim", rows.dim) != rows.dim:
            raise ValueError(
                f"it was started for dim={policy._dim}, and the log's arms have length {rows.dim}; "
                "start it with log.problem"
            )
        chances = frozen.frozen_chances(rows, policy, first, rows.new_layout())
    else:
        chances = _from_table(log, policy)[first:]
    return _distributions(log, chances, first)


def _from_table(log: Log, table: Any) -> Floats:
    names = list(log.arm_names)
    if isinstance(table, pd.Series):  # a probability for each arm, by name; or each row's arm
        table = table.to_frame() if len(table) == log._source_rows else table.to_frame().T
    if isinstance(table, pd.DataFrame | os.PathLike):
        chances = read_policy(table, names)
    elif np.ndim(table):
        chances = np.atleast_2d(finite_array("its probabilities", table, copy=False))
    else:
        raise ValueError(
            f"{brief(spell(table))} is no policy; give an agent such as LinUCB(), a started "
            "policy, or {label: probabilities}"
        )
    if chances.shape == (1, len(names)):
        return np.broadcast_to(chances, (len(log), len(names)))
    if chances.shape != (log._source_rows, len(names)):
        shape = chances.shape[-1:] if len(chances) == 1 else chances.shape
        raise ValueError(
            f"its probabilities must have shape ({log._source_rows}, {len(names)}), for each row "
            f"and arm, or ({len(names)},) for all rows alike, not {shape}; for each row's "
            "arm, give a pandas Series of their labels"
        )
    return chances if log._order is None else chances[log._order]


def _distributions(log: Log, chances: Floats, first: int) -> Floats:
    """Refuses rows that are none, and mends those that miss by rounding."""

    def refuse(faulty: Any, complaint: str) -> None:
        if faulty.any():
            row = first + np.argwhere(faulty)[0, 0]
            place = row if log._order is None else log._order[row]
            raise ValueError(f"in row {place}, counted from 0, its probabilities {complaint}")

    totals = np.einsum("nk->n", chances)
    refuse(chances < -1e-12, "are not all 0 or more")
    refuse(np.abs(totals - 1) > ROUNDING, "do not add up to 1")
    if not (available := taken_from(log._rows.available, slice(first, None))).all():
        refuse((chances > 0) & ~available, "are not 0 for an unavailable arm")
    return chances if np.abs(totals - 1).max() < 1e-12 else chances / totals[:, None]
