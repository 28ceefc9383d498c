"""Cutting a text file into rows and cells."""

import io
import re
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nodebench.datasets import cells, limits
from nodebench.datasets.files import File
from nodebench.datasets.readers import separators
from nodebench.datasets.readers.comments import LIKE_A_HASHTAG, MARKED, Comments
from nodebench.datasets.readers.separators import SPACES
from nodebench.datasets.records import STRAY_QUOTE, Rows, Table
from nodebench.errors import NodebenchError

SAMPLE = 200
BARE_ROW = re.compile(r"\s*[\w.-]+(\s+[\w.-]+)+ # ")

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
    sample = _sample(data)
    mark = separators.named(separator) if separator else separators.detect(sample)
    found = Comments(sample, mark, comments)
    data, above = found.removed_from(data)
    table = _cut(file.name, data, above + 1, mark, max(found.widths, default=1))
    if b'"' in data:
        _refuse_swallowed_rows(table)
    table.comments = found.top
    return found.settled(table.where(table.widths > 0))


def _sample(data: bytes) -> list[str]:
    """The first lines that are not comments. Hashtags count where there is little else."""
    filled = filter(bytes.strip, io.BytesIO(data))
    lines = [line.decode().rstrip("\n") for line in islice(filled, 10 * SAMPLE)]
    plain = [line for line in lines if not MARKED.match(line)]
    if len(plain) <= 1:
        plain = [line for line in lines if line in plain or LIKE_A_HASHTAG.match(line)]
    return [line.partition(" # ")[0] if BARE_ROW.match(line) else line for line in plain[:SAMPLE]]


def _cut(file: str, data: bytes, first_row: int, separator: str, width: int) -> Table:
    """Short rows are filled with empty cells."""
    limits.check_count(file, width, limits.MAX_COLUMNS, "columns")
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
