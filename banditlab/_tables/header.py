"""Where a file's data starts: under any title lines, and under the header if there is one."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from banditlab._core.validate import Bools, Ints, whole
from banditlab._tables.cells import Cell, as_cell, fold, is_gap, is_number, spell, to_number
from banditlab._tables.findings import Findings, and_more, count

_SAMPLE_LINES = 2000  # enough to show which values recur


class Line(NamedTuple):
    number: int
    cells: list[Cell]


def find_body(
    grid: pd.DataFrame,
    header: bool | int | None,
    footer: int,
    named: Collection[str],
    findings: Findings,
) -> tuple[pd.DataFrame, list[str]]:
    """The rows under their columns' names, and what lay above them.

    `named` holds the folded column names that the user gave, which betray a header.
    """
    present = grid.notna().to_numpy(bool)
    filled = present & (grid != "").to_numpy(bool)
    used = filled.any(axis=1)
    if not used.any():
        raise ValueError("the file is empty; give a table with a row for each example")
    if footer >= used.sum():
        raise ValueError(f"footer={footer} leaves no line; lower it")
    used[np.flatnonzero(used)[::-1][:footer]] = False
    is_given = header is not None and not isinstance(header, bool | np.bool_)
    first = (
        whole("header (True, False or a 0-based line)", header, at_least=0) + 1 if is_given else 0
    )
    if is_given and first not in grid.index[used]:
        raise ValueError(f"header={header} points at no text; lines count from 0, blanks too")
    numbers, lengths = grid.index.to_numpy(), present.sum(axis=1)
    rows = np.flatnonzero(used & (numbers >= first))
    width = _width(lengths[rows], filled[rows])

    head = grid.iloc[: rows[:_SAMPLE_LINES][-1] + 1].to_numpy()
    lines = [
        Line(numbers[at], [*map(as_cell, head[at, : lengths[at]])]) for at in rows[:_SAMPLE_LINES]
    ]
    top, has_header = (lines[0], True) if is_given else _find_top(lines, header, width, named)
    names = [spell(cell) for cell in top.cells[:width]] if has_header else [""] * width
    body = used & (numbers >= top.number + has_header)
    ragged = used & (numbers >= top.number) & ((lengths < width) | filled[:, width:].any(axis=1))
    if len(names) == width - 1 and grid.iloc[body, 0].is_unique:  # R leaves its row names unnamed
        names, ragged = ["", *names], ragged & body
    if ragged.any():
        findings.problems.append(
            f"line {numbers[ragged][0]}{and_more(ragged.sum())} has {lengths[ragged][0]} cells "
            f"where most lines have {width}; correct or remove it, or pass sep= or header="
        )
    repeats = body & has_header
    for at, name in enumerate(grid.loc[top.number].iloc[:width]):
        if repeats.any():
            repeats &= (grid.iloc[:, at] == name).to_numpy(bool)
    if repeats.any():
        place = f"line {numbers[repeats][0]}{and_more(repeats.sum())}"
        findings.remarks.append(f"{place} repeats the header and is skipped")
    body &= ~ragged & ~repeats
    if not body.any():
        raise ValueError("the file has a header but no rows; add some, or pass header=False")
    titles = int(used[numbers < top.number].sum())
    above = [f"header on line {top.number}" if has_header else "no header"]
    above += [f"{count(titles, 'title line')} skipped"] if titles else []
    names += [""] * (width - len(names))
    start = int(body.argmax())
    grid = grid.iloc[start:] if body[start:].all() else grid[body]  # a slice copies nothing
    return grid.iloc[:, :width].set_axis(names, axis=1).rename_axis("line"), above


def _width(lengths: Ints, filled: Bools) -> int:
    """The usual number of cells, not counting those that a trailing separator adds."""
    counts = np.bincount(lengths)
    usual = max(np.flatnonzero(counts), key=lambda length: (length > 1, counts[length], length))
    width = np.flatnonzero(filled[lengths >= usual, :usual].any(axis=0)).max(initial=0) + 1
    if width < 2:
        raise ValueError("found only one column; pass sep= if the table has more")
    return int(width)


def _find_top(
    lines: list[Line], header: object, width: int, named: Collection[str]
) -> tuple[Line, bool]:
    """The table's first line, and whether that is a header."""
    start = _first_line(lines, width, named)
    above, first = lines[start - 1], lines[start]
    guess = _is_header(first, lines[start + 1 :], width, named) if header in (None, True) else False
    is_short = start and len(above.cells) == width - 1 and not _is_remark(above)
    if (
        header in (None, True)
        and guess is False
        and is_short
        and not any(map(is_number, above.cells))
    ):
        return above, True
    if header or guess:
        return first, True
    if guess is None:
        shown = ", ".join(repr(spell(cell)[:20]) for cell in first.cells[:4])
        raise ValueError(
            f"cannot tell whether line {first.number} ({shown}{', ...' if width > 4 else ''}) "
            "is a header or data; pass header=True or header=False"
        )
    # With no header to mark the start, a line of several cells may be a damaged row.
    return next((line for line in lines[:start] if not _is_remark(line)), first), False


