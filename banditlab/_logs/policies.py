"""The ways to give a policy, and each one that is no learner as a table of probabilities."""

import os
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.component import is_recipe, spell
from banditlab._core.sources import FAULTS, describe_error
from banditlab._core.validate import Floats, brief, finite_array
from banditlab._logs.log import Log
from banditlab._logs.reading.actions import places_among, shown
from banditlab._logs.reading.chances import policy_in, read_policy
from banditlab._plugins.entries import as_asked, expand
from banditlab._plugins.expression import parse
from banditlab._tables import cells
from banditlab._tables.columns import Column
from banditlab._tables.findings import Findings

_PANDAS = pd.Series | pd.DataFrame


def labelled_policies(held: dict[str, Any], policies: Any, names: list[str]) -> dict[str, Any]:
    """`held` are those of the log itself, and `names` its arms."""
    listed = (
        [] if policies is None else policies if isinstance(policies, list | tuple) else [policies]
    )
    if listed is policies and listed and all(isinstance(p, Real | list | tuple) for p in listed):
        listed = [{"policy": listed}]  # one table of probabilities
    asked = [*filter(None, [held]), *(_named(policy, names) for policy in listed)]
    return {e.label: e.value for e in expand(as_asked(asked, "policy"), "policy", lambda p: p)}


def _named(policy: Any, names: list[str]) -> Any:
    if isinstance(policy, Mapping) and not _are_shares(policy, names):
        return {label: _one_arm(own, names) or _built(own, names) for label, own in policy.items()}
    if shares := _one_arm(policy, names):
        (name,) = shares
        return {name: shares}
    if isinstance(policy, os.PathLike):
        return {Path(policy).stem: policy}
    is_table = hasattr(policy, "shape") or isinstance(policy, Mapping)
    return {"policy": policy} if is_table else _built(policy, names)


def _are_shares(given: Mapping[Any, Any], names: list[str]) -> bool:
    """Of arms, as against `{label: policy}`. {1: 1, 2: 2} is two policies."""
    places = _places(given, names)
    if not (places >= 0).any() or not all(isinstance(value, Real) for value in given.values()):
        return False
    are_labels = all(isinstance(value, Integral) for value in given.values())
    return not (are_labels and (places == _places(given.values(), names)).all())


def _one_arm(policy: Any, names: list[str]) -> dict[str, float] | None:
    if not isinstance(policy, str | Real) or (place := _places([policy], names)[0]) < 0:
        return None
    agent = None
    with suppress(ValueError):
        agent = parse(str(policy))
    if hasattr(agent, "choose"):
        raise ValueError(
            f"{policy!r} is both an arm and an agent; write {{{policy!r}: 1}} for the arm, or "
            f"{spell(agent)} for the agent"
        )
    return {names[place]: 1.0}


def _built(policy: Any, names: list[str]) -> Any:
    try:
        return parse(policy) if isinstance(policy, str) else policy
    except ValueError as error:
        raise ValueError(
            f"{error}; the log's arms are {shown(names)}" if names else error
        ) from None


def _places(labels: Any, names: list[str]) -> Any:
    return places_among([cells.spell(cells.as_cell(label)) for label in labels], names)


def is_player(policy: Any) -> bool:
    """An agent, or a started policy."""
    is_data = isinstance(policy, np.ndarray | _PANDAS | type)
    return not is_data and (is_recipe(policy) or hasattr(policy, "choose"))


def as_table(log: Log, policy: Any) -> Floats:
    """(1, K) for all rows alike, or else a row for each of the log's, in the file's order."""
    if not callable(policy) or isinstance(policy, type):
        return _from_data(log, policy, may_count=True)
    try:
        answer = policy(log._frame.copy(deep=False))
    except FAULTS as error:
        columns = shown([str(name) for name in log._frame]) or "none"
        raise ValueError(
            f"{describe_error(error)}; the columns it is given are {columns}"
        ) from error
    return _from_data(log, answer, may_count=False)


def _from_data(log: Log, policy: Any, *, may_count: bool) -> Floats:
    names, places = list(log.arm_names), None
    if isinstance(policy, str | Real):
        policy = {policy: 1.0}
    elif isinstance(policy, pd.Series) and len(policy) <= len(names) and len(policy) != len(log):
        policy = policy.to_dict()
    elif _lists_arms(log, policy):
        policy = policy_in([Column("", 0, pd.Series(policy).rename_axis("row"), Findings())], names)

    if isinstance(policy, Mapping):
        return _from_shares(policy, names)
    if isinstance(policy, _PANDAS | os.PathLike):
        source = policy.to_frame() if isinstance(policy, pd.Series) else policy
        chances, places = read_policy(source, names, log._index, may_count=may_count)
    elif np.ndim(policy):
        chances = np.atleast_2d(finite_array("its probabilities", policy, copy=False))
    else:
        raise ValueError(
            f"{brief(spell(policy))} is no policy; give an agent such as LinUCB(), a started "
            "policy, an arm's label, a function of the log's columns, or {label: probabilities}"
        )
    if chances.shape == (1, len(names)):
        return chances
    places = log._index.by_position(len(chances)) if places is None else places
    if chances.shape[1:] != (len(names),) or places is None:
        shape = chances.shape[-1:] if len(chances) == 1 else chances.shape
        raise ValueError(
            f"its probabilities must have shape ({len(log)}, {len(names)}), for each row "
            f"and arm, or ({len(names)},) for all rows alike, not {shape}; for each row's "
            "arm, give a pandas Series of their labels"
        )
    return chances[places]


def _lists_arms(log: Log, policy: Any) -> bool:
    """An array with each row's arm, unless its numbers might as well be the arms' places."""
    if isinstance(policy, _PANDAS | Mapping) or np.ndim(policy) != 1:
        return False
    values, places = np.asarray(policy), [*range(len(log.arm_names))]
    if values.dtype.kind not in "biuf":
        return True
    if len(values) == len(places) or log._index.by_position(len(values)) is None:
        return False
    are_own_places = _places(places, list(log.arm_names)).tolist() == places
    return bool(are_own_places or values.max() >= len(places))


def _from_shares(shares: Mapping[Any, Any], names: list[str]) -> Floats:
    """An arm that is not named has none."""
    places, chances = _places(shares, names), np.zeros((1, len(names)))
    if (places < 0).any():
        raise ValueError(f"{[*shares][places.argmin()]!r} is not among the arms ({shown(names)})")
    np.add.at(chances[0], places, finite_array("its probabilities", [*shares.values()]))
    return chances
