"""A table as a log: in each row a context, the arm taken, its reward and its propensity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.validate import Floats, Ints, flag
from banditlab._logs.reading.actions import arm_labels, is_one_column, shown
from banditlab._logs.reading.alignment import RowIndex, row_index
from banditlab._logs.reading.audit import audit
from banditlab._logs.reading.catalogue import Catalogue, read_catalogue
from banditlab._logs.reading.context import Context, as_numbers, read_context
from banditlab._logs.reading.decisions import Decisions, read_decisions
from banditlab._logs.reading.encoding import Encoding, LogEncoding, Variables
from banditlab._logs.reading.order import Order, arrange, at_random
from banditlab._logs.reading.roles import find_roles
from banditlab._logs.reading.witness import Witness
from banditlab._logs.rows import LoggedRows, taken_from
from banditlab._tables.features import Scale, outline
from banditlab._tables.findings import count
from banditlab._tables.sources import Key, RawTable, Source, listed, load
from banditlab._tables.times import times_in

_AFTER_THE_ACTION = ("action", "reward", "cost", "propensity", "weight")


@dataclass(frozen=True)
class ReadLog:
    """All but `rows` is in the order of the file, less the rows that were dropped."""

    rows: LoggedRows
    order: Order
    index: RowIndex
    frame: pd.DataFrame  # what was known before the action
    user_labels: Any
    policies: dict[str, Floats]
    encoding: LogEncoding
    outline: str
    remarks: list[str]


def read_log(
    source: Source,
    *,
    time_format: str | None = None,
    arms: Any = None,
    arm_features: Source | None = None,
    standardise: bool = True,
    like: LogEncoding | None = None,
    **given: Any,
) -> ReadLog:
    """`given` has `Log`'s other arguments."""
    standardise, keys = flag("standardise", standardise), _role_keys(given)
    picks = {name: given.pop(name, None) for name in ("features", "drop", "text", "numbers")}
    about = ("reward_range", "missing_rewards", "available", "per_arm", "policies")
    options = {name: given.pop(name, None) for name in about}
    if time_format is not None and "time" not in keys:
        raise ValueError("time_format= says how to read the column of times; give time= too")
    catalogue, names = None, None if arms is None else arm_labels(arms)
    if arm_features is not None:
        if not isinstance(action := keys["action"], str):
            raise ValueError("with arm_features, give action= by the name that both tables use")
        alike = {name: given[name] for name in given.keys() & {"decimal", "encoding"}}
        traits = like.traits if like else None
        whole, picks = read_catalogue(arm_features, action, picks, standardise, traits, **alike)
        names = (catalogue := whole.of(arms)).names
    if like:
        names = names or like.arm_names
        _check_likeness(like, names, catalogue, standardise, len(listed(options["per_arm"])))

    named = [key for key in keys.values() if key is not None]
    lists = listed(options["available"]) * is_one_column(options["available"])  # "1,2" is no number
    text = [*listed(picks["text"]), *lists]
    with load(source, named, text=text, numbers=picks["numbers"], **given) as table:
        roles = find_roles(table, keys)
        decisions = read_decisions(table, roles, names, **options)
        times = times_in(roles["time"], time_format) if "time" in roles else None
        context = read_context(table, decisions.columns, picks, like.context if like else None)

        kept = np.flatnonzero(has_reward := ~np.isnan(decisions.rewards))
        contents = (key[kept] for key in _contents(decisions, context))
        order = arrange(contents, len(kept), None if times is None else times[kept])
        places = kept[order.rows]
        rows, context = _without_features(decisions, places), context.at(places)

        witnesses = [
            *context.witnesses(places),
            *(Witness(c, c.parsed[0][places], "feature") for c in decisions.per_arm_columns),
            *([] if order.times is None else [Witness(roles["time"], order.times, "time")]),
            *([] if rows.users is None else [Witness(roles["user"], rows.users, "user")]),
        ]
        outcomes, slates = audit(rows, witnesses, roles["action"], decisions.arm_names)

    context = context.without([*outcomes, *filter(None, map(roles.get, _AFTER_THE_ACTION))])
    own = [values[places] for values in decisions.per_arm]
    encoding = LogEncoding(
        decisions.arm_names,
        like.context if like else Encoding.of(context.variables, standardise=standardise),
        catalogue.encoding if catalogue else None,
        like.per_arm if like else [Scale.of(v[~np.isnan(v)], standardise=standardise) for v in own],
    )
    rows = _with_features(replace(rows, slates=slates), encoding, context.variables, own, catalogue)
    frame = context.frame(table)
    index = row_index(table, has_reward, frame, context.dropped)
    unless_dropped = slice(None) if has_reward.all() else kept
    return ReadLog(
        rows,
        order,
        index,
        frame.set_axis(index.labels).iloc[unless_dropped],
        np.asarray(frame[roles["user"].heading])[unless_dropped] if "user" in roles else None,
        {label: chances[unless_dropped] for label, chances in decisions.policies.items()},
        encoding,
        _outline(table, rows, context.variables, encoding, catalogue),
        (catalogue.remarks if catalogue else []) + table.findings.remarks,
    )