def _filled(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell != ""]


def _first_line(lines: list[Line], width: int, named: Collection[str]) -> int:
    """The index of the first line that belongs to the table."""
    # A title can be as wide as the table. Then only a column's name shows where the table starts.
    for at, (_, cells) in enumerate(lines[:-1][:20]):
        if len(cells) >= width and not any(map(is_number, cells)):
            names = [cell for cell in cells if fold(cell) in named]
            if names and _is_unique(lines, at, names[0]):
                return at
        if not _opens_with_new_word(lines, at):
            break
    return next((at for at in range(len(lines)) if not _is_title(lines, at, width)), 0)


def _is_unique(lines: list[Line], at: int, cell: Cell) -> bool:
    own, column = lines[at].cells, lines[at].cells.index(cell)
    return all(below[column : column + 1] != [cell] or below == own for _, below in lines[at + 1 :])


def _opens_with_new_word(lines: list[Line], at: int) -> bool:
    cell = _filled(lines[at].cells)[0]
    return not is_number(cell) and not is_gap(cell) and _is_unique(lines, at, cell)


def _is_remark(line: Line) -> bool:
    return len(_filled(line.cells)) == 1 or spell(line.cells[0]).startswith("#")


def _is_title(lines: list[Line], at: int, width: int) -> bool:
    """A line of words that is not as wide as the table, even if separators pad it."""
    cells = lines[at].cells
    filled = _filled(cells)
    if len(filled) == 1 and is_number(filled[0]):  # such as a year, if only words follow
        below = [cell for line in lines[at + 1 : at + 2] for cell in line.cells[:width]]
        return bool(below) and not any(is_number(cell) or is_gap(cell) for cell in below)
    if len(cells) < width or _filled(cells[width:]):
        return not is_number(filled[0])
    return len(filled) <= 2 and cells[width - 1] == "" and _opens_with_new_word(lines, at)


def _is_header(first: Line, rest: list[Line], width: int, named: Collection[str]) -> bool | None:
    """Weigh each cell of the first line against the column under it. None is a draw."""
    rows = [cells for _, cells in rest if len(cells) >= width and cells != first.cells]
    if not rows:
        return not any(is_number(cell) for cell in first.cells)
    words = novel = 0  # for a header: a word above numbers, a value that never comes again
    numbers = familiar = 0  # for data: a number above numbers, a value that does
    for column, cell in enumerate(first.cells[:width]):
        sample = [row[column] for row in rows[:200] if not is_gap(row[column])]
        numeric = 2 * sum(map(is_number, sample)) > len(sample)
        if numeric and is_number(cell):
            numbers += 1
            continue
        below = Counter(row[column] for row in rows)
        if fold(cell) in named and cell not in below:
            return True
        if is_gap(cell) or not sample:
            continue
        if cell in below:
            familiar += 1
        elif numeric:
            words += 1
        elif _stands_out(cell, below):
            novel += 1

    if words and any(fold(cell) in named for cell in first.cells):
        return True  # a column may be named after one of its classes, as "spam" is
    if not words and any(cells == first.cells for _, cells in rest):
        return False  # a row may come twice, but so may a header, and only words show that
    if (words or novel) and numbers > 2 and not familiar and _counts_up(first.cells, rows):
        return True
    if (words or novel > 1) and words + novel > 2 * numbers + familiar * (1 if words else 2):
        return True
    if words:
        return None
    if numbers and (familiar or not _could_be_names(first.cells, rows, novel)):
        return False
    return False if familiar > 2 * novel else None


def _stands_out(cell: Cell, below: Counter[Cell]) -> bool:
    """Whether a value that never recurs is a surprise in its column."""
    if below.total() < 10 and {len(spell(other)) for other in below} == {len(spell(cell))}:
        return False  # one more code of the same length, in too few rows to have shown them all
    return 2 * sum(count == 1 for count in below.values()) <= below.total()


def _could_be_names(first: list[Cell], rows: list[list[Cell]], novel: int) -> bool:
    """Whether numbers on the first line may be years or the like, over a word such as "label"."""
    rising = all(step > 0 and step % 1 == 0 for step in _steps(first))
    return _counts_up(first, rows) or (rising and novel > 0 and len(rows) >= 10)


def _counts_up(first: list[Cell], rows: list[list[Cell]]) -> bool:
    """Whether the line reads 0, 1, 2 or 2019, 2020, 2021, as no other does."""
    steps = _steps(first)
    if len(steps) < 2 or set(steps) != {1} or any(_steps(row) == steps for row in rows[:200]):
        return False
    return spell(first[0]) != "1" or len(rows) >= 10  # tiny examples often start 1, 2, 3


def _steps(cells: list[Cell]) -> list[float]:
    values = [value for cell in cells if (value := to_number(cell, None)) is not None]
    return [right - left for left, right in pairwise(values)]
