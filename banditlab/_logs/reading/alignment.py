"""Which row of a policy's table belongs to each row of a log."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from banditlab._core.remarks import warn
from banditlab._core.validate import Bools, Ints
from banditlab._tables.cells import fold
from banditlab._tables.columns import Column
from banditlab._tables.sources import RawTable

_FIX = "give it the log's index, or pass its .to_numpy() if its rows are in the log's order"


class RowIndex(NamedTuple):
    labels: "pd.Index[Any]"  # of the source's rows
    kept: Bools
    is_file: bool  # so its reader may have taken any saved row numbers as an index, or not
    ids: "dict[str, pd.Series[Any]]"  # by folded name, the columns that might name the rows

    def by_position(self, length: int) -> Ints | slice | None:
        """A table may have rows for those that were dropped, or not. None if it fits neither."""
        if length == np.count_nonzero(self.kept):
            return slice(None)
        return np.flatnonzero(self.kept) if length == len(self.kept) else None

    def by_id(self, columns: list[Column]) -> Ints | None:
        """By the first that names each of its rows and is in the log too, if one does."""
        for column in columns:
            if (own := self.ids.get(fold(column.name))) is None:
                continue
            theirs = column.typed if own.dtype.kind in "iu" else column.cells
            if (labels := pd.Index(theirs.astype(str))).is_unique:
                places = labels.get_indexer(pd.Index(wanted := own[self.kept].astype(str)))
                if (places < 0).any():
                    raise ValueError(
                        f"its {column} lacks the log's {wanted.iloc[places.argmin()]!r}"
                    )
                return np.asarray(places, np.int64)
        return None

    def by_label(self, theirs: "pd.Index[Any]", *, may_count: bool = True) -> Ints | slice:
        """Unless it `may_count`, a default index is refused where it would reorder the rows."""
        own = self.labels[self.kept]
        if any(theirs.names) and list(theirs.names) != list(own.names):
            raise ValueError(
                f"its index is named {theirs.names[0]!r}, and the log's is not; {_FIX}"
            )
        is_plain = self.is_file and counts_rows(theirs) and own.is_monotonic_increasing
        if is_plain or theirs.equals(own) or theirs.equals(self.labels):
            if (places := self.by_position(len(theirs))) is None:
                raise ValueError(f"it has {len(theirs):,} rows, and the log has {len(own):,}")
            return places
        is_ambiguous = counts_rows(theirs) and len(theirs) == len(own)
        if (
            not (own.is_unique and theirs.is_unique)
            or (self.is_file and not (counts_rows(self.labels) and len(theirs) <= len(self.kept)))
            or (is_ambiguous and not may_count)
            or ((places := theirs.get_indexer(own)) < 0).any()
        ):
            raise ValueError(f"its index does not say which of the log's rows is which; {_FIX}")
        if is_ambiguous:
            warn(
                "a policy's rows are matched to the log's by their index, which is in another "
                "order; if they were in the log's order already, pass its .to_numpy()"
            )
        return np.asarray(places, np.int64)


def row_index(table: RawTable, kept: Bools, frame: pd.DataFrame, dropped: list[Column]) -> RowIndex:
    ids = {fold(name): cells for name, cells in frame.items() if isinstance(name, str)}
    ids |= {fold(column.name): column.cells for column in dropped if column.name}
    labels = labels_of(table)
    return RowIndex(
        pd.RangeIndex(len(kept)) if labels is None else labels,
        kept,
        table.index is None,
        {name: cells for name, cells in ids.items() if cells.dtype.kind != "f"},
    )


def labels_of(table: RawTable) -> "pd.Index[Any] | None":
    """A DataFrame's index, or a file's saved row numbers."""
    if table.index is not None:
        return table.index
    first = table.columns[0]
    return pd.Index(first.parsed[0].astype(np.int64)) if table.holds_row_numbers(first) else None


def counts_rows(index: "pd.Index[Any]", first: int = 0) -> bool:
    return index.equals(pd.RangeIndex(first, first + len(index)))
