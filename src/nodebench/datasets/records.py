"""What readers hand over: tables and edges as they were written, before any check or cleaning."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodebench.datasets import cells
from nodebench.datasets.cells import Column
from nodebench.errors import NodebenchError

# Enough rows to tell what a column holds.
HEAD = 20_000

WHOLE_NUMBER = r"^-?(0|[1-9]\d*)(\.0)?$"
STRAY_QUOTE = "a cell runs over several lines, as a stray quotation mark would cause."


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """A user's text in a message: short, on one line, and without control characters."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(things: Iterable[str], most: int = 12) -> str:
    shown = list(things)
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return (", ".join(shown[:most]) or "none") + more


@dataclass(frozen=True)
class Rows:
    """Each row's number in its file. A table made of several `files` has each row's file in `parts`."""

    numbers: np.ndarray
    files: tuple[str, ...] = ()
    parts: np.ndarray | None = None

    @classmethod
    def counting(cls, count: int, first: int = 1) -> Rows:
        return cls(np.arange(first, first + count, dtype=np.int32))

    def where(self, chosen: slice | np.ndarray) -> Rows:
        return Rows(self.numbers[chosen], self.files, None if self.parts is None else self.parts[chosen])

    def name(self, position: int) -> str:
        part = "" if self.parts is None else f" of {self.files[self.parts[position]]}"
        return f"row {self.numbers[position]}{part}"


