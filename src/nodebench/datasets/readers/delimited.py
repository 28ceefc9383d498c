"""Cutting a text file into rows and cells, and telling its comments from its rows."""

import io
import re
from collections.abc import Callable
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nodebench.datasets import cells, limits
from nodebench.datasets.files import File
from nodebench.datasets.readers import names, separators, values
from nodebench.datasets.readers.separators import SPACES
from nodebench.datasets.records import STRAY_QUOTE, Rows, Table, quoted
from nodebench.errors import NodebenchError

SAMPLE = 200
MARKED = re.compile(r"\s*[#%]")
LIKE_A_HASHTAG = re.compile(r"\s*[#%][^\s#%=*!-]")
TOP = re.compile(rb"([ \t]*([#%].*)?\n)*+")

# NetworkX's default edge list ends each line with a dictionary of attributes.
ATTRIBUTES = rb"(?m)([ \t,;|])\{('.*)?\}[ \t]*$"
WEIGHT_ATTRIBUTE = rb"(?m)([ \t,;|])\{.*'weight': (?:np\.\w+\()?([^,})]+).*\}[ \t]*$"


def read_text(file: File, separator: str | None, comments: bool | None) -> Table:
    """Every row, a title and a header included."""
    data = file.utf8()
    if len(data) > limits.MAX_ROWS:
        limits.check_count(file.name, data.count(b"\n"), limits.MAX_ROWS, "rows")
    if re.search(ATTRIBUTES, "\n".join(_sample(data)).encode()):
        data, weighted = re.subn(WEIGHT_ATTRIBUTE, rb"\1\2", data)
        data = re.sub(ATTRIBUTES, rb"\g<1>1" if weighted else b"", data)
    mark = separators.named(separator) if separator else separators.detect(_sample(data))
    body = TOP.match(data).end()  # type: ignore[union-attr]
    if mark == SPACES and data.find(b" # ", body) >= 0:
        data = re.sub(rb'(?m)^([ \t]*[^\s#%]\S*[ \t]+\S+.*?)[ \t]+# [^"\n]*$', rb"\1", data)
    widths = {len(separators.split(line, mark)) for line in _sample(data)}

    doubtful: set[str] = set()

    def is_comment(line: str, at_top: bool) -> bool:
        row = separators.split(line, mark)
        if re.match(values.GAPS, row[0]):  # A spreadsheet's #N/A.
            return False
        is_prose = not LIKE_A_HASHTAG.match(line) and (at_top or mark == SPACES or f"{mark} " in line)
        is_header = at_top and (SPACES in row[0] or names.is_usual(row[0]) or bool(names.find_ends(row)))
        if comments or is_prose or is_header or len(row) not in widths - {1}:
            return True
        doubtful.add(row[0])
        return False

    top = [line.strip() for line in data[:body].decode().split("\n")]
    top_comments = [line for line in top if line and is_comment(line, True)]
    start = next(
        (number for number, line in enumerate(top) if line and line not in top_comments), len(top) - 1
    )
    offset = sum(map(len, islice(io.BytesIO(data), start)))
    data = _without_comments(data, offset, lambda line: is_comment(line, False))
    table = _cut(file.name, data, start + 1, mark, max(widths, default=1))
    if b'"' in data:
        _refuse_swallowed_rows(table)
    table.comments = top_comments
    table = table.where(table.widths > 0)
    return _without_disabled_rows(table, sorted(doubtful)) if doubtful and comments is None else table


def _sample(data: bytes) -> list[str]:
    """The first lines that are not comments. Hashtags count where there is little else."""
    lines = [
        line.decode().rstrip("\n") for line in islice(filter(bytes.strip, io.BytesIO(data)), 10 * SAMPLE)
    ]
    plain = [line for line in lines if not MARKED.match(line)]
    if len(plain) <= 1:
        plain = [line for line in lines if line in plain or LIKE_A_HASHTAG.match(line)]
    return plain[:SAMPLE]


def _without_comments(data: bytes, offset: int, is_comment: Callable[[str], bool]) -> bytes:
    """Comments below `offset` become empty lines, so that rows keep their numbers. Quoted cells hold none."""
    if data.find(b"#", offset) < 0 and data.find(b"%", offset) < 0:
        return data
    pieces, kept, counted, quotes = [], 0, offset, 0
    for line in re.compile(rb"\n([ \t]*[#%].*)").finditer(data, offset):
        quotes, counted = quotes + data.count(b'"', counted, line.start()), line.start()
        if quotes % 2 == 0 and is_comment(line[1].decode()):
            pieces.append(data[kept : line.start(1)])
            kept = counted = line.end()
    return b"".join([*pieces, data[kept:]])


def _cut(file: str, data: bytes, first_row: int, separator: str, width: int) -> Table:
    """Short rows are filled with empty cells."""
    if width * limits.MAX_ROWS > limits.MAX_CELLS:
        limits.check_count(file, width * data.count(b"\n"), limits.MAX_CELLS, "cells")
    mark = r"\s+" if separator == SPACES else separator if len(separator.encode()) == 1 else "\x1f"
    stream = io.BytesIO(data.replace(separator.encode(), b"\x1f") if mark == "\x1f" else data)
    stream.seek(sum(map(len, islice(stream, first_row - 1))))
    try:
        frame = pd.read_csv(
            stream,
            sep=mark,
            names=range(width),
            dtype=pd.ArrowDtype(pa.string()),
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if wider := re.search(r"saw (\d+)", str(error)):
            return _cut(file, data, first_row, separator, max(int(wider[1]), width + width // 2))
        opened = re.search(r"starting at row (\d+)", str(error))
        raise NodebenchError(
            f"{file}, row {first_row + int(opened[1] if opened else 0)}: a quotation mark is not closed. "
            'Write a cell that holds one like this: "a ""quoted"" word".'
        ) from None
    columns = [cells.of(frame[index]) for index in range(width)]
    return Table(file, [""] * width, columns, Rows.counting(len(frame), first_row), separator)


def _refuse_swallowed_rows(table: Table) -> None:
    """Two stray quotes make one cell of the rows between them. Text of several lines is not cut so evenly."""
    for column in table.columns:
        positions = np.flatnonzero(pc.match_substring(column, "\n"))
        inner_lines = [line for cell in column.take(positions).to_pylist() for line in cell.split("\n")[1:-1]]
        if {line.count(table.separator) + 1 for line in inner_lines} == {len(table.names)}:
            raise table.error(positions[0], STRAY_QUOTE)


def _without_disabled_rows(table: Table, starts: list[str]) -> Table:
    """Lines that start like comments and are cut like rows. The other rows tell which they are."""
    first, second = table.texts(0), table.texts(1)
    marked = cells.among(first, cells.of_texts(starts))
    elsewhere = cells.joined([first.filter(~marked), second.filter(~marked)])
    if cells.matching(second, "^[#%]").any():
        return table
    was_a_row = cells.among(pc.utf8_ltrim(first.filter(marked), "#% "), elsewhere)
    numbered = cells.matching(first.filter(~marked)[1:], r"^\d+$")
    if was_a_row.all() or (len(numbered) and numbered.all()):
        return table.where(~marked)
    if not was_a_row.any() and (len(table.names) > 2 or cells.among(second.filter(marked), elsewhere).all()):
        return table
    position = int(np.argmax(marked))
    raise table.error(
        position,
        f"{quoted(first[position].as_py())} could be an id or start a comment. Pass --no-comments or --comments.",
    )
