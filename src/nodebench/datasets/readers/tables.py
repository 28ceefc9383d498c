"""Tables from text files, workbooks, Parquet files and DataFrames, and from several files as one."""

import codecs
import io
import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodebench.datasets import addresses, cells, fetching, limits
from nodebench.datasets.files import File, reading, several_files
from nodebench.datasets.options import ReadOptions
from nodebench.datasets.readers import delimited, headers, names, separators
from nodebench.datasets.readers.headers import IsNode, Row
from nodebench.datasets.readers.values import is_number
from nodebench.datasets.records import Rows, Table, counted, listed, quoted
from nodebench.errors import NodebenchError

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
EDGE_SHEETS = ("edges", "edge", "edgelist", "edge list", "links")
NODE_SHEETS = ("labels", "label", "nodes", "vertices", "features")
TOTALS = {"total", "totals", "grand total", "sum"}
NUMBERING = re.compile(r"[\da-f]*\d[\da-f]*|\b[a-f]{4}\b")
INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__")

# The line under the header, and the one under the table, as Markdown and database shells print them.
RULE = re.compile(r"[-+:=]{3,}")
LAST_LINE = re.compile(r"\(\d+ rows?( affected)?\)|```")
MARKUP = re.compile(r'(<!doctype|<html|<\?xml|\{\s*"|\[\s*[\[{])', re.I)


def is_parquet(file: File) -> bool:
    return file.suffix in (".parquet", ".pq") or (
        file.data.startswith(b"PAR1") and file.data.endswith(b"PAR1")
    )


def read_table(file: File, options: ReadOptions, is_node: IsNode | None = None) -> Table:
    """`is_node` knows the graph's ids, and marks the table as one of nodes."""
    if is_parquet(file):
        return _read_parquet(file)
    if file.suffix in WORKBOOKS:
        table = _read_sheet(file, options.sheet, NODE_SHEETS if is_node else EDGE_SHEETS)
    elif MARKUP.match(file.start) or file.suffix in (".json", ".jsonl", ".tar", ".tgz"):
        raise NodebenchError(
            f"{file.name} is a web page, XML, JSON or a tar archive, not a table. "
            "Give the table itself, as text, Parquet or xlsx."
        )
    elif file.data.startswith(b"SQLite format 3"):
        raise NodebenchError(f"{file.name} is a database. Give it as sqlite:///{file.name}, with --table.")
    else:
        table = delimited.read_text(file, options.separator, options.comments)
    return _with_header(table, options.header, is_node)


def _lists(table: Table) -> list[Row]:
    columns = [table.head(index) for index in range(len(table.columns))]
    return [list(row[:width]) for *row, width in zip(*columns, table.widths.tolist(), strict=True)]


def _with_header(table: Table, header: bool | None, is_node: IsNode | None) -> Table:
    """The table below its title and header, and above its totals."""
    sample = _lists(table.where(slice(delimited.SAMPLE)))
    title, has_header = headers.find_start([row if any(row) else ["-"] for row in sample], header, is_node)
    name, notes = PurePosixPath(table.file).name, table.notes
    if title:
        notes.append(
            f"Skipped {counted(title, 'row')} above the table in {name}, from {quoted(sample[0][0])}."
        )
    named, start = sample[title] if has_header else [], title + has_header
    if has_header and start < len(sample) and all(RULE.fullmatch(cell) for cell in sample[start] if cell):
        start += 1
    table, sample = table.where(slice(start, None)), sample[start:]
    if named:
        table = _without_repeats_of(named, table)
        named = ["", *named] if _have_row_names(sample, named) else named
    elif header is None and table.comments and sample:
        named = _header_in_comment(table.comments[-1], table.separator, len(sample[0]))
    if table.size > 1 and _is_total(_lists(table.where(slice(-1, None)))[0], sample[:-1], is_node):
        notes.append(f"Skipped {table.rows.name(-1)} of {name}, which closes the table.")
        table = table.where(slice(-1))
    width = max(len(named), int(table.widths.max(initial=0)))
    table.columns = table.columns[:width]
    table.names = [*map(_name, named), *[""] * (width - len(named))]
    return table


def _name(title: object) -> str:
    return "" if INDEX.fullmatch(str(title)) else str(title).strip()


def _have_row_names(rows: list[Row], header: Row) -> bool:
    """R's `write.table` gives them no cell in the header. They count up, or name a matrix's nodes."""
    if {len(row) for row in rows} != {len(header) + 1}:
        return False
    firsts = [row[0] for row in rows]
    counts_up = all(map(str.isdecimal, firsts)) and firsts == sorted(set(firsts), key=int)
    return counts_up or firsts == header[: len(rows)]


def _header_in_comment(comment: str, separator: str, width: int) -> Row:
    """SNAP and NumPy write the header as the last comment."""
    bare = comment.lstrip("#% \t")
    for row in (separators.split(bare, separator), bare.split()):
        is_usual = (
            names.find_ends(row) or tuple(row[:2]) in headers.LETTER_PAIRS or row[:1] in (["node"], ["id"])
        )
        if len(row) == width and is_usual:
            return row
    return []