def _role_keys(given: dict[str, Any]) -> dict[str, Key | None]:
    """It takes them out of `given`. A role that is needed and not given has None."""
    keys = {role: given.pop(role, None) for role in (*_AFTER_THE_ACTION, "time", "user")}
    if keys["reward"] is not None and keys["cost"] is not None:
        raise ValueError("give reward= or cost=, not both")
    needed = {"action", "propensity", "reward" if keys["cost"] is None else "cost"}
    if keys["propensity"] == "uniform":
        del keys["propensity"]
    return {role: key for role, key in keys.items() if key is not None or role in needed}


def _check_likeness(
    like: LogEncoding, names: list[str], catalogue: Catalogue | None, standardise: bool, n_own: int
) -> None:
    """Arms that have features may be others, since no feature stands for one arm."""
    differing = {
        "arms": names != like.arm_names and not catalogue,
        "arm_features": (catalogue is None) != (like.traits is None),
        "standardise": standardise != like.context.standardise,
        "per_arm": n_own != len(like.per_arm),
    }
    if name := next((name for name, differs in differing.items() if differs), None):
        raise ValueError(f"{name}= differs from that of the log given as like=; leave it out")


def _contents(decisions: Decisions, context: Context) -> Iterator[Any]:
    """The context comes last, so a column that the reward model does not see changes nothing."""
    yield from (decisions.actions, decisions.rewards, decisions.propensities)
    yield from (values for values in (decisions.weights, decisions.users) if values is not None)
    if len(decisions.available) > 1:
        yield from np.packbits(decisions.available, axis=1).T
    for values in decisions.per_arm:
        yield from values.T
    yield from (context.variables[name].values for name in sorted(context.variables))
    yield from (as_numbers(column, sort=True) for column in context.unused)  # for the audit


def _without_features(decisions: Decisions, places: Ints) -> LoggedRows:
    propensities = decisions.propensities[places]
    return LoggedRows(
        contexts=np.ones((len(places), 1)),
        traits=None,
        own=np.empty((1, len(decisions.arm_names), 0)),
        available=taken_from(decisions.available, places),
        actions=decisions.actions[places],
        rewards=decisions.rewards[places],
        propensities=propensities,
        floor=float(propensities.min()),
        weights=None if decisions.weights is None else decisions.weights[places],
        users=None if decisions.users is None else at_random(decisions.users[places]),
    )


def _with_features(
    rows: LoggedRows,
    encoding: LogEncoding,
    variables: Variables,
    own: list[Floats],
    catalogue: Catalogue | None,
) -> LoggedRows:
    contexts = encoding.context.matrix(variables, len(rows))
    pairs = zip(encoding.per_arm, own, strict=True)
    scaled = [np.where(np.isnan(values), 0, scale.apply(values)) for scale, values in pairs]
    return replace(
        rows,
        contexts=contexts if contexts.size else rows.contexts,
        traits=catalogue.traits if catalogue else None,
        own=np.stack(scaled, axis=2) if own else rows.own,
    )


def _outline(
    table: RawTable,
    rows: LoggedRows,
    variables: Variables,
    encoding: LogEncoding,
    catalogue: Catalogue | None,
) -> str:
    above = f" ({', '.join(table.above)})" if table.above else ""
    users = "" if rows.users is None else f" of {count(rows.users.max() + 1, 'user')}"
    columns = [*dict.fromkeys(v.column.name or str(v.column) for v in variables.values())]
    made = outline([*variables.values()], rows.contexts, intercept=encoding.context.standardise)
    return "\n".join(
        [
            f"Read {count(len(rows), 'row')}{users}{above}",
            f"Context: {made}: {shown(columns, 8)}" if variables else "Context: none",
            f"{rows.n_arms} arms: {shown(encoding.arm_names)}",
            *([f"Arms' features: {catalogue.outline}"] if catalogue else []),
        ]
    )
