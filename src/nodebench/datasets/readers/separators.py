"""Which separator a text table uses."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from nodebench.errors import NodebenchError

# Any run of spaces and tabs.
SPACES = " "

# Commas come late since names and decimals hold them too.
MARKS = ("\t", ";", "|", ",", "::")
NAMED = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}

# Rows that a mark would cut in the wrong place: `1 2 0,5` and `1 2<tab>0.5`.
NUMBERS_APART = re.compile(r"\s*\d+ +\d+(\s+[-+\d.,eE]+)+\s*$")


def named(option: str) -> str:
    separator = NAMED.get(option.lower(), option)
    if not re.fullmatch(r'[^"\r\n]|[^\w\s"]+', separator):
        raise NodebenchError(f"--separator must be a mark such as ; or ->, 'tab' or 'space', not {option!r}.")
    return separator


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = line.replace("\t", SPACES).strip()
    if len(separator) > 1 or len(line) > csv.field_size_limit():
        return line.split(separator)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def other_than(inner: str, lines: list[str]) -> str | None:
    """The separator of a table whose cells hold the mark `inner`. None if that mark may separate the cells too."""
    mark = detect(lines, [mark for mark in MARKS if mark != inner])
    rows = [split(line, mark) for line in lines]
    return mark if _cuts_the_table(rows) and not any(inner in row[0] for row in rows if row) else None


def detect(lines: list[str], marks: Sequence[str] = MARKS) -> str:
    """The mark that cuts the most of these lines into one number of cells; spaces if none cuts half of them."""
    tables = {mark: [split(line, mark) for line in lines] for mark in marks}
    tables = {mark: rows for mark, rows in tables.items() if _cuts_the_table(rows)}
    if not tables or 2 * sum(bool(NUMBERS_APART.match(line)) for line in lines) > len(lines):
        return SPACES

    def merit(mark: str) -> tuple[int, bool]:
        widths = Counter(len(row) for row in tables[mark] if len(row) > 1)
        ids = [cell for row in tables[mark] for cell in row[:2]]
        return max(widths.values()), not any(other in cell for other in tables for cell in ids)

    mark = max(tables, key=merit)
    return SPACES if mark == "\t" and _mixed_with_spaces(tables[mark]) else mark


def _cuts_the_table(rows: list[list[str]]) -> bool:
    return any(len(row) > 1 for row in rows) and 2 * sum(len(row) > 1 for row in rows) >= len(rows)


def _mixed_with_spaces(rows: list[list[str]]) -> bool:
    """Whether some rows use a tab where others use spaces, or tabs are doubled to line columns up."""
    cut = [row for row in rows if len(row) > 1]
    if any(SPACES in cell for row in cut for cell in row):
        return False
    filled = {sum(map(bool, row)) for row in cut}
    if len(filled) > 1:
        return False
    uncut = [row[0].split() for row in rows if len(row) == 1]
    aligned = min(filled) > 1 and len({len(row) for row in cut}) > 1
    return aligned or any(len(words) in filled for words in uncut)
