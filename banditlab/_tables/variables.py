"""A column that is to be a feature, read as numbers or as levels, and refused if it is neither."""

import re
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from banditlab._core.validate import Floats, Ints
from banditlab._tables import doubts
from banditlab._tables.cells import fold
from banditlab._tables.columns import Column
from banditlab._tables.findings import Findings, count

Name = tuple[str, int]  # a column's, and which entry it is if the column holds vectors
_RECORD = re.compile(r"""\{\s*["'].*["']\s*:.*\}""", re.DOTALL)


class Variable(NamedTuple):
    column: Column
    values: Floats | Ints  # numbers with NaN for gaps, or each row's place in `levels`
    levels: list[str] | None = None


def named_entries(columns: list[Column]) -> dict[Name, Column]:
    """By the names that find them in another table."""
    uses = Counter(fold(column.name) for column in columns)
    return {
        (name if name and uses[name] == 1 else f"{name}#{column.position}", at): entry
        for column in columns
        for name in [fold(column.name)]
        for at, entry in enumerate(column.entries())
    }


def read_variables(
    columns: list[Column], findings: Findings, roles: str = ""
) -> dict[Name, Variable]:
    """`roles` says what else than `drop=` may be done with a column of identifiers."""
    entries = named_entries(columns).items()
    tried = {name: findings.attempt(partial(_read, entry, roles)) for name, entry in entries}
    found = {name: variable for name, variable in tried.items() if variable}
    remark_on_gaps([*found.values()], findings)
    return found


def remark_on_gaps(variables: list[Variable], findings: Findings) -> None:
    numbers = sum(np.isnan(v.values).sum() for v in variables if v.levels is None)
    texts = sum((v.values == v.levels.index("")).sum() for v in variables if "" in (v.levels or ()))  # type: ignore[union-attr]
    if numbers:
        findings.remarks.append(f"{count(numbers, 'missing number')} filled in with the mean")
    if texts:
        findings.remarks.append(
            f"{count(texts, 'missing text cell')} filled in as a level of their own"
        )


def _read(column: Column, roles: str) -> Variable | None:
    values = column.numbers_unless_text()
    if values is None:
        return _as_levels(column, roles)
    if np.isnan(values).all():
        column.findings.remarks.append(f"{column} is empty and left out")
        return None
    if len(values) >= 10 and not column.declared and (np.diff(values) == 1).all():
        column.findings.remarks.append(f"{column} counts the rows, so consider drop=[{column.key}]")
    return Variable(column, values)


def _as_levels(column: Column, roles: str) -> Variable:
    codes, levels = column.labels()
    if column.declared != "text":
        column.refuse(
            np.array([bool(_RECORD.fullmatch(level)) for level in levels])[codes],
            "is a record of several values; give each a column, as pandas.json_normalize does, "
            f"or pass drop=[{column.key}]",
        )
    if doubts.are_identifiers(len(levels), len(codes)):
        raise ValueError(
            f"{column} looks like identifiers: its {len(levels):,} different values in "
            f"{len(codes):,} rows would each become a feature; pass drop=[{column.key}]"
            + roles.format(column.key)
        )
    doubts.refuse_twins(column, levels)
    return Variable(column, codes, levels)
