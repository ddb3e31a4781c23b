"""A column as the audit sees it: as ids, and as groups of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from banditlab._core.validate import Ints
from banditlab._tables.columns import Column

_BINS, _MOST_GROUPS, _GLIMPSE = 8, 200, 4096


@dataclass(frozen=True, eq=False)
class Witness:
    """A column that may know more of the action or of the reward than it should."""

    column: Column
    values: Any  # in the log's order: floats, or the codes of labels
    role: Literal["feature", "context", "unused", "time", "user"]  # a feature was declared

    @cached_property
    def ids(self) -> Ints | None:
        """A code for each value, unless they are measurements that seldom repeat."""
        if self.values.dtype.kind == "i":
            return np.asarray(self.values)
        glimpse = self.values[:_GLIMPSE]
        if (glimpse > np.floor(glimpse)).any() and len(pd.unique(glimpse)) > 0.95 * len(glimpse):
            return None
        return np.asarray(pd.factorize(self.values, use_na_sentinel=False)[0])

    @property
    def count(self) -> int:
        return len(self.values) if self.ids is None else int(self.ids.max()) + 1

    def groups(self) -> Ints | None:
        """Its values if they are few; or else ranges of them, and the gaps."""
        are_labels = self.values.dtype.kind == "i" and self.role != "time"
        if self.count <= (_MOST_GROUPS if are_labels else 2 * _BINS):
            return self.ids
        if are_labels:
            return None
        glimpse = np.sort(self.values[:: 1 + len(self.values) // _GLIMPSE])
        groups = np.where(np.isnan(self.values), np.int8(_BINS), np.int8(0))
        for edge in glimpse[len(glimpse) * np.arange(1, _BINS) // _BINS]:
            groups += self.values > edge
        return groups.astype(np.int64)
