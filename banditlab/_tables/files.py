"""Files as grids of cells, before anything is known about headers or types.

A grid is a DataFrame indexed by line, from 1. A short line ends in NA, and an empty cell is "".
"""

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from banditlab._core.validate import fits_in_memory, suggest
from banditlab._tables.cells import as_cell, fold, is_number
from banditlab._tables.compression import unpacked

_SEPARATORS = "\t;|, "  # a space stands for any run of spaces and tabs
_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "\\s+": " ", "space": " "}
_OTHER_SUFFIXES = {".pkl", ".pickle", ".npy", ".npz", ".xls", ".ods", ".feather"}
_OTHER_FORMATS = {  # by how they start, below any comments
    "ARFF": r"(?i:@relation)\s",
    "libsvm": r"([-+\d.,]+( +qid:\d+)?( +\d+:[-+\d.e]+)+ *(#.*)?\r?\n){2}",
}
_PIECE, _SAMPLE = 2**18, 1_000_000  # characters: read at a time, and searched for the separator
_FORMATS = "CSV, JSON Lines, Parquet or .xlsx"


def local_file(source: str | os.PathLike[str]) -> Path:
    if "://" in str(source):
        raise ValueError(f"{str(source)!r} is a URL; download it and give the local path")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib's raises on "~$book.xlsx")
    try:
        if path.is_dir():
            raise ValueError(f"{str(path)!r} is a directory; give the path of one table in it")
        path.open("rb").close()
    except OSError as error:
        hint = "" if str(path).isprintable() else ", and write / for each backslash"
        raise ValueError(
            f"cannot open {str(path)!r} ({error.strerror}); check the path{hint}"
        ) from None
    if path.suffix.lower() in _OTHER_SUFFIXES:
        raise ValueError(f"{path.suffix} files are not read; save it as {_FORMATS}")
    return path.absolute()


def read_text(path: Path, sep: str | None, encoding: str) -> tuple[pd.DataFrame, str]:
    """The grid, and the separator that it was split at."""
    data = _as_utf8(path, encoding)
    head = data[: 4 * _SAMPLE].decode(errors="ignore")[:_SAMPLE]  # the cut may split a character
    if sep is None:
        start = re.sub(r"(?m)^\s*[%#].*", "", head[:10_000]).lstrip()
        for name, pattern in _OTHER_FORMATS.items():
            if re.match(pattern, start):
                raise ValueError(
                    f"{path.name!r} is in the {name} format; save it as {_FORMATS}, "
                    "or pass sep= if it is a plain table"
                )
    sep = _detect_separator(head) if sep is None else _SEPARATOR_NAMES.get(str(sep), sep)
    if not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n':
        raise ValueError(f"sep must be one character, such as ',', ';' or ' ', not {sep!r}")
    grid = _split_regular(data, sep)
    if grid is None:
        lines = dict(_split(data.decode(), sep, strict=True))
        width = max(map(len, lines.values()), default=0)
        fits_in_memory("a table as wide as the longest line", len(lines) * width, fix="check sep=")
        padded = [cells + [None] * (width - len(cells)) for cells in lines.values()]
        grid = pd.DataFrame(padded, list(lines), dtype="str")
    spaces = " \t" if data.isascii() else " \t\xa0\u3000"
    has_spaces = any(space.encode() in data for space in spaces if space != sep)
    return grid.apply(lambda cells: cells.str.strip()) if has_spaces else grid, sep


def read_json_lines(path: Path, encoding: str) -> pd.DataFrame:
    """Not by Arrow, which refuses the NaN that Python writes, and names no line."""
    records = []
    for number, line in enumerate(_as_utf8(path, encoding).splitlines(), 1):
        if line.strip():
            try:
                records.append(json.loads(line.decode()))
                if not isinstance(records[-1], dict):
                    raise ValueError(f"it holds a {type(records[-1]).__name__}")
            except (ValueError, RecursionError) as error:
                raise ValueError(
                    f"line {number} is no JSON object ({getattr(error, 'msg', error)}); JSON Lines "
                    "has one object on each line"
                ) from None
    return pd.DataFrame(dict(_fields(records)))


