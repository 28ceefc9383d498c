"""Tables as CSV and LaTeX, in which users' text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from nodebench.blocks import Cell, Table

FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
CONTROLS = re.compile(r"[\x00-\x1f\x7f\u2028\u2029]")
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's end, LaTeX would read these as its arguments.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "–": "--",
        "×": r"$\times$",
    }
)


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return f"'{text}" if FORMULA_START.match(text) else text


def latex_text(text: str) -> str:
    return CONTROLS.sub(" ", text).translate(LATEX)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text is made safe for spreadsheets, numbers stay numbers, and a missing one is an empty cell."""

    def field(value: object) -> object:
        if isinstance(value, str):
            return spreadsheet_text(value)
        return None if isinstance(value, float) and math.isnan(value) else value

    def line(row: Sequence[object]) -> str:
        # Told to end lines with \n, the writer would leave a cell's \r unquoted, and that starts a new row.
        buffer = io.StringIO()
        csv.writer(buffer).writerow(map(field, row))
        return buffer.getvalue().removesuffix("\r\n") + "\n"

    return "".join(map(line, [header, *rows]))


def table_csv(table: Table) -> str:
    header, rows, _ = _without_drawings(table)
    return csv_text(
        header, ([cell.text if cell.number is None else cell.number for cell in row] for row in rows)
    )


def table_latex(table: Table) -> str:
    """A `tabular` that needs no package."""

    def field(cell: Cell) -> str:
        return rf"\textbf{{{latex_text(cell.text)}}}" if cell.tone == "best" else latex_text(cell.text)

    header, rows, numeric = _without_drawings(table)
    lines = [" & ".join(map(field, row)) + r" \\" for row in [list(map(Cell, header)), *rows]]
    alignment = "".join("r" if is_numeric else "l" for is_numeric in numeric)
    rule = r"\hline"
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", rule, lines[0], rule, *lines[1:], rule, "\\end{tabular}\n"]
    )


def _without_drawings(table: Table) -> tuple[list[str], list[list[Cell]], list[bool]]:
    cells, numeric = table.cells(), table.numeric()
    kept = [column for column in range(len(numeric)) if all(isinstance(row[column], Cell) for row in cells)]
    rows = [[cell for column in kept if isinstance(cell := row[column], Cell)] for row in cells]
    return [table.columns[column] for column in kept], rows, [numeric[column] for column in kept]
