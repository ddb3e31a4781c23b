"""A target column as arms: each row's right arm, and the arms' names."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import pairwise

import numpy as np

from banditlab._core.validate import Ints, whole
from banditlab._tables.cells import is_gap, to_number
from banditlab._tables.columns import Column
from banditlab._tables.doubts import are_identifiers, refuse_twins


def from_classes(target: Column) -> tuple[Ints, list[str]]:
    """An arm for each class, in order of first appearance."""
    arms, names = target.labels()
    classes, rows = len(names), len(arms)
    if classes < 2:
        raise ValueError(
            f"the target, {target}, has the single class {names[0]!r}; choose one with two or more"
        )
    if target.declared != "text":
        refuse_twins(target, names)
        _refuse_lists(target, arms, names)
        _check_numbered(target, arms, names)
        if are_identifiers(classes, rows):
            raise ValueError(
                f"the target, {target}, looks like identifiers ({classes:,} values in {rows:,} "
                f"rows); choose a column of classes, or pass text=[{target.key}] if these are"
            )
    return arms, names


def _refuse_lists(target: Column, arms: Ints, names: list[str]) -> None:
    """A label such as "a,b", whose parts are in other labels too."""
    parts = [{part.strip("[](){}'\" ") for part in re.split("[,;|]", name)} for name in names]
    uses = Counter(part for own in parts for part in own)
    target.refuse(
        np.array([len(own) > 1 and all(uses[part] > 1 for part in own) for own in parts])[arms],
        "looks like several labels; give each label a column of 0 and 1, and list those in "
        f"rewards=, or pass text=[{target.key}] if it is one class",
    )


def _check_numbered(target: Column, arms: Ints, names: list[str]) -> None:
    """Labels that are mostly numbers may be measurements, or have a slip among them."""
    classes, rows = len(names), len(arms)
    values = np.array([to_number(name, target.decimal) for name in names], dtype=np.float64)
    words, numbers = np.isnan(values), values[~np.isnan(values)]
    if 2 * len(numbers) <= classes:
        return
    if (np.bincount(arms)[words] == 1).all():
        target.numbers()  # refuses infinities, and a lone word among numbered classes
    gaps = np.array([is_gap(name) for name in names])
    target.refuse(
        gaps[arms],
        f"is among numbered classes; empty it, or pass text=[{target.key}] if it is a class",
    )
    if (np.floor(numbers) != numbers).any():
        limit = min(20, max(2, rows / 2))
    else:  # classes are numbered from 0 or 1 without a break, as measurements seldom are
        limit = rows if numbers.min() in (0, 1) and np.ptp(numbers) < classes else max(20, rows / 4)
    if classes > limit or are_identifiers(classes, rows):
        raise ValueError(
            f"the target, {target}, looks continuous ({classes:,} values in {rows:,} rows); cut it "
            f"into arms with bins=3 or bins=[edges], or pass text=[{target.key}] for classes"
        )


def from_bins(target: Column, bins: int | Iterable[float], closed: str) -> tuple[Ints, list[str]]:
    """An arm for each range, in ascending order. A range includes the edge that is `closed`."""
    values = target.numbers()
    arm_of = partial(np.digitize, right=closed == "right")
    low, high = values.min(), values.max()
    if isinstance(bins, Iterable) and not isinstance(bins, str):
        edges = _checked_edges(bins)
        if len(edges) > 2 and edges[0] <= low and high <= edges[-1]:
            cuts = edges[1:-1]  # the outer edges only enclose the data
        else:
            cuts = [edge for edge in edges if arm_of(low, [edge]) < arm_of(high, [edge])]
    else:
        wanted = whole("bins", bins, at_least=2)
        shares = np.linspace(0, 1, min(wanted, len(values)) + 1)[1:-1]
        cuts = np.quantile(values, shares).tolist()
        if len(np.unique(arm_of(values, cuts))) < wanted:
            raise ValueError(
                f"{target} has too few different values for {wanted:,} bins of equal size; "
                "ask for fewer, or give the edges as bins=[...]"
            )
    arms = arm_of(values, cuts).astype(np.int64)
    if arms.min() == arms.max():
        raise ValueError(f"bins puts every row in one arm; give edges between {low:g} and {high:g}")
    below, opening, closing, above = (
        ("<=", "(", "]", ">") if closed == "right" else ("<", "[", ")", ">=")
    )
    inner = [f"{opening}{left:.10g}, {right:.10g}{closing}" for left, right in pairwise(cuts)]
    return arms, [f"{below} {cuts[0]:.10g}", *inner, f"{above} {cuts[-1]:.10g}"]


def _checked_edges(bins: Iterable[float]) -> list[float]:
    try:
        edges = [float(edge) for edge in bins]
    except (TypeError, ValueError):
        edges = []
    if not edges or np.isnan(edges).any() or any(a >= b for a, b in pairwise(edges)):
        raise ValueError("bins must be a count, or a list of increasing edges such as [21, 49]")
    return edges
