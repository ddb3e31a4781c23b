"""The columns of a log that have no role: those that agents see, and the rest."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from banditlab._core.validate import Ints
from banditlab._logs.reading.encoding import Encoding, Variables, variables_in
from banditlab._logs.reading.witness import Witness
from banditlab._tables.columns import Column
from banditlab._tables.doubts import is_row_number
from banditlab._tables.sources import Keys, RawTable

_OTHER_ROLES = ", or time={0} if it holds times, or user={0} if it tells whose rows they are"


class Context(NamedTuple):
    variables: Variables
    is_declared: bool
    unused: list[Column]  # neither seen nor dropped
    dropped: list[Column]
    known: set[int]  # the positions of what a policy that is a function may see

    def at(self, places: Ints) -> Self:
        moved = {
            name: v._replace(values=v.values.take(places)) for name, v in self.variables.items()
        }
        return self._replace(variables=moved)

    def without(self, columns: list[Column]) -> Self:
        known = self.known - {column.position for column in columns}
        kept = {name: v for name, v in self.variables.items() if v.column.position in known}
        return self._replace(variables=kept, known=known)

    def witnesses(self, places: Ints) -> Iterator[Witness]:
        """Its variables are `at` those places already."""
        for column, values, _ in self.variables.values():
            yield Witness(column, values, "feature" if self.is_declared else "context")
        yield from (Witness(c, as_numbers(c)[places], "unused") for c in self.unused)

    def frame(self, table: RawTable) -> pd.DataFrame:
        """A DataFrame's columns stay as they are."""
        columns = (table.columns[at] for at in sorted(self.known))
        values = {c.heading: c.typed if table.index is None else c.cells for c in columns}
        return pd.DataFrame(values, table.columns[0].cells.index, copy=False)


def read_context(
    table: RawTable, with_roles: list[Column], picks: dict[str, Keys], like: Encoding | None
) -> Context:
    taken = {column.position for column in with_roles}
    for at, column in table.find_all("features", picks["features"]).items():
        if at in taken:
            raise ValueError(f"{column} has another role in the log; take it out of features=")
    inputs = table.inputs(with_roles, picks["features"], picks["drop"])
    found = variables_in(inputs, table.findings, like, _OTHER_ROLES)
    taken |= {c.position for c in ([v.column for v in found.values()] if like else inputs)}
    dropped = table.find_all("drop", picks["drop"])
    rest = (c for c in table.columns if c.position not in taken and c.position not in dropped)
    unused = [column for column in rest if not is_row_number(column)]
    return Context(
        found,
        like is not None or picks["features"] is not None,
        unused,
        [*dropped.values()],
        taken | {column.position for column in unused},
    )


def as_numbers(column: Column, *, sort: bool = False) -> Any:
    """Floats; or codes, for labels and for ids that a float would round."""
    values = column.typed
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        if not (np.abs(numbers) >= 2**53).any():
            return numbers
    labels = values.astype(str) if values.dtype.kind == "O" else values
    return pd.factorize(labels, sort=sort, use_na_sentinel=False)[0]
