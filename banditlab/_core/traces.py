"""A run's round-by-round record: in memory, or in a Parquet file that grows with it."""

import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

UNFINISHED = ".unfinished"
ROUNDS_PER_PIECE = 2**16

Columns = Mapping[str, np.ndarray]

_new_writer: ContextVar[Any] = ContextVar("new_writer", default=None)


def unfinished_file(directory: Path) -> Path:
    """A name to write under. What is left under such names is cleared away."""
    return directory / f".{uuid.uuid4().hex}{UNFINISHED}"


@dataclass(frozen=True, eq=False)
class TraceFile(Mapping[str, np.ndarray]):
    """Reads a column only when it is asked for."""

    path: Path

    def __getitem__(self, name: str) -> np.ndarray:
        with self._open() as file:
            return np.asarray(file.read([name])[name])

    def __iter__(self) -> Iterator[str]:
        with self._open() as file:
            yield from file.schema_arrow.names

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def pieces(self) -> Iterator[Columns]:
        with self._open() as file:
            for group in range(file.num_row_groups):
                table = file.read_row_group(group, use_threads=False)
                yield {name: np.asarray(table[name]) for name in table.column_names}

    def _open(self) -> Any:
        import pyarrow.parquet as pq

        return pq.ParquetFile(self.path, page_checksum_verification=True)


def absent(name: str, count: int) -> np.ndarray:
    """For a run that lacks a column that others have. A column of indices stays whole."""
    return np.full(count, -1 if re.fullmatch(r"pick\d+", name) else np.nan)


def pieces(trace: Columns) -> Iterator[Columns]:
    """A trace of either kind, in stretches that are small enough to hold."""
    if isinstance(trace, TraceFile):
        yield from trace.pieces()
        return
    for first in range(0, len(next(iter(trace.values()))), ROUNDS_PER_PIECE):
        yield {name: column[first : first + ROUNDS_PER_PIECE] for name, column in trace.items()}


class TraceWriter:
    """With a directory, it holds one piece at most."""

    def __init__(self, directory: Path | None) -> None:
        self._path = unfinished_file(directory) if directory else None
        self._file: Any = None
        self._held: list[Columns] = []
        self._waiting: list[Columns] = []
        self._rounds_waiting = 0

    def add(self, columns: Columns) -> None:
        self._waiting.append(columns)
        self._rounds_waiting += len(next(iter(columns.values())))
        if self._rounds_waiting >= ROUNDS_PER_PIECE:
            self._flush()

    def finish(self) -> Columns:
        self._flush()
        self.close()
        return TraceFile(self._path) if self._path else _joined(self._held)

    def close(self) -> None:
        if self._file is not None:
            file, self._file = self._file, None
            with _blaming_the_disk():
                file.close()

    def _flush(self) -> None:
        if not self._waiting:
            return
        piece, self._waiting, self._rounds_waiting = _joined(self._waiting), [], 0
        if self._path is None:
            self._held.append(piece)
            return
        import pyarrow as pa
        import pyarrow.parquet as pq

        table = pa.table(piece)
        with _blaming_the_disk():
            self._file = self._file or pq.ParquetWriter(
                self._path, table.schema, use_dictionary=["arm"], write_page_checksum=True
            )
            self._file.write_table(table)


class DiskError(OSError):
    """A trace could not be written. That stops the study, since no learner is at fault."""


@contextmanager
def _blaming_the_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DiskError(*error.args) from error


def new_writer() -> TraceWriter:
    return (_new_writer.get() or (lambda: TraceWriter(None)))()


@contextmanager
def tracing_to(directory: Path | None) -> Iterator[None]:
    """Where the traces that are begun inside go. Those of runs that fail are closed."""
    begun: list[TraceWriter] = []

    def begin() -> TraceWriter:
        begun.append(TraceWriter(directory))
        return begun[-1]

    token = _new_writer.set(begin)
    try:
        yield
    finally:
        _new_writer.reset(token)
        for writer in begun:
            writer.close()


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
