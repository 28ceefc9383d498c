"""Labels from a table of nodes, or from a folder with a file per label."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np

from nodebench.datasets import cells
from nodebench.datasets.files import File
from nodebench.datasets.nodes.table import NodeTable
from nodebench.datasets.options import NONE, ReadOptions
from nodebench.datasets.readers import names, values
from nodebench.datasets.records import Table, quoted
from nodebench.errors import NodebenchError

YES, NO = r"(?i)^(1|1\.0|true)$", r"(?i)^(0|0\.0|false|)$"


@dataclass
class LabelRows:
    """Row `origins[i]` of `nodes` has the label `labels[i]`, which may be empty. They came from `columns`."""

    nodes: NodeTable
    columns: list[int]
    origins: np.ndarray
    labels: list[str]
    notes: list[str] = field(default_factory=list)


def from_table(nodes: NodeTable, options: ReadOptions) -> LabelRows:
    """From a table that was given as the labels."""
    table = nodes.table
    if not nodes.others:
        raise table.error(0, "a label file needs two columns, node and label.")
    if options.label_column:
        columns = [table.choose(options.label_column, "--label-column")]
    elif _are_indicators(nodes):
        marks = np.column_stack([cells.matching(table.texts(index), YES) for index in nodes.others])
        titles = np.array([table.names[index] for index in nodes.others], dtype=object)
        note = f"Read each column of zeros and ones in {table.file} as a label. --label-column chooses one."
        return _flattened(nodes, nodes.others, [titles[marked].tolist() for marked in marks], note)
    else:
        columns = _label_columns(nodes)
    if len(columns) > 1:
        rows = zip(*map(nodes.values, columns), strict=True)
        note = f"Every cell after the node in {table.file} was read as a label."
        return _flattened(nodes, columns, [list(filter(None, row)) for row in rows], note)
    table.require_even_rows()
    return from_column(nodes, columns[0], options)


def from_attributes(nodes: NodeTable, usual: tuple[str, ...], options: ReadOptions) -> LabelRows | None:
    """From the one column of a usual name whose values put the nodes into groups. None if there is none."""
    table = nodes.table
    is_drawn = table.find("x") is not None and table.find("y") is not None
    named = names.find(table.names, [name for name in usual if name != "y" or not is_drawn])
    found = [index for index in named if index != nodes.node and _groups(table, index, 2)]
    return from_column(nodes, _only(table, found), options) if found else None


def _are_indicators(nodes: NodeTable) -> bool:
    table = nodes.table
    if len(nodes.others) < 2 or not table.has_header or names.find(table.names, names.LABELS):
        return False
    return all(cells.matching(table.texts(index), f"{YES}|{NO}").all() for index in nodes.others)


def _label_columns(nodes: NodeTable) -> list[int]:
    table, others = nodes.table, nodes.others
    if len(others) == 1:
        return others
    if table.has_header:
        numbered = [
            index for index in others if re.fullmatch(r"(label|class)[ _]?\d+", table.names[index], re.I)
        ]
        # A column that differs for every node, such as Gephi's `Label`, is a name and no class.
        grouping = [index for index in others if _groups(table, index, 1)]
        named = [
            index for index in names.find(table.names, names.LABELS) if index in others and index in grouping
        ]
        by_name_alone = [index for index in names.find(table.names, names.SURE_LABELS) if index in others]
        return numbered or [_only(table, named or grouping or by_name_alone or others)]
    # Rows of uneven length list several labels, unless spaces have cut a label's words apart.
    are_numbers = all(cells.matching(table.texts(index), r"^\d*$").all() for index in others)
    if np.ptp(table.widths) and (are_numbers or not table.spaced):
        return others
    table.require_even_rows()
    return [_only(table, others)]


def _only(table: Table, columns: list[int]) -> int:
    """The one column that can hold the labels. `label` and `class` go before all other names."""
    sure = [index for index in names.find(table.names, names.SURE_LABELS) if index in columns]
    if len(sure or columns) > 1:
        raise NodebenchError(
            f"{table.file}: the labels could be in {table.titles(columns)}. Choose one with --label-column, which "
            "may be none."
        )
    return (sure or columns)[0]


def _groups(table: Table, index: int, size: int) -> bool:
    """Whether a column has several values that are no fractions, with at least `size` nodes to each on average."""
    column = table.columns[index]
    if cells.is_lists(column):
        return True
    texts = cells.texts(cells.as_ids(column))
    texts = texts.filter(cells.filled(texts))
    count = len(texts.unique())
    return (
        1 < count < len(texts)
        and count * size <= len(texts)
        and not cells.matching(texts, r"^-?\d*\.\d+$").any()
    )


def from_column(nodes: NodeTable, index: int, options: ReadOptions) -> LabelRows:
    table = nodes.table
    note = ""
    if len(nodes.others) > 1 and not options.label_column:
        note = f"Took the labels from {table.title(index)}. --label-column chooses another."
    if cells.is_lists(table.columns[index]):
        lists = [[*map(cells.as_text, cell or [])] for cell in table.columns[index].to_pylist()]
        return _flattened(nodes, [index], lists, note)
    written = nodes.values(index).tolist()
    parts = _parts(table, set(written), options.label_separator)
    return _flattened(nodes, [index], [parts[cell] for cell in written], note)


def _parts(table: Table, written: set[str], separator: str | None) -> dict[str, list[str]]:
    """The labels in each cell. `NA` is a gap, unless it stands among codes such as `EU`."""
    are_codes = all(re.fullmatch(r"([A-Z]{2})?", cell) for cell in written)
    gaps = {cell: [""] for cell in written if re.match(values.GAPS, cell) and not (are_codes and cell)}
    written = written - set(gaps)
    if separator and separator != NONE:
        return gaps | {cell: [part.strip() for part in cell.split(separator)] for cell in written}
    if all(cell.startswith("[") for cell in written):  # pandas writes a list so.
        with suppress(ValueError, SyntaxError, TypeError):
            return gaps | {cell: [*map(cells.as_text, ast.literal_eval(cell))] for cell in written}
    for mark in "" if separator else ";|,":
        pieces = [piece.strip() for cell in written for piece in set(cell.split(mark))]
        if len(set(pieces)) < len(pieces):
            raise NodebenchError(
                f"{table.file}: {quoted(min(cell for cell in written if mark in cell))} could be one label or "
                f"several. Pass --label-separator '{mark}' or --label-separator none."
            )
    return gaps | {cell: [cell] for cell in written}


def _flattened(nodes: NodeTable, columns: list[int], lists: list[list[str]], note: str) -> LabelRows:
    origins = np.repeat(np.arange(len(lists)), np.array([*map(len, lists)], dtype=np.int64))
    labels = [label for several in lists for label in several]
    return LabelRows(nodes, columns, origins, labels, [note] if note else [])


def from_files(folder: str, files: Iterable[File]) -> Table:
    """Each file is named after a label, and lists its nodes one to a line."""
    nodes, labels = [], []
    for file in files:
        lines = (line.strip(cells.PADDING) for line in file.text().split("\n"))
        members = [
            re.sub(r'^"(.*)"$', r"\1", line) for line in lines if line and not line.startswith(("# ", "% "))
        ]
        nodes += members
        labels += [[re.sub(r"\.[A-Za-z]{1,4}$", "", PurePosixPath(file.name).name)]] * len(members)
    return Table.of(folder, {"node": cells.of_texts(nodes), "label": cells.of(labels)})
