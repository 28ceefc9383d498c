"""Answers as columns of NumPy arrays, and the ways to write them. Ids go out exactly as they came in."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.store import local_path, open_store

Columns = dict[str, np.ndarray]
ROWS_AT_ONCE = 1 << 16


def id_columns(graph: Graph, nodes: np.ndarray) -> Columns:
    """`node`, and in a user-item graph its `side`, since an id may stand on both."""
    if graph.is_item is None:
        return {"node": graph.ids[nodes]}
    return {
        "node": graph.ids[nodes],
        "side": np.array(["source", "target"], object)[graph.is_item[nodes].astype(int)],
    }


def is_parquet(name: str) -> bool:
    return name.lower().endswith((".parquet", ".pq"))


def write_csv(columns: Columns, file: TextIO) -> None:
    """In batches, since standard output may be unbuffered."""
    file.write(_csv_lines([columns]))
    for start in range(0, max(map(len, columns.values())), ROWS_AT_ONCE):
        cells = (_cells(values[start : start + ROWS_AT_ONCE]) for values in columns.values())
        file.write(_csv_lines(zip(*cells, strict=True)))


def _cells(values: np.ndarray) -> list:
    # As a Python float, a float32 would print eight digits of noise.
    return list(map(str, values)) if values.dtype == np.float32 else values.tolist()


def _csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def parquet_bytes(columns: Columns) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def column(values: np.ndarray) -> pa.Array:
        if values.ndim == 2:
            return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        return pa.array(values, pa.string() if values.dtype == object else None)

    sink = io.BytesIO()
    pq.write_table(pa.table({name: column(values) for name, values in columns.items()}), sink)
    return sink.getvalue()


def encode(columns: Columns, name: str) -> bytes:
    """Parquet or CSV, by the name's ending."""
    if is_parquet(name):
        return parquet_bytes(columns)
    text = io.StringIO()
    write_csv(columns, text)
    return text.getvalue().encode()


def save(location: str | Path, data: bytes) -> None:
    """Write a whole file or nothing, to a path or to `s3://bucket/key`."""
    if str(location).startswith("s3://"):
        folder, _, name = str(location).rpartition("/")
        if folder == "s3:/" or not name:
            raise NodebenchError(
                f"{location} needs a bucket and a file name, as in s3://bucket/vectors.parquet."
            )
        open_store(folder).write(name, data)
    elif (path := local_path(location)).exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device must not be replaced
    else:
        open_store(str(path.resolve().parent)).write(path.resolve().name, data)
