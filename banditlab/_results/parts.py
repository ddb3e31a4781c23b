"""Runs on disk: immutable Parquet files, a row per run, each written whole or not at all.

Parquet's checksums cover a file's pages but not its footer, so a file is also named by its digest.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from banditlab._core.records import Run
from banditlab._core.traces import TraceFile, TraceWriter, unfinished_file
from banditlab._results.outline import Runs

_GROUPS = ("curves", "facts", "trace")
_TRACES = "traces"
_DIGEST = re.compile("[0-9a-f]{64}")


@contextmanager
def writing_whole(path: Path) -> Iterator[Any]:
    """After a crash or a full disk, the file is the old one or the new one."""
    scratch = unfinished_file(path.parent)
    try:
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.strerror:
            raise type(error)(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with writing_whole(path) as file:
        file.write(content)


def as_parquet(table: Any) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(table), sink, write_page_checksum=True)
    return bytes(sink.getvalue())


def file_trace(directory: Path, run: Run) -> None:
    """Leave a run's trace in a file of its own. One from a cluster has come in memory."""
    if not isinstance(run.trace, TraceFile):
        writer = TraceWriter(directory)
        writer.add(run.trace)
        run.trace = writer.finish()
    assert isinstance(run.trace, TraceFile)
    with run.trace.path.open("r+b") as file:
        os.fsync(file.fileno())
    (directory / _TRACES).mkdir(exist_ok=True)
    name = f"{_digest(run.trace.path)}.parquet"
    run.trace = TraceFile(run.trace.path.replace(directory / _TRACES / name))


def write_parts(directory: Path, runs: Runs) -> None:
    """A part's metadata holds the versions that computed all of its runs."""
    for versions in dict.fromkeys(tuple(run.packages.items()) for run in runs.values()):
        alike = {at: run for at, run in runs.items() if tuple(run.packages.items()) == versions}
        _write_part(directory, alike, dict(versions))


def _write_part(directory: Path, runs: Runs, packages: dict[str, str]) -> None:
    rows = [_row(key, seed, run) for (key, seed), run in runs.items()]
    names = dict.fromkeys(name for row in rows for name in row)
    table = pa.table({name: [row.get(name) for row in rows] for name in names}, metadata=packages)
    content = as_parquet(table)
    write_whole(directory / f"{hashlib.sha256(content).hexdigest()}.parquet", content)


def _row(key: str, seed: int, run: Run) -> dict[str, Any]:
    row: dict[str, Any] = {"key": key, "seed": seed, "seconds": run.seconds}
    for group in _GROUPS:
        if isinstance(values := getattr(run, group), TraceFile):
            row["trace_file"] = values.path.name
        else:
            row |= {f"{group}.{name}": value for name, value in values.items()}
    return row


def read_parts(directory: Path, is_wanted: Callable[[str, int], bool]) -> Runs:
    """`is_wanted` is given a run's key and seed."""
    runs: Runs = {}
    for path in sorted(directory.absolute().glob("*.parquet")):
        with _unless_damaged(path):
            with pq.ParquetFile(_verified(path), page_checksum_verification=True) as file:
                table = file.read(use_threads=False)
            identities = zip(table["key"].to_pylist(), table["seed"].to_pylist(), strict=True)
            metadata = (table.schema.metadata or {}).items()
            versions = {name.decode(): version.decode() for name, version in metadata}
            wanted = {
                (key, seed): _read_run(table, row, path.parent, versions)
                for row, (key, seed) in enumerate(identities)
                if is_wanted(key, seed)
            }
            runs |= {identity: run for identity, run in wanted.items() if _has_its_trace(run)}
    return runs


def _read_run(table: Any, row: int, directory: Path, versions: dict[str, str]) -> Run:
    run = Run(table["seconds"][row].as_py(), {}, packages=versions)
    for column, values in zip(table.column_names, table.columns, strict=True):
        group, _, name = column.partition(".")
        if name and (value := values[row]).is_valid:
            getattr(run, group)[name] = (
                value.as_py() if group == "facts" else np.array(value.values)
            )
    if "trace_file" in table.column_names:
        run.trace = TraceFile(directory / _TRACES / Path(table["trace_file"][row].as_py()).name)
    return run


def _has_its_trace(run: Run) -> bool:
    if not isinstance(run.trace, TraceFile):
        return True
    with _unless_damaged(run.trace.path):
        return bool(_verified(run.trace.path))
    return False


@contextmanager
def _unless_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, ValueError, AttributeError):
        logging.getLogger("banditlab").warning(f"{path} is damaged; its runs count as missing.")


def _verified(path: Path) -> Path:
    """The parts of format 1 have shorter, random names, and nothing to be checked against."""
    if _DIGEST.fullmatch(path.stem) and _digest(path) != path.stem:
        raise ValueError("its contents do not match its name")
    return path


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
