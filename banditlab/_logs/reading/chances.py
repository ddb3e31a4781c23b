"""Probabilities in a table: the logger's, and those of a policy that is to be scored."""

from dataclasses import replace

import numpy as np

from banditlab._core.validate import Floats, Ints
from banditlab._logs.reading.actions import arms_named, for_each_arm, places_among
from banditlab._logs.reading.alignment import RowIndex, counts_rows, labels_of
from banditlab._tables.cells import fold
from banditlab._tables.columns import Column
from banditlab._tables.sources import RawTable, Source, load

ROUNDING = 0.0101  # by which probabilities that were written down may miss a sum of 1
_SMALLEST = 1e-100  # the square of a weight must be a float


def probabilities_in(column: Column) -> Floats:
    plain = replace(column, declared=None) if column.declared else column  # or a % would be cut off
    if column.cells.iloc[:100].astype(str).str.endswith("%").any():
        texts = column.cells.astype(str)
        is_bare = ~texts.str.endswith("%") & texts.str.contains("[1-9]")
        column.refuse(is_bare.to_numpy(bool), "has no % sign, as others have; write all alike")
        shares = texts.str.replace(",", ".").str.replace(r"\s*%$", "e-2", regex=True)
        plain = replace(plain, cells=shares, decimal=".")
    values, strays = plain.parsed
    column.refuse(strays, "is not a number; correct it, and write all as 0.05 or all as 5%")
    column.refuse(np.isnan(values), "is a missing probability, which cannot be guessed; fill it in")
    column.refuse(
        values > 1, "is above 1; if these are percentages, divide them by 100, or write them as 5%"
    )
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


def read_policy(
    source: Source, names: list[str], index: RowIndex, *, may_count: bool
) -> tuple[Floats, Ints | slice | None]:
    """From a table whose columns are named after the arms; and its row for each of the log's,
    if an id or an index says."""
    with load(source, names, header=True, footer=0) as table:
        labels = labels_of(table)
        own = table.columns[table.index is None and labels is not None : table.width]
        unshared = [column for column in own if fold(column.name) not in index.ids]
        is_choice = len(own) == 1 or (
            len(unshared) == 1 and fold(unshared[0].name) not in map(fold, names)
        )
        used = (unshared or own) if is_choice else _by_name(table, names)
        chances = policy_in(used, names)
        if len(chances) == 1:
            return chances, None
        taken = {column.position for column in used}
        places = index.by_id([column for column in table.columns if column.position not in taken])
    is_numbered_by_r = table.index is None and labels is not None and counts_rows(labels, 1)
    if places is None and labels is not None and not is_numbered_by_r:
        return chances, index.by_label(labels, may_count=may_count)
    return chances, places


def _by_name(table: RawTable, names: list[str]) -> list[Column]:
    places = places_among([column.name for column in table.columns], names).tolist()
    if all(places.count(arm) == 1 for arm in range(len(names))):
        return [table.columns[places.index(arm)] for arm in range(len(names))]
    return for_each_arm(table, "a policy needs a column named after each arm", "{arm}", names)
