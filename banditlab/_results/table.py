"""A paper's table: final means with their intervals, laid out by any labels and swept values."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from banditlab._core.validate import one_of
from banditlab._results import comparisons, markup, metrics, names
from banditlab._results.directions import LowerIsBetter
from banditlab._results.finished import Finished
from banditlab._results.rounding import each_rounded
from banditlab._results.text import with_interval

Names = str | list[str] | tuple[str, ...] | None
_ABSENT = "–"  # heads what does not take a swept argument


class Table(NamedTuple):
    cells: pd.DataFrame
    bold: np.ndarray

    def written(self, format: str | None, *, math: bool = False) -> pd.DataFrame | str:
        if format is None:
            return self.cells.mask(self.bold, "**" + self.cells + "**")
        writers = {"markdown": markup.as_markdown, "latex": markup.as_latex}
        return writers[one_of("format", format, writers)](*self, math=math)


def pivot(
    finished: Finished,
    rows: Names = None,
    columns: Names = None,
    metric: Names = None,
    *,
    bold: str | None = "best",
    lower_is_better: LowerIsBetter = None,
) -> Table:
    if bold not in ("best", None, False):
        raise ValueError(f"bold must be 'best' or None, not {bold!r}")
    outline, role = finished.outline, finished.outline.role
    down, across = _listed(rows), _listed(columns)
    asked = [
        one_of("heading", name, [role, "env", "metric", *outline.swept]) for name in down + across
    ]
    if twice := [name for name in asked if asked.count(name) > 1]:
        raise ValueError(f"{twice[0]} is given twice; give it once, in rows or in columns")
    named = list(dict.fromkeys(_listed(metric)))
    lower = finished.directions(lower_is_better, named)
    measures: list[str | None] = [*named] if named else [None]
    found = pd.concat(
        comparisons.standings(comparisons.finals(finished, name, lower)) for name in measures
    ).sort_index(kind="stable")
    headings = _headings(finished, found, asked)

    # Whatever else it takes to give each figure a place of its own.
    unplaced = [name for name in (role, "env", "metric") if name not in asked]
    for name in unplaced:
        if headings[name].nunique() > 1 or (name == role and not down):
            if not down or (name == role and across):
                down.insert(0, name)
            else:
                across.insert(len(across) if name == "metric" else 0, name)
    across = across or ["" if "metric" in down else "metric"]
    down = down or ["" if "metric" in across else "metric"]

    titles = {role: role.title(), "env": "Environment", "metric": "Metric", "": ""}
    row, index = _places(headings[down].rename(columns=titles))
    labelled = {
        name: (f"{name}=" + headings[name]).where(headings[name] != _ABSENT, _ABSENT)
        for name in across
        if name not in titles
    }
    column, top = _places(headings[across].assign(**labelled))
    cells = np.full((len(index), len(top)), "", dtype=object)
    cells[row, column] = list(map(with_interval, found["mean"], found["ci_high"]))
    marks = np.zeros(cells.shape, dtype=bool)
    marks[row, column] = found["tied"] & bool(bold)
    return Table(pd.DataFrame(cells, index, top.set_names([None] * top.nlevels), str), marks)


def _listed(given: Names) -> list[str]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def _headings(finished: Finished, found: pd.DataFrame, asked: list[str]) -> pd.DataFrame:
    """For each figure, the text of all that could head its row or column."""
    outline, shown = finished.outline, [name for name in asked if name in finished.swept]
    envs = names.short_names(outline.cells, "env", shown)
    learners = names.short_names(outline.cells, "learner", shown)
    cells = [outline.cells[index] for index in found.index]
    headings = {
        "": ["Mean"] * len(cells),  # for a side that has nothing else
        "env": [envs[cell.env] + outline.timing for cell in cells],
        outline.role: [learners[cell.learner] for cell in cells],
        "metric": list(map(metrics.title, found["metric"])),
    } | {
        name: [names.brief(cell.settings.get(name, _ABSENT)) for cell in cells]
        for name in asked
        if name in outline.swept
    }
    return pd.DataFrame({name: each_rounded(texts) for name, texts in headings.items()})


def _places(headings: pd.DataFrame) -> tuple[np.ndarray, "pd.Index[str]"]:
    """Each figure's place along one side, and that side's labels, in the study's order."""
    ranks = np.column_stack([headings[name].factorize()[0] for name in headings])
    _, first, places = np.unique(ranks, axis=0, return_index=True, return_inverse=True)
    return places.ravel(), headings.iloc[first].set_index(list(headings)).index
