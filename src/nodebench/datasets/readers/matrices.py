"""Adjacency matrices: in memory, and in Matrix Market, MATLAB and NumPy files."""

import io
import re
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from nodebench.datasets import cells, limits
from nodebench.datasets.files import File, reading
from nodebench.datasets.options import NONE, ReadOptions
from nodebench.datasets.readers import names
from nodebench.datasets.records import EdgeRows, Rows, Table, listed, quoted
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
SUFFIXES = (".mtx", ".mat", ".npz", ".npy")


def from_matrix(
    matrix: Any, file: str, options: ReadOptions, ids: list[str] | None = None, first: int = 0
) -> EdgeRows:
    """A symmetric matrix is undirected and an oblong one is users by items. Nodes count from `first`."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise NodebenchError(f"{file} is not a matrix of real numbers.")
    height, width = matrix.shape
    limits.check_declared(file, max(height, width), matrix.size)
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
        cells.texts(cells.of(ids or np.arange(first, first + max(height, width)))).combine_chunks(),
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


def read_variables(file: File) -> dict[str, Any]:
    """A file's vectors and matrices by name. A file of one matrix calls it `matrix`."""
    if file.suffix == ".mat":
        variables = _read_matlab(file)
    elif file.suffix in (".npz", ".npy"):
        variables = _read_numpy(file)
    else:
        variables = {"matrix": _read_matrix_market(file)}
    arrays = {name: value for name, value in variables.items() if getattr(value, "ndim", 0) in (1, 2)}
    with reading(file.name, "a sparse matrix"):
        for array in arrays.values():
            if hasattr(array, "check_format"):
                array.check_format(full_check=True)
    return arrays


def _read_matrix_market(file: File) -> Any:
    from scipy.io import mminfo, mmread

    # Network Repository's files start with one percent sign instead of two.
    data = re.sub(rb"(?i)\A\s*%+MatrixMarket", b"%%MatrixMarket", file.utf8()) + b"\n"
    with reading(file.name, "Matrix Market"):
        entries = mminfo(io.BytesIO(data))[2]
        if entries > len(data):
            raise ValueError(f"it is too short for the {entries:,} entries that it declares.")
        return mmread(io.BytesIO(data), spmatrix=False)


def _read_matlab(file: File) -> dict[str, Any]:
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
    return variables


def _read_numpy(file: File) -> dict[str, Any]:
    with reading(file.name, "a NumPy file"):
        archive = np.load(io.BytesIO(file.data), allow_pickle=False)
        if isinstance(archive, np.ndarray):
            return {"matrix": archive}
        if "format" in archive:
            return {"matrix": sparse.load_npz(io.BytesIO(file.data))}
        variables = {}
        for name in archive:
            with suppress(ValueError):  # Pickled entries are never opened.
                variables[name] = archive[name]
        for stem in [name.removesuffix("indptr") for name in variables if name.endswith("indptr")]:
            *parts, shape = (variables.pop(stem + part) for part in ("data", "indices", "indptr", "shape"))
            variables[stem.rstrip("_.")] = sparse.csr_array(tuple(parts), shape=tuple(shape))
    return variables


def read_matrix(file: File, options: ReadOptions) -> EdgeRows:
    arrays = read_variables(file)
    if file.suffix not in (".mat", ".npz", ".npy"):
        return from_matrix(arrays["matrix"], file.name, options, first=1)
    matrices = [name for name, value in arrays.items() if value.ndim == 2 and min(value.shape) > 1]
    square = [name for name in matrices if len(set(arrays[name].shape)) == 1]
    usual = [name for name in USUAL_MATRICES if name in arrays]
    found = [options.sheet] if options.sheet else usual[:1] or square or matrices
    if len(found) != 1 or found[0] not in arrays:
        known = listed(map(quoted, matrices))
        raise NodebenchError(f"{file.name}: choose the adjacency matrix with --sheet. Its matrices: {known}.")
    edges = from_array(arrays.pop(found[0]), file.name, options)
    edges.attributes = label_table(file.name, arrays, [options.label_column], len(edges.nodes))
    edges.attribute_sides = np.zeros(edges.attributes.size, dtype=bool)
    return edges


def label_table(file: str, arrays: dict[str, Any], chosen: list[Any], size: int = 0) -> Table:
    """The arrays that are chosen or are named like labels, beside the nodes' numbers."""
    titles = list(arrays)
    wanted = [titles[index] for index in names.find(titles, names.LABELS)] + chosen
    columns = {name: _per_node(arrays[name], arrays.get("class_names")) for name in titles if name in wanted}
    size = size or max(map(len, columns.values()), default=0)
    whole = {name: column for name, column in columns.items() if len(column) == size}
    return Table.of(file, {"node": cells.of(np.arange(size)), **whole})


def from_array(array: Any, file: str, options: ReadOptions) -> EdgeRows:
    """A matrix, or whole numbers in two columns or two rows, which are the ends of edges."""
    if sparse.issparse(array) or array.ndim != 2 or min(array.shape) != 2 or max(array.shape) == 2:
        return from_matrix(array, file, options)
    ends = np.asarray(array.T if array.shape[1] == 2 else array)
    ids, (sources, targets) = cells.distinct(*map(cells.of, ends))
    return EdgeRows(
        file, ids, sources, targets, Rows.counting(len(sources)), bipartite=bool(options.bipartite)
    )


def _per_node(array: Any, class_names: np.ndarray | None) -> cells.Column:
    """A vector holds each node's label. A matrix has a column per label, named by its number from 1."""
    if array.ndim == 1 or min(array.shape) == 1:
        labels = np.ravel(array.toarray() if sparse.issparse(array) else array)
        is_named = class_names is not None and np.isin(labels, np.arange(len(class_names))).all()
        return cells.of((np.take(class_names, labels.astype(int)) if is_named else labels).tolist())  # type: ignore[arg-type]
    if array.dtype.kind not in "biuf":
        return cells.of_texts([])
    members, digits = sparse.csr_array(array > 0), len(str(array.shape[1]))
    rows = np.split(members.indices, members.indptr[1:-1])
    return cells.of([[f"{column + 1:0{digits}d}" for column in row] for row in rows])
