"""A random order of the rows that does not depend on the order that they came in.

They are sorted by what they hold, and then shuffled. Sorting, unlike a hash, gives the same order
when a column changes its unit or is rounded a little.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from banditlab._core.seeding import make_rng
from banditlab._core.validate import Ints

_GLIMPSE = 1000


class Order(NamedTuple):
    rows: Ints  # at each place in the log, the row of the file
    ranks: Ints  # of the file's rows, by content; rows that are alike share one
    shuffle: Ints  # at each place in the log, the place among the sorted rows
    times: Ints | None  # at each place in the log, the rank of its time

    def settled_by(self, keys: list[Any]) -> Ints:
        """Rows that the log cannot tell apart may differ in a policy's probabilities."""
        if not keys or self.ranks.max() == len(self.ranks) - 1:
            return self.rows
        return _sorting(ranked([self.ranks, *keys], len(self.ranks)))[self.shuffle]


def arrange(keys: Iterable[Any], length: int, times: Any = None) -> Order:
    """`keys` yields arrays with an entry for each row. Rows of equal time are shuffled."""
    shuffle = make_rng(0, "order of a log").permutation(length)
    if times is not None:
        times = _codes(times)[0]
        keys = chain([times], keys)
    ranks = ranked(keys, length)
    by_content = _sorting(ranks)
    if times is None:
        return Order(by_content[shuffle], ranks, shuffle, None)
    times = times[by_content]
    shuffle = np.argsort(times * length + shuffle)
    return Order(by_content[shuffle], ranks, shuffle, times)


def ranked(keys: Iterable[Any], length: int) -> Ints:
    """Each row's place among the distinct rows, by the first key, then the second, and so on."""
    ranks, count = np.zeros(length, np.int64), 1
    tied: Any = slice(None)
    for key in keys:
        codes, size = _codes(key[tied])
        ranks *= size
        ranks[tied] += codes
        count *= size
        if count > 2**31 or size > length / 4:  # it might overflow, or few may still be tied
            ranks, count = _codes(ranks)
            if count == length:
                return ranks
            tied = np.flatnonzero(np.bincount(ranks)[ranks] > 1)
    return _codes(ranks)[0]


def _codes(values: Any) -> tuple[Ints, int]:
    """Each value's rank, and their number: by counting, by hashing, or else by a slower sort."""
    if values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < 4 * len(values):
        places = np.cumsum(np.bincount(values) > 0)
        return places[values] - 1, int(places[-1])
    if len(pd.unique(values[:: 1 + len(values) // _GLIMPSE])) < _GLIMPSE / 2:
        codes, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
        return codes, len(distinct)
    ordered, codes = np.unique(values, return_inverse=True)
    return codes, len(ordered)


def _sorting(ranks: Ints) -> Ints:
    if ranks.max() < len(ranks) - 1:
        return np.argsort(ranks)
    rows = np.empty_like(ranks)
    rows[ranks] = np.arange(len(ranks))
    return rows


def at_random(users: Ints) -> Ints:
    """Numbered anew from 0, so that those with the lower numbers are a random share of them."""
    codes, count = _codes(users)
    return make_rng(0, "users of a log").permutation(count)[codes]
