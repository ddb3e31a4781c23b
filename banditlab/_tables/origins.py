"""Files, DataFrames and (X, y) pairs as columns."""

import os
import re
import reprlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from banditlab._tables import files
from banditlab._tables.cells import as_cell, detect_decimal
from banditlab._tables.columns import Column
from banditlab._tables.findings import Findings
from banditlab._tables.header import find_body

_SAMPLE_ROWS = 500
_JSON_LINES = re.compile(r"\.(jsonl?|ndjson)(\.(gz|bz2|xz|zst|zip))?$", re.IGNORECASE)


class Found(NamedTuple):
    own: pd.DataFrame
    beside: pd.DataFrame  # the named levels of an index, or a pair's y
    above: Sequence[str] = ()
    sep: str | None = None
    labels: "pd.Index[Any] | None" = None  # a DataFrame's index


def from_file(
    source: str | os.PathLike[str],
    named: Collection[str],
    header: bool | int | None,
    footer: int,
    sep: str | None,
    encoding: str,
    sheet: str | int | None,
    findings: Findings,
) -> Found:
    path = files.local_file(source)
    findings.file, suffix, place = f"{path.name}: ", path.suffix.lower(), []
    if suffix in {".parquet", ".pq"}:
        return from_frame(files.read_parquet(path), footer)
    if _JSON_LINES.search(path.name):
        return from_frame(files.read_json_lines(path, encoding), footer)
    if suffix in {".xlsx", ".xlsm"}:
        grid, title, others = files.read_workbook(path, sheet)
        place = [f"sheet {title!r}"] if others else []
        if others and sheet is None:
            findings.hint = f"if the data is in one of {others}, pass sheet=; in sheet {title!r}, "
    elif sheet is not None:
        raise ValueError(f"sheet= is for .xlsx workbooks; leave it out for {path.name!r}")
    else:
        grid, sep = files.read_text(path, sep, encoding)
    body, above = find_body(grid, header, footer, named, findings)
    return Found(body, pd.DataFrame(), place + above, sep)


def from_frame(frame: pd.DataFrame, footer: int) -> Found:
    frame = frame.iloc[: -footer or None]
    levels = {name: at for at, name in enumerate(frame.index.names) if name not in (None, *frame)}
    index = {name: frame.index.get_level_values(at) for name, at in levels.items()}
    return Found(_by_row(frame), _by_row(pd.DataFrame(index)), labels=frame.index)


def from_pair(x: Any, y: Any, footer: int) -> Found:
    try:  # SciPy's sparse arrays have `toarray`
        x, y = (pd.DataFrame(a.toarray() if hasattr(a, "toarray") else a) for a in (x, y))
    except (TypeError, ValueError):
        shown = reprlib.repr((x, y)).replace("\n", " ")
        raise ValueError(f"(X, y) must be a 2-D array and a 1-D or 2-D one, not {shown}") from None
    if len(y) != len(x) or not y.shape[1]:
        raise ValueError(f"X has {len(x):,} rows and y has {len(y):,}; give y a row for each")
    x, y = x.iloc[: -footer or None], y.iloc[: -footer or None]
    return Found(_by_row(x), _by_row(y.set_axis(["y"], axis=1) if y.shape[1] == 1 else y))


def columns(found: Found, findings: Findings) -> list[Column]:
    items = [*found.own.items(), *found.beside.items()]
    if not items or not len(found.own):
        raise ValueError("the table is empty; give one with a row for each example")
    return [
        Column(
            str(as_cell(str(name))),
            at,
            cells,
            findings,
            declared="text" if cells.dtype == "category" else None,
        )
        for at, (name, cells) in enumerate(items)
    ]


def with_decimal(columns: list[Column], decimal: str | None, sep: str | None) -> list[Column]:
    """What is declared as text has no say in it."""
    written = (c.cells for c in columns if c.cells.dtype.kind in "OU" and c.declared != "text")
    texts = (cells.iloc[:_SAMPLE_ROWS].tolist() for cells in written)
    sample = (as_cell(cell) for cells in texts for cell in cells if isinstance(cell, str))
    mark, is_in_doubt = (decimal, False) if decimal else detect_decimal(sample, sep)
    return [replace(column, decimal=mark, decimal_in_doubt=is_in_doubt) for column in columns]


def _by_row(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(len(frame), name="row"))
