"""Where a file's data starts: under any title lines, and under the header if there is one."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from banditlab._validate import whole
from banditlab.envs._tabular.cells import Cell, fold, is_gap, is_number, spell, to_number
from banditlab.envs._tabular.files import Line


class Layout(NamedTuple):
    titles: int
    names: list[str] | None
    body: list[Line]
    width: int


def find_layout(lines: list[Line], header: bool | int | None, named: Collection[str]) -> Layout:
    """`named` holds the folded column names the user gave, which betray a header."""
    width = _width(lines)
    if header is None or isinstance(header, bool):
        start = next((at for at in range(len(lines)) if not _is_title(lines, at, width)), 0)
        if header is None:
            header = _is_header(lines[start], lines[start + 1 :], width, named)
        if not header:
            # With no header to mark the start, a line of several cells may be a damaged row.
            start = next((at for at in range(start) if not _is_remark(lines[at])), start)
    else:
        number = whole("header (True, False or a 0-based line)", header, at_least=0) + 1
        start = sum(line.number < number for line in lines)
        if start == len(lines) or lines[start].number != number:
            raise ValueError(f"header={header} points at no text; lines count from 0, blanks too")
        header, width = True, _width(lines[start:])
    for number, cells in lines[start:]:
        if len(cells) != width and (len(cells) < width or _filled(cells[width:])):
            raise ValueError(
                f"line {number} has {len(cells)} cells where most lines have {width}; correct or "
                "remove it, or pass sep= or header= if the table was split wrongly"
            )
    names = [spell(cell) for cell in lines[start].cells[:width]] if header else None
    return Layout(start, names, lines[start + bool(header) :], width)


def _filled(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell != ""]


def _width(lines: list[Line]) -> int:
    """The usual number of cells, not counting those that a trailing separator adds."""
    counts = Counter(len(line.cells) for line in lines)
    usual = width = max(counts, key=lambda length: (counts[length], length))
    while all(cells[width - 1] == "" for _, cells in lines if len(cells) >= usual):
        width -= 1
    return width


def _is_remark(line: Line) -> bool:
    return len(_filled(line.cells)) == 1 or spell(line.cells[0]).startswith("#")


def _is_title(lines: list[Line], at: int, width: int) -> bool:
    """A line of words that is not as wide as the table, even if separators pad it."""
    cells = lines[at].cells
    filled = _filled(cells)
    if len(cells) < width or _filled(cells[width:]):
        return not is_number(filled[0])
    if len(filled) > 2 or cells[width - 1] != "" or is_number(filled[0]) or is_gap(filled[0]):
        return False
    column = cells.index(filled[0])
    return all(below[column : column + 1] != filled[:1] for _, below in lines[at + 1 :])


def _is_header(first: Line, rest: list[Line], width: int, named: Collection[str]) -> bool:
    """Weigh each cell of the first line against the column under it."""
    rows = [cells for _, cells in rest if len(cells) >= width]
    if not rows:
        return not any(is_number(cell) for cell in first.cells)
    words = numbers = familiar = novel = 0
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
        elif 2 * sum(count == 1 for count in below.values()) <= len(rows):
            novel += 1  # a new value says something only where values usually repeat

    for_header, for_data = words + novel, numbers + familiar
    if numbers and not words:
        if familiar or not _numbers_could_be_names(first.cells, rows, novel):
            return False
    elif (words or novel > 1) and for_header >= 2 * for_data:
        return True
    elif words and not numbers and for_header >= familiar:
        return True
    elif not words and familiar > 2 * novel:
        return False
    shown = ", ".join(repr(spell(cell)[:20]) for cell in first.cells[:4])
    raise ValueError(
        f"cannot tell whether line {first.number} ({shown}{', ...' if width > 4 else ''}) "
        "is a header or data; pass header=True or header=False"
    )


def _numbers_could_be_names(first: list[Cell], rows: list[list[Cell]], novel: int) -> bool:
    """Columns are sometimes named 0, 1, 2 or by year."""

    def steps(cells: list[Cell]) -> list[float]:
        values = [value for cell in cells if (value := to_number(cell, None)) is not None]
        return [right - left for left, right in pairwise(values)]

    own = steps(first)
    if len(own) > 1 and set(own) == {1} and all(steps(row) != own for row in rows[:200]):
        return True
    return novel > 0 and len(rows) >= 10 and all(step > 0 and step % 1 == 0 for step in own)
