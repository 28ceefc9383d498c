"""Tables that are adjacency matrices and not edge lists."""

from dataclasses import replace

import numpy as np

from nodebench.datasets import cells
from nodebench.datasets.options import ReadOptions
from nodebench.datasets.readers import matrices, names, values
from nodebench.datasets.records import EdgeRows, Table
from nodebench.errors import NodebenchError

# A square table of any numbers is a matrix from this size on. A smaller one could well be an edge list.
SMALLEST_SQUARE = 5


def read(table: Table, options: ReadOptions) -> EdgeRows | None:
    """None for an edge list. Names may stand above the columns, before the rows, both or neither."""
    size, width = table.size, len(table.names)
    if min(size, width) < 3 or options.source_column or options.target_column:
        return None
    if table.is_empty(0) or table.is_empty(1):
        return None
    repeats_names = width == size + 1 and set(table.names[1:]) == set(table.texts(0).to_pylist())
    if not repeats_names and names.find_ends(table.names):
        return None
    has_row_names = repeats_names or (table.has_header and not table.names[0])
    columns = range(has_row_names, width)
    is_square = len(columns) == size >= SMALLEST_SQUARE
    if not (repeats_names or is_square or all(_holds_entries(table.head(index)) for index in columns[:2])):
        return None
    texts = cells.joined([table.columns[index] for index in columns])
    numbers = np.where(cells.filled(texts), values.read_numbers(texts), 0).reshape(-1, size).T
    # A few bad cells in a sure matrix are errors. More mean that it is none.
    if np.isnan(numbers).mean() > (0.25 if repeats_names else 0):
        return None
    if not table.has_header and size == width + 1 and (numbers[0] == np.arange(width)).all():
        numbers = numbers[1:]  # pandas' header.

    column_ids = table.names[has_row_names:] if table.has_header else None
    row_ids = table.texts(0).to_pylist() if has_row_names else None
    edges = _named(numbers, table.file, options, row_ids, column_ids)
    edges.notes.append("Read the table as an adjacency matrix. --source-column reads it as an edge list.")
    return edges


def _holds_entries(column: list[str]) -> bool:
    """Zeros and ones, or mostly zeros, as no column of an edge list's ends is."""
    numbers = values.read_numbers(cells.of_texts(column))
    return bool(np.isin(numbers, (0, 1)).all() or np.mean(numbers == 0) > 0.5)


def _named(
    matrix: np.ndarray, file: str, options: ReadOptions, rows: list[str] | None, columns: list[str] | None
) -> EdgeRows:
    if columns is None:
        return matrices.from_matrix(matrix, file, options)
    height, width = matrix.shape
    numbered = [str(number) for number in range(height)]
    # pandas and R number the rows that have no name.
    if rows is None or (height == width and all(map(str.isdecimal, rows)) and not columns[0].isdecimal()):
        rows = columns if height == width else numbered
    if any(len(cells.distinct(cells.of_texts(side))[0]) < len(side) for side in (rows, columns)):
        raise NodebenchError(f"{file} is an adjacency matrix, but its node names are not all different.")
    if set(rows) == set(columns):
        position = {name: index for index, name in enumerate(columns)}
        return matrices.from_matrix(matrix[:, [position[name] for name in rows]], file, options, rows)
    edges = matrices.from_matrix(matrix, file, options.model_copy(update={"bipartite": True}))
    ids, (users, items) = cells.distinct(cells.of_texts(rows), cells.of_texts(columns))
    return replace(
        edges, ids=ids, sources=users[edges.sources], targets=items[edges.targets], nodes=users, items=items
    )
