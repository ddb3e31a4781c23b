"""Probabilities in a table: the logger's, and those of a policy that is to be scored."""

from typing import Any

import numpy as np

from banditlab._core.validate import Bools, Floats, Ints
from banditlab._logs.actions import arms_named, for_each_arm, places_among
from banditlab._tables.columns import Column
from banditlab._tables.sources import RawTable, Source, load

ROUNDING = 0.0101  # by which probabilities that were written down may miss a sum of 1
_SMALLEST = 1e-100  # the square of a weight must be a float


def probabilities_in(column: Column) -> Floats:
    if column.cells.dtype.kind in "OU":
        signs = column.cells.astype(str).str.contains("%", regex=False, na=False).to_numpy(bool)
        column.refuse(signs, "is a percentage; write it as a probability, such as 0.05")
    values = column.numbers()
    column.refuse(np.isnan(values), "is a missing probability, which cannot be guessed; fill it in")
    column.refuse(values > 1, "is above 1; if these are percentages, divide them by 100")
    column.refuse(values < 0, "is below 0; give probabilities, not their logarithms")
    return values


def propensities_in(column: Column) -> Floats:
    values = probabilities_in(column)
    column.refuse(
        values < _SMALLEST,
        "is no chance at all, though the arm was taken; if it was rounded, log more digits",
    )
    if (values == 1).all():
        column.findings.remarks.append(
            f"{column} is 1 throughout: the logger never explored, so only the direct method, "
            "which rests on the reward model alone, can speak of another policy"
        )
    return values


def uniform_propensities(action: Column, arms: Ints, available: Bools, names: list[str]) -> Floats:
    """1/K, unless Pearson's test of the arms' counts says otherwise."""
    from scipy.special import chdtrc

    shares: Floats = 1 / np.broadcast_to(available.sum(axis=1), len(arms))
    expected = np.einsum("n,nk->k", shares, np.broadcast_to(available, (len(arms), len(names))))
    counts = np.bincount(arms, minlength=len(names))
    surprises = (counts - expected) ** 2 / np.maximum(expected, 5)  # below 5, χ² overstates
    chance, worst = chdtrc(len(names) - 1, surprises.sum()), surprises.argmax()
    complaint = (
        f"{action} does not look uniform: {names[worst]!r} was taken {counts[worst]:,} times, "
        f"against {expected[worst]:,.0f} expected (p = {chance:.1g}); give the real propensities"
    )
    if chance < 1e-6:
        raise ValueError(complaint)
    action.findings.remarks += [complaint] * bool(chance < 1e-3)
    return shares


def policy_in(columns: list[Column], names: list[str]) -> Floats:
    """(rows, K), from a column of probabilities for each arm, or from one of chosen arms."""
    if len(columns) == 1:
        return np.eye(len(names))[arms_named(columns[0], names)]
    chances = np.column_stack([probabilities_in(column) for column in columns])
    columns[0].refuse(
        np.abs(chances.sum(axis=1) - 1) > ROUNDING,
        "and the other arms' probabilities in its row do not add up to 1",
    )
    return chances


def read_policy(source: Source, names: list[str], **reading: Any) -> Floats:
    """From a table of its own, whose columns are named after the arms."""
    with load(source, names, header=True, **reading) as table:
        columns = table.inputs([], None, None)
        return policy_in(columns if len(columns) == 1 else _by_name(table, names), names)


def _by_name(table: RawTable, names: list[str]) -> list[Column]:
    places = places_among([column.name for column in table.columns], names).tolist()
    if all(places.count(arm) == 1 for arm in range(len(names))):
        return [table.columns[places.index(arm)] for arm in range(len(names))]
    return for_each_arm(table, "a policy needs a column named after each arm", "{arm}", names)
