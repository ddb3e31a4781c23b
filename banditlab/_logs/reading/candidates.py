"""Which arms each row had on offer: a column of 0 and 1 for each, or a list of them in one cell."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from banditlab._core.validate import Bools, Ints, fits_in_memory
from banditlab._logs.reading.actions import places_among, shown
from banditlab._tables.cells import as_cell, spell
from banditlab._tables.columns import Column


class Candidates(NamedTuple):
    """Every mention of an arm, with its row and its place in `labels`."""

    column: Column
    rows: Ints
    codes: Ints
    labels: list[str]

    def offered(self, names: list[str]) -> Bools:
        length = len(self.column.cells)
        arms = places_among(self.labels, names, self.column.decimal)[self.codes]
        if (arms < 0).any():
            stranger = self.labels[self.codes[arms.argmin()]]
            self.column.refuse(
                np.isin(np.arange(length), self.rows[arms < 0]),
                f"lists {stranger!r}, which is not among the arms ({shown(names)})",
            )
        fits_in_memory("the arms on offer", length * len(names) // 8, fix="use fewer rows")
        offered = np.zeros((length, len(names)), dtype=np.bool_)
        offered[self.rows, arms] = True
        return offered


def candidates_in(column: Column, taken: list[str]) -> Candidates:
    """`taken` has labels of arms, whose own marks cannot be what separates them."""
    lists = _as_lists(column, "".join(taken))
    codes, items = pd.factorize(pc.list_flatten(lists).to_pandas(), use_na_sentinel=False)
    labels = [spell(as_cell(item)).strip("'\" ") for item in items.tolist()]
    is_named = np.array([label != "" for label in labels], dtype=np.bool_)
    rows, kept = np.asarray(pc.list_parent_indices(lists)), is_named[codes]
    if np.bincount(rows[kept], minlength=1).max() < 2:
        raise ValueError(
            f"available: {column} lists no two arms in a cell, as 'a|b' does; or give a column for "
            "each arm: a list, or a pattern such as 'offered_{arm}'"
        )
    places = np.cumsum(is_named) - 1
    return Candidates(column, rows[kept], places[codes[kept]], [*filter(None, labels)])


def _as_lists(column: Column, in_labels: str) -> Any:
    cells = column.cells
    if pd.api.types.is_list_like(next(iter(cells.dropna()), None)):
        with suppress(pa.ArrowException):  # as with labels of several types
            return pa.array(cells, from_pandas=True)
    texts = cells.astype(str).fillna("")
    if texts.iloc[0].startswith('["'):
        with suppress(ValueError, pa.ArrowException):
            return pa.array(json.loads(f"[{','.join(texts.tolist())}]"), pa.list_(pa.string()))
    texts = texts.str.replace(r"^[\[{(](.*)[\]})]$", r"\1", regex=True)
    marks = (m for m in "|;, " if m not in in_labels and texts.str.contains(m, regex=False).any())
    return pc.split_pattern(pa.array(texts), next(marks, "\n"))


def offered_in(masks: list[Column]) -> Bools:
    flags = [column.numbers() for column in masks]
    for column, values in zip(masks, flags, strict=True):
        column.refuse(~np.isin(values, (0, 1)), "must be 1 if it was available, else 0")
    return np.column_stack([values == 1 for values in flags])