@dataclass
class Table:
    """One view of text files, workbooks, Parquet files, SQL results, DataFrames and a graph's attributes.

    `names` has an entry per column, empty without a header. `separator` is set for a table that was text or a
    sheet, whose first row may be a header and whose rows may differ in length. `comments` are those above it.
    """

    file: str
    names: list[str]
    columns: list[Column]
    rows: Rows
    separator: str = ""
    comments: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, file: str, columns: dict[str, Column]) -> Table:
        return cls(
            file, list(columns), list(columns.values()), Rows.counting(len(next(iter(columns.values()))))
        )

    @property
    def size(self) -> int:
        return len(self.rows.numbers)

    @property
    def has_header(self) -> bool:
        return any(self.names)

    @property
    def spaced(self) -> bool:
        return self.separator == " "

    @cached_property
    def widths(self) -> np.ndarray:
        """A row's width ends at its last cell that is not empty."""
        widths = np.zeros(self.size, dtype=np.min_scalar_type(len(self.columns)))
        for width, column in enumerate(self.columns, 1):
            np.maximum(widths, cells.filled(column) * widths.dtype.type(width), out=widths)
        return widths

    def title(self, index: int) -> str:
        return f"column {quoted(self.names[index]) if self.names[index] else index + 1}"

    def titles(self, indices: Iterable[int]) -> str:
        return listed(map(self.title, indices))

    def texts(self, index: int) -> Column:
        return cells.texts(self.columns[index])

    def head(self, index: int, count: int = HEAD) -> list[str]:
        return cells.texts(self.columns[index][:count]).to_pylist()

    def is_empty(self, index: int) -> bool:
        return not any(self.head(index, 10)) and not cells.filled(self.columns[index]).any()

    def where(self, chosen: slice | np.ndarray) -> Table:
        """The rows of a slice or a mask."""
        if not isinstance(chosen, slice) and chosen.all():
            return self
        columns = [one[chosen] if isinstance(chosen, slice) else one.filter(chosen) for one in self.columns]
        return replace(self, columns=columns, rows=self.rows.where(chosen))

    def error(self, position: int, problem: str) -> NodebenchError:
        return NodebenchError(f"{self.file}, {self.rows.name(position)}: {problem}")

    def data_columns(self) -> list[int]:
        """Without margins, and without the row numbers that pandas and R write."""
        everything = list(range(len(self.names)))
        if not self.has_header:
            first = next((index for index in everything if not self.is_empty(index)), 0)
            return everything[max(0, min(first, len(everything) - 2)) :]
        named = [index for index in everything if self.names[index]]
        return named if len(named) > 1 else everything

    def find(self, option: str) -> int | None:
        """The column that an option names or numbers."""
        for spell in (str, str.casefold):
            if spell(option.strip()) in (spelled := [spell(name) for name in self.names]):
                return spelled.index(spell(option.strip()))
        return int(option) - 1 if option.isdecimal() and 1 <= int(option) <= len(self.names) else None

    def choose(self, option: str, flag: str) -> int:
        if (index := self.find(option)) is not None:
            return index
        has = f"{counted(len(self.names), 'column')} and no header"
        if self.has_header:
            has = f"the columns {listed(map(quoted, self.names), 20)}"
        raise NodebenchError(f"{self.file} has no column {quoted(option)} for {flag}. It has {has}.")

    def require_even_rows(self, advice: str = "") -> None:
        """A row with a cell too many has an id that was cut in two. Between spaces, a short one is as unclear."""
        if not (self.separator and self.size):
            return
        if self.has_header:
            width = max(index for index, name in enumerate(self.names, 1) if name)
        else:
            width = max(2, int(np.bincount(self.widths[:HEAD]).argmax()))
        odd = self.widths > width
        if self.spaced and not self.has_header:
            odd |= (self.widths < width) & (self.widths > 1)
        if odd.any():
            first, held = int(odd.argmax()), "a space" if self.spaced else "the separator"
            problem = f"{self.widths[first]} cells where {width} are expected."
            raise self.error(first, f"{problem} Put quotes around a cell that holds {held}.{advice}")

    def distinct(self, *indices: int) -> tuple[pa.Array, list[np.ndarray]]:
        """`cells.distinct` of columns that hold ids or labels. Where all are whole numbers, `2.0` is `2`."""
        found, codes = cells.distinct(*(cells.as_ids(self.columns[index]) for index in indices))
        if pc.any(pc.ends_with(found, ".0")).as_py() and cells.matching(found, WHOLE_NUMBER).all():
            found, [merged] = cells.distinct(cells.of(pc.replace_substring(found, ".0", "")))
            codes = [np.append(merged, merged.dtype.type(cells.BLANK))[column] for column in codes]
        broken = np.flatnonzero(cells.matching(found, "\n")) if self.separator else ()
        if len(broken):
            position = int(np.isin(codes, broken).any(axis=0).argmax())
            raise self.error(position, STRAY_QUOTE)
        return found, codes


@dataclass
class EdgeRows:
    """`sources`, `targets`, `nodes` and `items` are positions in `ids`, or BLANK.

    `nodes` and `items` are declared by the file and may have no edge. `rows` is None in a format without rows.
    A weight that is no number is NaN. `two_way` marks the edges that the file calls undirected, which go both
    ways if the graph is read as directed. `titles` name the ends' columns. `written` is the table, kept for a
    user's suite. `attributes` has a row per node, its id first, and `attribute_sides` says which are items.
    """

    file: str
    ids: pa.Array
    sources: np.ndarray
    targets: np.ndarray
    rows: Rows | None = None
    weights: np.ndarray | None = None
    times: np.ndarray | None = None
    nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    items: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    directed: bool | None = None
    two_way: np.ndarray | bool = False
    bipartite: bool = False
    titles: tuple[str, ...] = ()
    written_weights: Column | None = None
    written: Table | None = None
    attributes: Table | None = None
    attribute_sides: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)

    def with_ids(self, more: pa.Array) -> tuple[EdgeRows, np.ndarray]:
        """The same edges with more ids to choose from, and those ids' positions."""
        ids, (ours, theirs) = cells.distinct(cells.of(self.ids), cells.of(more))
        moved = {name: ours[getattr(self, name)] for name in ("sources", "targets", "nodes", "items")}
        return replace(self, ids=ids, **moved), theirs
