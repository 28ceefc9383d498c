"""Vectors by original id, in word2vec's text form or as Parquet."""

import io
from collections import Counter
from csv import QUOTE_NONE
from pathlib import Path

import numpy as np

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.tables import id_columns, is_parquet, parquet_bytes

SUFFIXES = (".parquet", ".vec", ".emb", ".txt")


def check_writable(graph: Graph, name: str) -> None:
    """word2vec's text form splits on white space and has no sides."""
    if is_parquet(name):
        return
    advice = "Write a .parquet file instead."
    if spaced := next((node for node in graph.ids if len(node.split()) != 1), None):
        raise NodebenchError(
            f"The id {spaced!r} has a space, which word2vec's text form cannot hold. {advice}"
        )
    if graph.is_item is not None and (common := Counter(graph.ids).most_common(1)[0])[1] > 1:
        raise NodebenchError(f"The id {common[0]!r} stands on both sides of the graph. {advice}")


def encode(graph: Graph, vectors: np.ndarray, name: str) -> bytes:
    check_writable(graph, name)
    if is_parquet(name):
        return parquet_bytes(id_columns(graph, np.arange(graph.node_count)) | {"vector": vectors})
    text = io.StringIO()
    text.write(f"{len(vectors)} {vectors.shape[1]}\n")
    line = "%s" + " %.9g" * vectors.shape[1] + "\n"  # nine digits hold a float32 exactly
    text.writelines(line % (node, *vector.tolist()) for node, vector in zip(graph.ids, vectors, strict=True))
    return text.getvalue().encode()


def read(path: Path, graph: Graph) -> np.ndarray:
    """One row per node of the graph; a node that the file lacks gets zeros."""
    try:
        ids, is_item, values = _read_parquet(path) if is_parquet(path.name) else _read_text(path)
    except (ValueError, KeyError) as error:
        form = "Parquet with columns `node` and `vector`" if is_parquet(path.name) else "word2vec text"
        raise NodebenchError(f"{path.name} is not {form}: {error}") from None
    as_source, as_item = graph.locate(ids), graph.locate(ids, items=True)
    nodes = np.where(as_source < 0 if is_item is None else is_item, as_item, as_source)
    if not (known := nodes >= 0).any():
        raise NodebenchError(f"No id in {path.name} is a node of the graph.")
    if not np.isfinite(values).all():
        raise NodebenchError(f"{path.name} holds values that are not finite.")
    vectors = np.zeros((graph.node_count, values.shape[1]), dtype=np.float32)
    vectors[nodes[known]] = values[known]
    return vectors


def _read_parquet(path: Path) -> tuple[list[str], np.ndarray | None, np.ndarray]:
    import pandas as pd

    table = pd.read_parquet(path)
    is_item = (table["side"] == "target").to_numpy() if "side" in table else None
    return table["node"].astype(str).tolist(), is_item, np.stack(table["vector"].tolist())


def _read_text(path: Path) -> tuple[list[str], None, np.ndarray]:
    import pandas as pd

    with path.open(encoding="utf-8-sig") as file:
        shape = tuple(map(int, file.readline().split()))
        table = pd.read_csv(
            file, sep=r"\s+", header=None, dtype={0: str}, na_filter=False, quoting=QUOTE_NONE
        )
    values = table.iloc[:, 1:].to_numpy(np.float32)
    if values.shape != shape:
        raise ValueError("its first line does not give the number of vectors and their length")
    is_first = ~table[0].duplicated().to_numpy()
    return table[0][is_first].tolist(), None, values[is_first]