def _fields(records: list[Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An object inside another gives columns such as "user.age"."""
    for name in dict.fromkeys(chain.from_iterable(records)):
        values = [record.get(name) for record in records]
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {dict}:
            yield from _fields([value or {} for value in values], f"{prefix}{name}.")
        else:  # beside a gap, whole numbers would become floats, which round long ids
            yield (
                prefix + name,
                pd.Series(values, dtype=object if kinds == {int} and None in values else None),
            )


def read_workbook(path: Path, sheet: str | int | None) -> tuple[pd.DataFrame, str, list[str]]:
    """The grid, its sheet's name, and the names of the other visible sheets."""
    # Merged cells are known only to a workbook that is loaded whole.
    options: dict[str, Any] = {"engine": "openpyxl", "engine_kwargs": {"read_only": False}}
    with _reading(path, "a workbook"), pd.ExcelFile(path, **options) as book:
        pages = book.book.worksheets
        visible = [page for page in pages if page.sheet_state == "visible"]
        keys = {str(at): page for at, page in enumerate(pages)} | {fold(p.title): p for p in pages}
        page = visible[0] if sheet is None else keys.get(fold(str(sheet)))
        if page is not None:
            grid = pd.read_excel(book, page.title, header=None, dtype=object, na_filter=False)
    if page is None:
        names = [page.title for page in pages]
        raise ValueError(f"{path.name!r} has no sheet {sheet!r}; {suggest(sheet, names)}")
    grid.index += 1
    for merged in page.merged_cells.ranges:  # a cell merged downwards belongs to each of its rows
        if merged.min_row in grid.index and (at := merged.min_col - 1) in grid.columns:
            grid.loc[merged.min_row : merged.max_row, at] = grid.loc[merged.min_row, at]
    grid = grid.apply(lambda cells: pd.Series(map(as_cell, cells), cells.index, dtype=object))
    margin = int((grid == "").all().cummin().sum())  # a table need not start in column A
    return grid.iloc[:, margin:], page.title, [p.title for p in visible if p is not page]


def read_parquet(path: Path) -> pd.DataFrame:
    with _reading(path, "Parquet"):
        return pd.read_parquet(path)


def _as_utf8(path: Path, encoding: str) -> bytearray:
    """For Arrow. It is read piece by piece, so that it is held only once."""
    with (
        _reading(path, "text"),
        unpacked(path) as stream,
        io.TextIOWrapper(stream, encoding, newline="") as file,
    ):
        data = bytearray()
        while piece := file.read(_PIECE):
            data += piece.replace("\ufeff", "").encode()
        if b"\0" in data:
            raise UnicodeError
    return data


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # codecs, decompressors, XML and Arrow share no narrower class
        cause = " ".join(str(error).split())[:120] or "it holds NUL bytes"
        is_encoding = kind == "text" and isinstance(error, UnicodeError | LookupError | TypeError)
        fix = "pass encoding=, such as 'cp1252' or 'utf-16', or " if is_encoding else ""
        raise ValueError(
            f"cannot read {path.name!r} as {kind} ({cause}); {fix}save it again as {_FORMATS}"
        ) from None


def _split_regular(data: bytearray, sep: str) -> pd.DataFrame | None:
    """What `_split` gives, many times faster, if each line is one row and all are equally wide."""
    # Arrow lets an open quotation mark pass, and keeps one that follows a space.
    if sep == " " or (
        b'"' in data and (data.count(b'"') % 2 or (b" " in data and f'{sep} "'.encode() in data))
    ):
        return None
    names = [str(at) for at in range(data[: data.find(b"\n")].count(sep.encode()) + 1)]
    kinds = dict.fromkeys(names, pa.large_string())
    with suppress(ValueError):
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=names),
            pa.csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=kinds, check_utf8=False),
        )
        if len(table) == _count_lines(data):
            return pd.DataFrame(table.to_pandas().set_axis(range(1, len(table) + 1)))
    return None


def _count_lines(data: bytearray) -> int:
    """Several times faster than `bytearray.count`."""
    codes = np.frombuffer(data, np.uint8)
    pieces = (codes[at : at + _PIECE] for at in range(0, len(codes), _PIECE))
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces) + (
        not data.endswith(b"\n")
    )


def _split(text: str, sep: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)
    number, limit = 1, csv.field_size_limit(2**31 - 1)
    try:
        for cells in reader:
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {number} has a misplaced quotation mark ({error}); correct it, or pass sep="
        ) from None
    finally:
        csv.field_size_limit(limit)


def _detect_separator(text: str) -> str:
    """The separator that gives the most lines one width and leaves no rival inside the cells."""
    regular, words = {}, {}
    for sep in _SEPARATORS:
        lines = islice(_split(text, sep, strict=False), 100)
        rows = [[as_cell(cell) for cell in cells] for _, cells in lines]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        words[sep] = [" ".join(str(cell) for cell in row if not is_number(cell)) for row in rows]
        regular[sep] = max(widths.values(), default=0) / max(len(rows), 1)

    def leaves(sep: str, rivals: str) -> bool:
        found = [re.search(f"[{re.escape(rivals)}]", row) for row in words[sep]]
        return 2 * sum(match is not None for match in found) > len(found)

    # Spaces also occur inside values and after commas, so they separate only as a last resort.
    if leaves(" ", ";|,"):
        regular[" "] = 0
    best = [sep for sep in _SEPARATORS if regular[sep] == max(regular.values())]
    if len(best) == 1 or not regular[best[0]] or best == ["\t", " "]:
        return best[0]
    if best == [",", " "]:  # the only commas are decimal ones
        return " "
    clean = [sep for sep in best if not leaves(sep, "".join(best).replace(" ", ""))]
    if not clean:
        raise ValueError(f"both {best[0]!r} and {best[1]!r} could separate the columns; pass sep=")
    return clean[0]
