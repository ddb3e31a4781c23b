"""One kind of table, whatever its source, and the columns that a user picks from it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.validate import suggest, whole
from banditlab._tables import doubts, origins
from banditlab._tables.cells import fold
from banditlab._tables.columns import Column
from banditlab._tables.findings import Findings

Source = str | os.PathLike[str] | pd.DataFrame | tuple[Any, Any]
Key = str | int
Keys = Key | Iterable[Key] | None

_POSITION = re.compile(r"\s*-?\d+\s*")


@dataclass(frozen=True)
class RawTable:
    columns: list[Column]  # the table's own, then a named index or a pair's y
    width: int  # how many are its own, and so have a position
    origin: str  # "frame", "pair" or "file"
    above: Sequence[str]  # for the summary: what was found above the data
    findings: Findings
    index: "pd.Index[Any] | None"  # a DataFrame's

    @property
    def y(self) -> list[Column]:
        return self.columns[self.width :] if self.origin == "pair" else []

    def find(self, argument: str, key: object) -> Column:
        """The column of that name, or else at that position."""
        if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
            raise ValueError(f"{argument} takes a column's name or position, not {key!r:.40}")
        named = [column for column in self.columns if column.name]
        matches = [column for column in named if column.name == str(key)] or [
            column for column in named if fold(column.name) == fold(str(key))
        ]
        own = [column for column in matches if column.position < self.width]
        if isinstance(key, str) and len(own) > 1:
            positions = " or ".join(str(column.position) for column in own)
            raise ValueError(f"several columns are named {key!r}; give the position, {positions}")
        if isinstance(key, str) and matches:
            return matches[0]
        if not _POSITION.fullmatch(str(key)):
            names = [" ".join(column.name.split()) for column in named]
            fix = suggest(key, names) if names else f"{self.choices()}, or pass header=True"
            raise ValueError(f"{argument}: there is no column {key!r}; {fix}")
        if not -self.width <= int(key) < self.width:
            raise ValueError(f"{argument}: there is no position {int(key)}; {self.choices()}")
        column = self.columns[int(key) % self.width]
        if own and own[0] is not column:
            raise ValueError(
                f"{argument}: {key} is the name of one column and the position of another; "
                f"pass '{key}' for the name or {column.position - self.width} for the position"
            )
        return column

    def find_all(self, argument: str, keys: Keys) -> dict[int, Column]:
        """By position. A key that finds nothing is noted as a problem."""
        found = [self.findings.attempt(partial(self.find, argument, key)) for key in listed(keys)]
        return {column.position: column for column in found if column}

    def choices(self) -> str:
        positions = f"a position from 0 to {self.width - 1}"
        names = [repr(column.name) for column in self.columns if column.name]
        if not names:
            return f"the table has no header, so give {positions}"
        shown = names if len(names) <= 20 else [*names[:15], "...", *names[-4:]]
        return f"give one of {', '.join(shown)} or {positions}"

    def inputs(self, outputs: list[Column], features: Keys, drop: Keys) -> list[Column]:
        """The columns that become features, in the table's order."""
        answers, chosen = {c.position for c in outputs}, self.find_all("features", features)
        for position in answers & chosen.keys():
            leak = f"{chosen[position]} is what is to be predicted; take it out of features="
            self.findings.problems.append(leak)
        unwanted = answers | self.find_all("drop", drop).keys()
        rest = [column for column in self.columns if column.position not in unwanted]
        if features is not None:
            return [column for column in rest if column.position in chosen]
        return [column for column in rest if not self._only_names_rows(column)]

    def holds_row_numbers(self, column: Column) -> bool:
        """Without a header, no column has a name, so the lack of one says nothing."""
        return bool(self.columns[self.width - 1].name) and doubts.is_row_number(column)

    def _only_names_rows(self, column: Column) -> bool:
        if column.position < self.width:
            is_index = self.holds_row_numbers(column)
        else:  # whoever passes a DataFrame can see its index, and may have put it there on purpose
            is_index = self.origin == "frame" or doubts.is_identifier(column)
        if is_index:
            self.findings.remarks.append(
                f"{column} holds row numbers or an index, and is left out; "
                f"list it in features= to use it, or pass drop=[{column.key}]"
            )
        return is_index


@contextmanager
def load(
    source: Source,
    named: Keys = None,
    *,
    text: Keys = None,
    numbers: Keys = None,
    header: bool | int | None = None,
    footer: int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: Key | None = None,
) -> Iterator[RawTable]:
    """The table, for a `with` block whose end warns of every remark and raises every problem.

    `named` lists columns that the user asked for, which helps to find the header.
    """
    check_source(source)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    findings, skipped = Findings(), 0 if footer is None else whole("footer", footer, at_least=0)
    try:
        if isinstance(source, pd.DataFrame):
            origin, found = "frame", origins.from_frame(source, skipped)
        elif isinstance(source, tuple | list):
            origin, found = "pair", origins.from_pair(source[0], source[1], skipped)
        else:
            names = {fold(str(key)) for key in listed(named) if not _POSITION.fullmatch(str(key))}
            origin, found = (
                "file",
                origins.from_file(source, names, header, skipped, sep, encoding, sheet, findings),
            )
        columns = origins.columns(found, findings)
        table = RawTable(columns, found.own.shape[1], origin, found.above, findings, found.labels)
        texts, numerals = table.find_all("text", text), table.find_all("numbers", numbers)
        for at, column in (texts | numerals).items():
            if at in texts and at in numerals:
                raise ValueError(f"{column} is in both text= and numbers=; choose one")
            columns[at] = replace(column, declared="text" if at in texts else "numbers")
        columns[:] = origins.with_decimal(columns, decimal, found.sep)
        if footer is None:
            doubts.look_for_totals(columns)
        yield table
    except ValueError as error:
        findings.problems.append(str(error))
    findings.report()


def check_source(source: object) -> None:
    is_pair = (
        isinstance(source, tuple | list) and [isinstance(a, Sized) for a in source] == [True] * 2
    )
    if not is_pair and not isinstance(source, str | os.PathLike | pd.DataFrame):
        kind = type(source).__name__
        raise ValueError(f"source must be a path, a pandas DataFrame or an (X, y) pair, not {kind}")


def listed(keys: Keys) -> list[Key]:
    if keys is None:
        return []
    return [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else list(keys)
