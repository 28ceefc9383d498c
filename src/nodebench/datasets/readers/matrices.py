"""Adjacency matrices: in memory, and in Matrix Market, .mat and .npz files."""

import io
import re
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from nodebench.datasets import limits
from nodebench.datasets.files import File, reading
from nodebench.datasets.options import NONE, ReadOptions
from nodebench.datasets.readers import label_table
from nodebench.datasets.readers.names import LABELS
from nodebench.datasets.records import EdgeRows, as_text, distinct, quoted
from nodebench.errors import NodebenchError

USUAL_MATRICES = (
    "network",
    "net",
    "A",
    "adj",
    "adjacency",
    "adj_matrix",
    "W",
    "graph",
    "edges",
    "edge_index",
)
USUAL_FEATURES = ("attr", "attr_matrix", "node_features", "features", "attributes", "x")


def from_matrix(
    matrix: Any, file: str, options: ReadOptions, ids: list[str] | None = None, first: int = 0
) -> EdgeRows:
    """A symmetric matrix is undirected and an oblong one is users by items. Nodes count from `first`."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise NodebenchError(f"{file} is not a matrix of real numbers.")
    height, width = matrix.shape
    limits.check_count(file, max(height, width), limits.MAX_NODES, "nodes")
    if height != width and options.bipartite is False:
        raise NodebenchError(
            f"{file} is {height} by {width}, and only a user-item matrix need not be square."
        )
    bipartite = height != width or bool(options.bipartite)
    entries = sparse.coo_array(matrix, dtype=np.float64)
    rows, columns, weights = entries.row, entries.col, entries.data
    directed = None if bipartite else not is_symmetric(entries)
    if directed is False:
        upper = rows <= columns
        rows, columns, weights = rows[upper], columns[upper], weights[upper]
    # Entries of one that repeat are a repeated edge, not a weight of two.
    unweighted = (weights == 1).all() or options.weight_column == NONE
    kept = weights != 0 if unweighted else slice(None)
    return EdgeRows(
        file,
        ids or [str(number) for number in range(first, first + max(height, width))],
        rows[kept],
        columns[kept],
        weights=None if unweighted else weights,
        nodes=np.arange(height),
        items=np.arange(width),
        directed=directed,
        two_way=directed is False,
        bipartite=bipartite,
    )


def is_symmetric(entries: sparse.coo_array) -> bool:
    return not (entries.tocsr() != entries.T.tocsr()).nnz


def read_matrix_market(file: File, options: ReadOptions) -> EdgeRows:
    from scipy.io import mminfo, mmread

    # Network Repository's files start with one percent sign instead of two.
    data = re.sub(r"\A\s*%+", "%%", file.text()).encode() + b"\n"
    with reading(file.name, "Matrix Market"):
        height, width, entries, *_ = mminfo(io.BytesIO(data))
        limits.check_count(file.name, max(height, width), limits.MAX_NODES, "nodes")
        limits.check_count(file.name, entries, limits.MAX_ROWS, "entries")
        matrix = mmread(io.BytesIO(data), spmatrix=False)
    return from_matrix(matrix, file.name, options, first=1)


def read_matlab(file: File, options: ReadOptions) -> EdgeRows:
    from scipy.io import loadmat, whosmat

    if file.data.startswith(b"MATLAB 7.3"):
        raise NodebenchError(f"{file.name} is in MATLAB's HDF5 format. Save it again with the option -v7.")
    with reading(file.name, "a MATLAB file"):
        for _, shape, kind in whosmat(io.BytesIO(file.data)):
            limits.check_count(file.name, max(shape, default=0), limits.MAX_ROWS, "rows")
            limits.check_size(file.name, 0 if kind in ("sparse", "logical") else 8 * int(np.prod(shape)))
        variables = loadmat(io.BytesIO(file.data), spmatrix=False)
        if "Problem" in variables:  # SuiteSparse wraps its matrix in a structure.
            variables["A"] = variables["Problem"]["A"][0, 0]
    return _from_variables(file.name, variables, options)


def read_npz(file: File, options: ReadOptions) -> EdgeRows:
    return _from_variables(file.name, npz_variables(file), options)


def npz_variables(file: File) -> dict[str, Any]:
    with reading(file.name, "a .npz file"), np.load(io.BytesIO(file.data), allow_pickle=False) as archive:
        if "format" in archive:
            return {"adj": sparse.load_npz(io.BytesIO(file.data))}
        variables = {}
        for name in archive:
            with suppress(ValueError):  # Pickled entries are never opened.
                variables[name] = archive[name]
        for stem in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
            *parts, shape = (variables.pop(stem + part) for part in ("data", "indices", "indptr", "shape"))
            variables[stem.rstrip("_.")] = sparse.csr_array(tuple(parts), shape=tuple(shape))
    return variables


def _from_variables(file: str, variables: dict[str, Any], options: ReadOptions) -> EdgeRows:
    arrays = {name: value for name, value in variables.items() if getattr(value, "ndim", 0) in (1, 2)}
    with reading(file, "a sparse matrix"):
        for array in arrays.values():
            if hasattr(array, "check_format"):
                array.check_format(full_check=True)
    matrices = [name for name, value in arrays.items() if value.ndim == 2 and min(value.shape) > 1]
    square = [name for name in matrices if len(set(arrays[name].shape)) == 1]
    usual = [name for name in USUAL_MATRICES if name in arrays]
    found = [options.sheet] if options.sheet else usual[:1] or square or matrices
    if len(found) != 1 or found[0] not in arrays:
        listed = ", ".join(map(quoted, matrices)) or "none"
        raise NodebenchError(f"{file}: choose the adjacency matrix with --sheet. Its matrices: {listed}.")
    matrix = arrays.pop(found[0])
    edges = from_array(matrix, file, options)
    if "node_labels" in arrays:
        arrays["labels"] = arrays.pop("node_labels")
    if "class_names" in arrays:
        arrays["labels"] = arrays["class_names"][arrays["labels"]]
    size = len(edges.nodes) or len(edges.ids)
    nodes = [str(number) for number in range(size)]
    wanted = {options.label_column} | {name for name in arrays if name.casefold() in LABELS}
    attributes = {name: _per_node(arrays[name], size) for name in arrays if name in wanted}
    complete = {name: values for name, values in attributes.items() if len(values) == size}
    is_item = np.zeros(size, dtype=bool)
    edges.labels = label_table.from_attributes(file, nodes, complete, options, is_item)
    return edges


def from_array(array: Any, file: str, options: ReadOptions) -> EdgeRows:
    """A matrix, or whole numbers in two columns or two rows, which are the ends of edges."""
    if sparse.issparse(array) or array.ndim != 2 or min(array.shape) != 2 or max(array.shape) == 2:
        return from_matrix(array, file, options)
    with reading(file, "pairs of node numbers"):
        pairs = array if array.shape[1] == 2 else array.T
        ids, codes = distinct(map(as_text, np.ravel(pairs).tolist()))
    return EdgeRows(
        file, ids, codes[::2], codes[1::2], np.arange(1, len(pairs) + 1), bipartite=bool(options.bipartite)
    )


def _per_node(array: Any, size: int) -> list[Any]:
    """A vector holds each node's label. A matrix has a column per label, named by its number from 1."""
    if array.ndim == 1 or min(array.shape) == 1:
        return np.ravel(array.toarray() if sparse.issparse(array) else array).tolist()
    if array.shape[0] != size or array.dtype.kind not in "biuf":
        return []
    members = sparse.csr_array(array > 0)
    digits = len(str(array.shape[1]))
    return [
        [f"{column + 1:0{digits}d}" for column in row]
        for row in np.split(members.indices, members.indptr[1:-1])
    ]
