"""`Results.trace` as a Parquet file, written a piece at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from banditlab._core.traces import ROUNDS_PER_PIECE, absent, pieces
from banditlab._results.finished import Finished


def write_trace(finished: Finished, file: Any) -> None:
    tables = _tables(finished)
    first = next(tables)
    few_values = [name for name in first.column_names if not pa.types.is_floating(first[name].type)]
    few_values.remove("round")
    with pq.ParquetWriter(
        file, first.schema, use_dictionary=few_values, write_page_checksum=True
    ) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _tables(finished: Finished) -> Iterator[Any]:
    """Short runs share a table, since each table repeats all the labels."""
    lengths = [len(run.curves["round"]) for _, _, run in finished.found]
    labels = pa.Table.from_pandas(
        finished.curves.iloc[np.cumsum(lengths) - 1].loc[:, :"seed"], preserve_index=False
    ).replace_schema_metadata()
    waiting: list[dict[str, np.ndarray]] = []
    rounds_waiting = 0
    for piece in _numbered_pieces(finished):
        waiting.append(piece)
        rounds_waiting += len(piece["round"])
        if rounds_waiting >= ROUNDS_PER_PIECE:
            yield _labelled(labels, waiting)
            waiting, rounds_waiting = [], 0
    if waiting:
        yield _labelled(labels, waiting)


def _numbered_pieces(finished: Finished) -> Iterator[dict[str, np.ndarray]]:
    # Only some runs have the coordinates of their arms, several picks, or a signal.
    names = dict.fromkeys(name for _, _, run in finished.found for name in run.trace)
    for number, (_, _, run) in enumerate(finished.found):
        played = 0
        for piece in pieces(run.trace):
            count = len(next(iter(piece.values())))
            rounds = np.arange(played + 1, played + count + 1)
            columns = {
                name: piece[name] if name in piece else absent(name, count) for name in names
            }
            yield {"run": np.full(count, number), "round": rounds, **columns}
            played += count


def _labelled(labels: Any, waiting: list[dict[str, np.ndarray]]) -> Any:
    columns = {name: np.concatenate([piece[name] for piece in waiting]) for name in waiting[0]}
    table = labels.take(columns.pop("run"))
    for name, values in columns.items():
        table = table.append_column(name, pa.array(values))
    return table
