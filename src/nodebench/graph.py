"""Graph, Labels and Dataset: sparse matrices over node numbers, with the original ids kept at the edge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy import sparse

from nodebench.digests import digest

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Direction = Literal["in", "out", "both"]


def canonical_order(ids: Sequence[str] | pa.Array) -> np.ndarray:
    """Whole numbers by value, then all other ids as text, so that a file's line order changes nothing."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = pa.array(ids, pa.large_string())
    is_number = np.asarray(pc.ascii_is_decimal(texts), dtype=bool)
    numbers = texts.filter(is_number)
    digits = pc.ascii_ltrim(numbers, "0")
    keys = pa.StructArray.from_arrays([pc.binary_length(digits), digits, numbers], ["length", "digits", "id"])
    by_value, by_text = (pc.array_sort_indices(part).to_numpy() for part in (keys, texts.filter(~is_number)))
    return np.concatenate([np.flatnonzero(is_number)[by_value], np.flatnonzero(~is_number)[by_text]])


def compact(matrix: sparse.sparray) -> sparse.csr_array:
    """The one layout that kernels are compiled for: sorted CSR, float32 values, int32 indices."""
    csr = sparse.csr_array(matrix, dtype=np.float32)
    csr.sum_duplicates()
    csr.indices = csr.indices.astype(np.int32, copy=False)
    csr.indptr = csr.indptr.astype(np.int32, copy=False)
    return csr


def scaled(matrix: sparse.csr_array, rows: np.ndarray | None, columns: np.ndarray | None) -> sparse.csr_array:
    """diag(rows) @ matrix @ diag(columns), in float32. It shares the matrix's indices."""
    values = matrix.data
    if rows is not None:
        values = values * np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        values = values * columns[matrix.indices]
    return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


@dataclass(frozen=True, eq=False)
class Events:
    """Each time that an edge happened, in order of time. An undirected edge's event is listed one way round."""

    sources: np.ndarray
    targets: np.ndarray
    times: np.ndarray
    weights: np.ndarray

    @cached_property
    def digest(self) -> str:
        return digest(self.sources, self.targets, self.times, self.weights)

    def where(self, keep: np.ndarray) -> Events:
        return Events(self.sources[keep], self.targets[keep], self.times[keep], self.weights[keep])


@dataclass(frozen=True, eq=False)
class Features:
    """What is known of the nodes apart from their edges. Row i is node i.

    `values` is a float32 matrix, or a table whose columns are float64 (numbers), `boolean` (flags),
    `datetime64[s]` (dates) or `str` (categories and free text). Any cell of a table may be missing.
    """

    values: pd.DataFrame | np.ndarray | sparse.csr_array

    @property
    def is_table(self) -> bool:
        return not isinstance(self.values, np.ndarray | sparse.csr_array)

    @property
    def names(self) -> Sequence[str] | range:
        """A table's columns, or a matrix's column numbers."""
        return list(getattr(self.values, "columns", ())) or range(self.values.shape[1])

    @cached_property
    def digest(self) -> str:
        values = self.values
        if isinstance(values, np.ndarray):
            return digest(values.shape, values)
        if isinstance(values, sparse.csr_array):
            return digest(values.shape, values.indptr, values.indices, values.data)
        from pandas.util import hash_pandas_object

        return digest(list(values.columns), hash_pandas_object(values, index=False).to_numpy())


