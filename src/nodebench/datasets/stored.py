"""Dataset versions in the store: `versions/DIGEST.npz`, written once and holding no pickle."""

import io
import json
import re
import zipfile

import numpy as np
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Events, Features, GivenSplit, Graph, Labels, NodeSplit, compact
from nodebench.store import check_format, open_store

# Format 2 added events, features and node splits.
FORMAT = 2
PARTS = ("train", "validation", "test")
CSR_PARTS = ("data", "indices", "indptr")
EVENT_FIELDS = ("sources", "targets", "times", "weights")


def key_of(digest: str) -> str:
    if not re.fullmatch(r"[0-9a-f]+", digest):
        raise NodebenchError(f"{digest!r} is not the digest of a dataset version.")
    return f"versions/{digest}.npz"


def save_dataset(dataset: Dataset) -> None:
    store, key = open_store(), key_of(dataset.digest)
    if not store.exists(key):
        store.write(key, encode(dataset))


def open_dataset(digest: str) -> Dataset:
    key = key_of(digest)
    damaged = f"{key} in the store is damaged. Delete it and ingest the dataset again."
    try:
        dataset = decode(open_store().read(key))
    except FileNotFoundError:
        raise NodebenchError(f"The store has no dataset version {digest}.") from None
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
        raise NodebenchError(damaged) from error
    if dataset.digest != digest:
        raise NodebenchError(damaged)
    return dataset


def encode(dataset: Dataset) -> bytes:
    graph, labels = dataset.graph, dataset.labels
    about = {
        "format": FORMAT,
        "directed": graph.directed,
        "ids": graph.ids.tolist(),
        "labels": labels.names if labels else None,
        "splits": len(dataset.splits),
        "node_splits": len(dataset.node_splits),
    }
    arrays = {
        "about": np.frombuffer(json.dumps(about).encode(), dtype=np.uint8),
        "indptr": graph.adjacency.indptr,
        "indices": graph.adjacency.indices,
        "weights": graph.adjacency.data if graph.weighted else None,
        "times": graph.times,
        "is_item": graph.is_item,
    }
    if labels:
        arrays |= {"label_indptr": labels.members.indptr, "label_indices": labels.members.indices}
    for number, split in enumerate(dataset.splits):
        arrays |= {f"test_edges_{number}": split.test_edges, f"test_non_edges_{number}": split.test_non_edges}
    for number, node_split in enumerate(dataset.node_splits):
        arrays |= {f"{part}_nodes_{number}": getattr(node_split, part) for part in PARTS}
    if graph.repeats:
        arrays |= {f"event_{name}": getattr(graph.repeats, name) for name in EVENT_FIELDS}
    if graph.features:
        arrays |= _feature_arrays(graph.features)
    buffer = io.BytesIO()
    np.savez(
        buffer, allow_pickle=False, **{name: array for name, array in arrays.items() if array is not None}
    )
    return buffer.getvalue()


def decode(data: bytes) -> Dataset:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = dict(archive)
    about = json.loads(arrays["about"].tobytes())
    check_format(about["format"], FORMAT, "The stored dataset")
    ids = np.array(about["ids"], dtype=object)

    def matrix(prefix: str, width: int) -> sparse.csr_array:
        indices, weights = arrays[f"{prefix}indices"], arrays.get(f"{prefix}weights")
        values = np.ones(len(indices), dtype=np.float32) if weights is None else weights
        return compact(
            sparse.csr_array((values, indices, arrays[f"{prefix}indptr"]), shape=(len(ids), width))
        )

    events = [arrays[f"event_{name}"] for name in EVENT_FIELDS if f"event_{name}" in arrays]
    graph = Graph(
        matrix("", len(ids)),
        ids,
        about["directed"],
        arrays.get("is_item"),
        arrays.get("times"),
        Events(*events) if events else None,
        _features(arrays),
    )
    names = about["labels"]
    labels = None if names is None else Labels(matrix("label_", len(names)), tuple(names))
    splits = (
        GivenSplit(arrays[f"test_edges_{number}"], arrays.get(f"test_non_edges_{number}"))
        for number in range(about["splits"])
    )
    node_splits = (
        NodeSplit(*(arrays[f"{part}_nodes_{number}"] for part in PARTS))
        for number in range(about.get("node_splits", 0))
    )
    return Dataset(graph, labels, tuple(splits), tuple(node_splits))


def _feature_arrays(features: Features) -> dict[str, np.ndarray]:
    values = features.values
    if isinstance(values, np.ndarray):
        return {"feature_matrix": values}
    if isinstance(values, sparse.csr_array):
        return {f"feature_{part}": np.asarray(getattr(values, part)) for part in (*CSR_PARTS, "shape")}
    values.to_feather(table := io.BytesIO())
    return {"feature_table": np.frombuffer(table.getbuffer(), dtype=np.uint8)}


def _features(arrays: dict[str, np.ndarray]) -> Features | None:
    if "feature_matrix" in arrays:
        return Features(arrays["feature_matrix"])
    if "feature_shape" in arrays:
        parts = tuple(arrays[f"feature_{part}"] for part in CSR_PARTS)
        return Features(compact(sparse.csr_array(parts, shape=tuple(arrays["feature_shape"].tolist()))))
    if "feature_table" in arrays:
        import pandas as pd

        return Features(pd.read_feather(io.BytesIO(arrays["feature_table"].data)))
    return None