def _without_repeats_of(header: Row, table: Table) -> Table:
    """Files that were joined end to end repeat their header."""
    if not any(map(names.is_usual, header)):
        return table
    lengths, length = np.asarray(pc.binary_length(table.columns[0])), len(header[0].encode())
    repeats = (lengths == length) | (lengths == length + len(codecs.BOM_UTF8))
    for name, column in zip(header, table.columns, strict=False):
        repeats[repeats] = np.asarray(pc.equal(cells.texts(column.filter(repeats)), name), dtype=bool)
    return table.where(~repeats)


def _is_total(row: Row, above: list[Row], is_node: IsNode | None) -> bool:
    if len(row) == 1 and LAST_LINE.fullmatch(row[0]):
        return True
    if row[0].casefold().rstrip(":") not in TOTALS or any(row[0] in other for other in above):
        return False
    if is_node is not None:
        return not is_node(row[0])
    return not any(row[1:2]) or (is_number(row[1]) and all(is_number(other[0]) for other in above))


def _read_sheet(file: File, wanted: str | None, usual: tuple[str, ...]) -> Table:
    from python_calamine import CalamineWorkbook

    with reading(file.name, "a workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        with_tables = [name for name, sheet in sheets.items() if sheet.width > 1] or book.sheet_names[:1]
        found = [wanted] if wanted else [name for name in with_tables if name.casefold() in usual][:1]
        found = found or [name for name in with_tables if name.casefold() not in EDGE_SHEETS + NODE_SHEETS]
        name, *others = found or with_tables
        if others or name not in sheets:
            problem = f"has no sheet {quoted(name)}" if wanted else "has several tables"
            advice = f"Call the one to read {usual[0]!r}" + ", or pass --sheet" * (usual is EDGE_SHEETS)
            raise NodebenchError(f"{file.name} {problem}. It has {listed(map(quoted, sheets))}. {advice}.")
        records = sheets[name].to_python(skip_empty_area=False)
    columns = [cells.of_texts([*map(cells.as_text, column)]) for column in zip(*records, strict=True)]
    notes = [f"Read the sheet {quoted(name)} of the workbook."] if len(sheets) > 1 and not wanted else []
    table = Table(file.name, [""] * len(columns), columns, Rows.counting(len(records)), "\t", notes=notes)
    return table.where(table.widths > 0)


def _read_parquet(file: File) -> Table:
    from pyarrow.parquet import ParquetFile

    with reading(file.name, "Parquet"):
        parquet = ParquetFile(pa.BufferReader(file.data))
        about = parquet.metadata
        limits.check_count(file.name, about.num_rows, limits.MAX_ROWS, "rows")
        limits.check_count(file.name, about.num_rows * about.num_columns, limits.MAX_CELLS, "cells")
        limits.check_size(
            file.name, sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        )
        table = parquet.read()
    # pandas writes an index last.
    order = sorted(range(table.num_columns), key=lambda index: bool(_name(table.column_names[index])))
    table = table.select(order)
    return Table(file.name, [*map(_name, table.column_names)], table.columns, Rows.counting(table.num_rows))


def from_frame(frame: Any, name: str) -> Table:
    """A pandas DataFrame. Its rows are numbered from 1."""
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    titles = ["" if numbered else _name(title) for title in frame.columns]
    return Table(name, titles, [cells.of(series) for _, series in frame.items()], Rows.counting(len(frame)))


def read_parts(
    location: str, files: list[File], options: ReadOptions, is_node: IsNode | None = None
) -> Table:
    """Files of the same columns as one table. A folder called `year=2024` adds a column."""
    folder = fetching.root(addresses.shown(location))
    parts = [part for file in files if (part := read_table(file, options, is_node)).size]
    if not parts:
        return Table(folder, [], [], Rows.counting(0))
    stems = {NUMBERING.sub("", PurePosixPath(file.name).name.partition(".")[0]) for file in files}
    if (
        len(stems) > 1
        and not fetching.WILDCARD.search(location)
        and not all(part.has_header for part in parts)
    ):
        raise several_files(location, files)
    first = next((part for part in parts if part.has_header), parts[0])
    for part in parts:
        if len(part.names) != len(first.names) or (part.has_header and set(part.names) != set(first.names)):
            raise NodebenchError(
                f"{part.file} has other columns than {first.file}. Name one file, or a pattern such as "
                f"'{folder}/edges*.csv'."
            )
        if part.has_header and part.names != first.names:
            part.columns = [part.columns[part.names.index(name)] for name in first.names]
    columns = [cells.joined(column) for column in zip(*(part.columns for part in parts), strict=True)]
    paths = tuple(part.file.removeprefix(f"{folder}/") for part in parts)
    origins = np.repeat(np.arange(len(parts), dtype=np.int32), [part.size for part in parts])
    rows = Rows(np.concatenate([part.rows.numbers for part in parts]), paths, origins)
    table = replace(first, file=folder, names=list(first.names), columns=columns, rows=rows)
    table.notes.append(f"Read {len(paths):,} files as one table: {listed(paths, 3)}.")
    partitions = [dict(re.findall(r"([^/=]+)=([^/]*)/", path)) for path in paths]
    for name in partitions[0] if table.has_header else ():
        if name not in table.names:
            values = [
                unquote(found.get(name, "")).replace("__HIVE_DEFAULT_PARTITION__", "") for found in partitions
            ]
            table.names.append(name)
            table.columns.append(cells.of_texts(values).take(origins))
    return table