@dataclass(frozen=True, eq=False)
class Graph:
    """`adjacency[i, j]` is the weight of edge i -> j, always positive; an undirected graph is symmetric.

    `ids` holds each node's original id as `str`. In a user-item graph `is_item` marks the second side, and
    an id may stand once on each side. `times`, when known, runs parallel to `adjacency.data` and holds each
    edge's first time; where some edge happened more than once, `repeats` holds every event.

    `features` and `training_labels` are shown only to methods that read them, and are no part of `digest`.
    """

    adjacency: sparse.csr_array
    ids: np.ndarray
    directed: bool
    is_item: np.ndarray | None = None
    times: np.ndarray | None = None
    repeats: Events | None = None
    features: Features | None = None
    training_labels: Labels | None = None

    @classmethod
    def from_pairs(
        cls, pairs: Iterable[tuple[object, object]], *, directed: bool = False, nodes: Iterable[object] = ()
    ) -> Graph:
        """An unweighted graph from a few pairs of ids. Files and large inputs go through `datasets`."""
        ends = [str(end) for pair in pairs for end in pair]
        names = list({*ends, *map(str, nodes)})
        ids = np.array(names, dtype=object)[canonical_order(names)]
        number = {name: position for position, name in enumerate(ids)}
        sources, targets = np.array([number[end] for end in ends], dtype=np.int32).reshape(-1, 2).T
        counts = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(len(ids), len(ids)))
        return cls(compact((counts if directed else counts + counts.T) > 0), ids, directed)

    @property
    def node_count(self) -> int:
        return len(self.ids)

    @cached_property
    def loop_count(self) -> int:
        return int(np.count_nonzero(self.adjacency.diagonal()))

    @property
    def edge_count(self) -> int:
        """Distinct edges, loops included, an undirected edge once."""
        return self.adjacency.nnz if self.directed else (self.adjacency.nnz + self.loop_count) // 2

    @cached_property
    def weighted(self) -> bool:
        return bool((self.adjacency.data != 1).any())

    @cached_property
    def simple(self) -> sparse.csr_array:
        """The undirected, unweighted adjacency without loops."""
        both = self.unweighted().oriented("both").adjacency
        return compact(both - sparse.diags_array(both.diagonal(), format="csr")) if self.loop_count else both

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each node's number of other nodes that it is linked with, in either direction."""
        return np.diff(self.simple.indptr)

    @cached_property
    def digest(self) -> str:
        matrix = self.adjacency
        structure = (matrix.indptr, matrix.indices, matrix.data)
        repeats = [self.repeats.digest] if self.repeats else []
        return digest(*structure, self.ids.tolist(), self.directed, self.is_item, self.times, *repeats)

    @cached_property
    def events(self) -> Events | None:
        """Every event, whether or not edges repeat. None without times."""
        if self.repeats or self.times is None:
            return self.repeats
        sources, targets = self.adjacency.tocoo().coords
        entries = np.flatnonzero(self.directed | (sources <= targets))
        entries = entries[np.argsort(self.times[entries], kind="stable")]
        return Events(sources, targets, self.times, self.adjacency.data).where(entries)

    def oriented(self, direction: Direction) -> Graph:
        """`in` is the graph as written, `out` reverses its edges, `both` symmetrises them."""
        if not self.directed or direction == "in":
            return self
        if direction == "out":
            return replace(self, adjacency=compact(self.adjacency.T), times=None, repeats=None)
        symmetric = compact(self.adjacency.maximum(self.adjacency.T))
        return replace(self, adjacency=symmetric, directed=False, times=None, repeats=None)

    def unweighted(self) -> Graph:
        return replace(self, adjacency=compact(self.adjacency > 0)) if self.weighted else self

    def locate(self, ids: Iterable[str], *, items: bool = False) -> np.ndarray:
        """Node numbers, -1 for an unknown id. In a user-item graph, `items` says on which side to look."""
        numbers = self._numbers[items and self.is_item is not None]
        return np.array([numbers.get(name, -1) for name in ids], dtype=np.int32)

    @cached_property
    def _numbers(self) -> tuple[dict[str, int], dict[str, int]]:
        is_item = np.zeros(self.node_count, dtype=bool) if self.is_item is None else self.is_item
        first, second = (np.flatnonzero(is_item == side).tolist() for side in (False, True))
        return dict(zip(self.ids[first], first, strict=True)), dict(
            zip(self.ids[second], second, strict=True)
        )


@dataclass(frozen=True, eq=False)
class Labels:
    """`members[i, j]` is 1 if node i has label `names[j]`. A node may have several labels, or none."""

    members: sparse.csr_array
    names: tuple[str, ...]

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.members.indptr)).astype(np.int32)

    @cached_property
    def digest(self) -> str:
        return digest(self.members.indptr, self.members.indices, self.names)


@dataclass(frozen=True, eq=False)
class GivenSplit:
    """A link split that came with the data: (k, 2) arrays of node numbers. Without non-edges, some are drawn."""

    test_edges: np.ndarray
    test_non_edges: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class NodeSplit:
    """A split of the nodes that came with the data: sorted node numbers. `validation` may be empty."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    graph: Graph
    labels: Labels | None = None
    splits: tuple[GivenSplit, ...] = ()
    node_splits: tuple[NodeSplit, ...] = ()

    @cached_property
    def digest(self) -> str:
        pairs = [array for split in self.splits for array in (split.test_edges, split.test_non_edges)]
        parts = [nodes for split in self.node_splits for nodes in (split.train, split.validation, split.test)]
        features = [self.graph.features.digest] if self.graph.features else []
        labels = self.labels.digest if self.labels else None
        return digest(self.graph.digest, labels, *pairs, *parts, *features)
