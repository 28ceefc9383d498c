"""Telling a text table's comments from rows whose first id starts with `#` or `%`."""

import re

import pyarrow.compute as pc

from nodebench.datasets import cells
from nodebench.datasets.readers import names, separators, values
from nodebench.datasets.readers.separators import SPACES
from nodebench.datasets.records import Table, quoted

MARKED = re.compile(r"\s*[#%]")
LIKE_A_HASHTAG = re.compile(r"\s*[#%][^\s#%=*!-]")
TOP = re.compile(rb"(?:[ \t]*(?:[#%].*)?\n)*+")
LATER = re.compile(rb"\n([ \t]*[#%].*)")
AFTER_A_ROW = rb'(?m)^([ \t]*[^\s#%]\S*[ \t]+\S+.*?)[ \t]+# [^"\n]*$'


class Comments:
    """A marked line that is cut like the rows of `sample` is doubtful, until all the rows are known."""

    def __init__(self, sample: list[str], separator: str, option: bool | None) -> None:
        rows = [separators.split(line, separator) for line in sample]
        self.separator, self.option = separator, option
        self.widths = {len(row) for row in rows}
        self.sampled = {cell for row in rows for cell in row}
        self.rows_are_padded = any(f"{separator} " in line for line in sample)
        self.top: list[str] = []
        self.doubtful: set[str] = set()

    def removed_from(self, data: bytes) -> tuple[bytes, int]:
        """The text with empty lines for the comments among its rows, and the number of lines above them."""
        top = next(TOP.finditer(data))[0]
        lines = [line.strip() for line in top.decode().split("\n")[:-1]]
        self.top = [line for line in lines if line and self._is_comment(line, at_top=True)]
        above = next((count for count, line in enumerate(lines) if line and line not in self.top), len(lines))
        start = sum(len(line) + 1 for line in top.split(b"\n")[:above])
        if data.find(b"#", start) < 0 and data.find(b"%", start) < 0:
            return data, above
        pieces, kept, counted, quotes = [], 0, start, 0
        for line in LATER.finditer(data, start):
            quotes, counted = quotes + data.count(b'"', counted, line.start()), line.start()
            is_inside_a_cell = quotes % 2
            if not is_inside_a_cell and self._is_comment(line[1].decode(), at_top=False):
                pieces.append(data[kept : line.start(1)])
                kept = counted = line.end()
        data = b"".join([*pieces, data[kept:]])
        return re.sub(AFTER_A_ROW, rb"\1", data) if self.separator == SPACES else data, above

    def _is_comment(self, line: str, *, at_top: bool) -> bool:
        row = separators.split(line, self.separator)
        if re.match(values.GAPS, row[0]):  # A spreadsheet's #N/A.
            return False
        if self.option or len(row) not in self.widths - {1}:
            return True
        is_hashtag = bool(LIKE_A_HASHTAG.match(line)) and SPACES not in row[0]
        is_prose = self.separator == SPACES or (f"{self.separator} " in line and not self.rows_are_padded)
        is_header = names.is_usual(row[0]) or bool(names.find_ends(row))
        is_preamble = at_top and (is_header or not (is_hashtag or row[1] in self.sampled))
        if is_preamble or (is_prose and not is_hashtag):
            return True
        self.doubtful.add(row[0])
        return False

    def settled(self, table: Table) -> Table:
        """Without the doubtful lines that the other rows show to be rows switched off."""
        if not self.doubtful or self.option is not None or cells.matching(table.texts(1), "^[#%]").any():
            return table
        first, second = table.texts(0), table.texts(1)
        marked = cells.among(first, cells.of_texts(sorted(self.doubtful)))
        elsewhere = cells.joined([first.filter(~marked), second.filter(~marked)])
        hides_an_id = cells.among(pc.utf8_ltrim(first.filter(marked), "#% "), elsewhere)
        is_number = cells.matching(first.filter(~marked)[1:], r"^\d+$")
        if hides_an_id.all() or (len(is_number) and is_number.all()):
            return table.where(~marked)
        fits_in = len(table.names) > 2 or cells.among(second.filter(marked), elsewhere).all()
        if fits_in and not hides_an_id.any():
            return table
        position = int(marked.argmax())
        doubt = f"{quoted(first[position].as_py())} could be an id or start a comment"
        raise table.error(position, f"{doubt}. Pass --no-comments or --comments.")
