"""Where a table starts: which of its first rows are a title, and which is the header."""

import re
from collections.abc import Callable
from itertools import pairwise

from nodebench.datasets.cells import shape
from nodebench.datasets.readers import names
from nodebench.datasets.readers.values import GAPS, is_number

Row = list[str]
IsNode = Callable[[str], bool]

TITLE_ROWS = 20
LETTER_PAIRS = {("a", "b"), ("i", "j"), ("u", "v"), ("x", "y")}
NO_WORD = re.compile(r"[\d@]")


def find_start(rows: list[Row], header: bool | None, is_node: IsNode | None) -> tuple[int, bool]:
    """How many rows of this sample are a title, and whether the next one is known to be a header.

    `is_node` knows the graph's ids, where the table is one of nodes.
    """
    margin = min((next(index for index, cell in enumerate(row) if cell) for row in rows), default=0)
    rows = [row[margin:] for row in rows]
    for index, row in enumerate(rows[:TITLE_ROWS]):
        below = [other for other in rows[index + 1 :] if other != row]
        if header is not False and _surely_heads(row, below):
            return index, True
        if not _is_title(row, below, is_node):
            return index, _stands_out(row, below, is_node) if header is None else header
    return 0, bool(header and rows)


def _like_ids(cell: str, below: list[Row]) -> bool:
    return bool(cell) and shape(cell) in {shape(other) for row in below for other in row[:2]}


def _is_data(row: Row, below: list[Row], is_node: IsNode | None) -> bool:
    filled = [cell for cell in row if cell]
    if is_number(filled[0]) or (is_node is not None and is_node(filled[0])):
        return True
    return any(_like_ids(cell, below) for cell in filled[:2] if not is_number(cell))


def _names_ends(row: Row, below: list[Row]) -> bool:
    """The usual names of the ends, and not ids such as `node1` above `node2`."""
    if {"source", "target"} <= {cell.casefold() for cell in row}:
        return True
    pair = [row[end] for ends in names.find_ends(row)[:1] for end in ends]
    if not below:
        return bool(pair) and not NO_WORD.search("".join(pair))
    recurs = any(cell in other[:2] for cell in pair for other in below)
    return not recurs and not all(_like_ids(cell, below) for cell in pair)


def _surely_heads(row: Row, below: list[Row]) -> bool:
    """It names the ends, or the nodes of a matrix, or leaves the cell above an index empty as pandas and R do."""
    if _names_ends(row, below) or row[0] == "Unnamed: 0":
        return True
    firsts = [other[0] for other in below]
    if not row[0] and below and all(firsts):
        counts_columns = row[1:] == [str(number) for number in range(len(row) - 1)]
        repeats = any(row[1:2] == other[1:2] or row[1:2] == other[:1] for other in below)
        if counts_columns or not (repeats or any(map(is_number, row))):
            return True
    if len(below) < 3 or len(set(row)) < len(row):
        return False
    if len(row) == len(below[0]) - 1:  # R leaves a matrix's corner out.
        return row[: len(below)] == firsts
    return not is_number(row[0]) and set(firsts) <= set(row[1:]) and len(set(firsts)) == len(below)


def _is_title(row: Row, below: list[Row], is_node: IsNode | None) -> bool:
    """A single cell, or a sentence that was cut like a row: the header follows it, or it has another width."""
    filled = [cell for cell in row if cell]
    if not below or _is_data(row, below, is_node):
        return False
    if len(filled) == 1 or any(
        _names_ends(other, below[index + 1 :]) for index, other in enumerate(below[:5])
    ):
        return True
    if all(map(names.is_usual, filled[:2])):
        return False
    widths = [len(other) for other in below]
    is_above_header = not _is_data(below[0], below[1:], is_node) and _heads_numbers(below[0], below[1:])
    return (
        is_above_header
        or len(row) < min(widths) - 1
        or (len(row) > max(widths) and not names.is_usual(row[0]))
    )


def _stands_out(row: Row, below: list[Row], is_node: IsNode | None) -> bool:
    """Whether a row that does not name the ends is still unlike the rows below it."""
    if len(row) > 1 and row == [str(number) for number in range(len(row))]:
        # pandas numbers the columns that have no name. A few weights may all be fractions by chance.
        telling = range(min(len(row), 3 if len(below) > 9 else 2))
        return bool(below) and any(not any(map(str.isdecimal, _column(below, index))) for index in telling)
    if is_node is not None and is_node(row[0]):
        return False
    if is_node is not None and any(
        _heads_nodes(row, index, below, is_node) for index in range(len(row[:20]))
    ):
        return True
    recurs = any(cell in other[:2] for cell in row[:2] for other in below)
    if _heads_numbers(row, below) and not (recurs or (NO_WORD.search(row[0]) and _like_ids(row[0], below))):
        return True
    if len(row) < 2 or _is_data(row, below, is_node) or any(map(is_number, row)):
        return False
    are_usual = all(map(names.is_usual, row[:2]))
    if not below:
        return are_usual and not NO_WORD.search("".join(row))
    are_letters = bool(LETTER_PAIRS & set(pairwise(map(str.casefold, row[:3]))))
    return are_usual or are_letters or all(map(names.NUMBERED.fullmatch, row[:2]))


def _column(rows: list[Row], index: int) -> list[str]:
    return [row[index] for row in rows if len(row) > index and not re.match(GAPS, row[index])]


def _heads_nodes(row: Row, index: int, below: list[Row], is_node: IsNode) -> bool:
    """A word that is no node, as the usual name of the ids or above a column of the graph's nodes."""
    cell, column = row[index], _column(below, index)
    if is_node(cell) or is_number(cell) or shape(cell) in map(shape, column):
        return False
    if cell.casefold() in ("node", "id") or (index == 0 and names.is_usual(cell)):
        return True
    return bool(column) and all(map(is_node, column)) and not any(map(is_number, row))


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    """A word above a column of numbers, or words above two columns of ids such as `u17`."""

    def heads(index: int, is_value: Callable[[str], object]) -> bool:
        cell, column = row[index], _column(below, index)
        is_word = any(map(str.isalpha, cell)) and not re.match(GAPS, cell) and not is_value(cell)
        return is_word and sum(bool(is_value(other)) for other in column) > 0.8 * len(column)

    if any(map(is_number, row[:2])):
        return False
    with_digits = [heads(index, NO_WORD.search) for index in range(len(row))]
    with_numbers = (heads(index, is_number) for index in range(len(row)))
    return any(with_digits[2:]) or with_digits[:2] == [True, True] or any(with_numbers)
