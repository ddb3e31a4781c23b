"""Signs that a table, though it can be read, does not hold what its user thinks."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from banditlab._core.validate import Floats, Ints
from banditlab._tables.cells import Cell, as_cell, fold, is_number, spell
from banditlab._tables.columns import Column

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?")
_MEAN = re.compile(r"(means?|averages?|avg):?")
_PROPENSITY = re.compile(
    r"propensit|^p.?score|^(p|prob|probability)$|^(action|arm|logg\w*?|behaviou?r).?prob"
)


def are_identifiers(levels: int, rows: int) -> bool:
    """Whether labels repeat too seldom, or are too many, to learn about each."""
    return levels > 1000 or levels > max(20, rows / 2) or levels == rows >= 10


def is_identifier(column: Column) -> bool:
    cells = column.cells
    if cells.dtype.kind in "iuf":
        return cells.dtype.kind != "f" and cells.is_unique
    return cells.is_unique or are_identifiers(cells.nunique(), len(cells))


def is_row_number(column: Column) -> bool:
    """pandas and R save row numbers first, with no name. In sorted data they leak the class."""
    is_unnamed = column.position == 0 and not column.name
    if not is_unnamed and not re.fullmatch(r"Unnamed: 0(\.\d+)*|__index_level_0__", column.name):
        return False
    values = column.parsed[0]
    return bool(((values >= 0) & (np.floor(values) == values)).all())


def refuse_twins(column: Column, labels: list[str]) -> None:
    """Labels that may be one, mistyped. They are not merged: Aa is not AA, nor 1.10 1.1."""
    seen: dict[str, str] = {}
    for label in labels if column.declared != "text" else ():
        bare = re.sub(r"^\+?0*(?=[\d.])|(?<=[.,]\d)0+$|(?<=\d)[.,]0+$|\.$", "", label.casefold())
        if (twin := seen.setdefault(bare, label)) != label:
            raise ValueError(
                f"{column} has both {twin!r} and {label!r}; spell them alike, or pass "
                f"text=[{column.key}] to keep them apart"
            )


def refuse_leak(column: Column, best: Ints) -> None:
    """A column that would be a feature, though nobody has said that it is one."""
    if column.declared:
        return
    fix = f"pass drop=[{column.key}], or numbers=[{column.key}] if it is a true feature"
    if _is_propensity(column):
        raise ValueError(
            f"{column} looks like a propensity; read a log of past actions with Log, since on a "
            f"Table agents only learn to imitate whoever made it. Or else {fix}"
        )
    known = ~np.isnan(column.parsed[0])
    if 2 * known.sum() > len(known) and _are_ids(ids := column.parsed[0][known]):
        changes = np.count_nonzero(np.diff(best[known][np.argsort(ids, kind="stable")]))
        by_chance = len(ids) - np.square(np.bincount(best[known])).sum() / len(ids)
        if changes < by_chance - max(by_chance / 2, 3 * np.sqrt(by_chance)):
            raise ValueError(f"{column} numbers the rows by class, and so gives it away; {fix}")


def _is_propensity(column: Column) -> bool:
    if not _PROPENSITY.search(fold(column.name)):
        return False
    values = column.parsed[0]
    return bool((values > 0).any() and not ((values < 0) | (values > 1)).any())


def _are_ids(values: Floats) -> bool:
    """Whole numbers that run one way and seldom repeat, or leave few gaps and never do."""
    if (np.floor(values) != values).any() or np.isinf(values).any():
        return False
    steps, distinct = np.diff(values), len(pd.unique(values))
    if (steps >= 0).all() or (steps <= 0).all():
        return 2 * distinct > len(values)
    return distinct == len(values) and bool(np.ptp(values) < 10 * len(values))


def look_for_totals(columns: list[Column]) -> None:
    """A row near the end that holds the sums or means of those above, whatever it is called."""
    places, findings = columns[0].cells.index, columns[0].findings
    for row in range(max(2, len(places) - 3), len(places)):
        cells = [(column, as_cell(column.cells.iloc[row])) for column in columns]
        signs = [_signs_of_total(c.parsed[0][: row + 1]) for c, cell in cells if is_number(cell)]
        words = [(column, cell) for column, cell in cells if not is_number(cell)]
        if 2 * np.count_nonzero(signs) < max(len(signs), 1):  # only its label can give it away
            signs, words = [], [(c, cell) for c, cell in words if _TOTAL.fullmatch(fold(cell))]
        labels = [_signs_of_label(cell, column.cells.iloc[:row]) for column, cell in words]
        if sum(signs) + max(labels, default=0) >= 2:
            findings.problems.append(
                f"{places.name} {places[row]} holds totals or means, by its look; remove it, or "
                f"pass footer={len(places) - row} to skip it, or footer=0 if it is an example"
            )


def _signs_of_total(values: Floats) -> int:
    """2 if the last value is the others' sum and far above each, and 1 for another sum or a mean.

    It must be new, and agree to its last digit.
    """
    last, above, gaps = float(values[-1]), values[:-1], np.isnan(values[:-1])
    above = above[~gaps] if gaps.any() else above
    if not np.isfinite(last) or len(above) < 3:
        return 0
    digit = 10.0 ** int(Decimal(spell(last)).as_tuple().exponent)
    slack = np.clip(digit / 2, 1e-9 * abs(last), 0.02 * abs(last))
    with np.errstate(all="ignore"):
        is_sum, is_mean = np.abs(above.sum() / np.array([1, len(above)]) - last) <= slack
    if not (is_sum or is_mean) or last in above:
        return 0
    return 2 if is_sum and len(above) >= 5 and last > 2 * above.max() else 1


def _signs_of_label(cell: Cell, above: "pd.Series[Any]") -> int:
    """A new word is no surprise in a column of names."""
    if cell in map(as_cell, above):
        return 0
    if _TOTAL.fullmatch(fold(cell)):
        return 2
    is_plain_sign = cell == "" or bool(_MEAN.fullmatch(fold(cell)))
    return int(is_plain_sign or len(set(map(as_cell, above))) < len(above))
