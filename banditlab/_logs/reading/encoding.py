"""How a log's columns became features, so that another log can be read like it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from banditlab._core.validate import Floats, Ints
from banditlab._tables.columns import Column
from banditlab._tables.features import Coding, Scale, as_matrix, block_of
from banditlab._tables.findings import Findings
from banditlab._tables.variables import (
    Name,
    Variable,
    named_entries,
    read_variables,
    remark_on_gaps,
)

Variables = dict[Name, Variable]


@dataclass(frozen=True)
class Encoding:
    codings: dict[Name, Coding]  # in the features' order
    standardise: bool

    @classmethod
    def of(cls, variables: Variables, *, standardise: bool) -> Self:
        codings: dict[Name, Coding] = {}
        for name in sorted(variables) if standardise else variables:
            _, values, levels = variables[name]
            if levels is not None:
                codings[name] = [levels[at] for at in np.flatnonzero(np.bincount(values))]
            elif not np.isnan(values).all():
                codings[name] = Scale.of(np.asarray(values), standardise=standardise)
        return cls(codings, standardise)

    def read(self, columns: list[Column], findings: Findings) -> Variables:
        """The same variables in another table, each of the kind that it was."""
        entries = named_entries(columns)
        if lacking := [name for name in self.codings if name not in entries]:
            raise ValueError(
                f"the log given as like= has the feature {lacking[0][0]!r}, and this one has not; "
                "drop= it in both"
            )
        tried = {
            name: findings.attempt(partial(_as_before, entries[name], coding))
            for name, coding in self.codings.items()
        }
        variables = {name: variable for name, variable in tried.items() if variable}
        remark_on_gaps([*variables.values()], findings)
        return variables

    def matrix(self, variables: Variables, rows: int) -> Floats:
        blocks = [block_of(variables[name], coding) for name, coding in self.codings.items()]
        return as_matrix(blocks, rows, intercept=self.standardise)


def variables_in(
    columns: list[Column], findings: Findings, like: Encoding | None, roles: str = ""
) -> Variables:
    found = like.read(columns, findings) if like else read_variables(columns, findings, roles)
    return {name: _alphabetical(variable) for name, variable in found.items()}


def _as_before(column: Column, coding: Coding) -> Variable:
    if isinstance(coding, Scale):
        return Variable(column, column.numbers())
    # Beside other labels, a level may have been taken for a gap, or kept as it is written.
    codes, levels = (column if "" in coding else replace(column, declared="text")).labels()
    column.remark(
        ~np.isin(np.array(levels, dtype=object), coding)[codes],
        "is not in the log given as like=, so it has no feature",
    )
    return Variable(column, codes, levels)


def _alphabetical(variable: Variable) -> Variable:
    """Levels come in the order of the file's rows, which must not matter."""
    if (levels := variable.levels) is None:
        return variable
    order = sorted(range(len(levels)), key=lambda at: (levels[at].casefold(), levels[at]))
    codes: Ints = np.argsort(order)[np.asarray(variable.values, np.int64)]
    return Variable(variable.column, codes, [levels[at] for at in order])


class LogEncoding(NamedTuple):
    arm_names: list[str]
    context: Encoding
    traits: Encoding | None
    per_arm: list[Scale]
