"""What a report is made of. These hold plain text, and only the template turns them into HTML."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

Tone = Literal["", "best", "tied", "muted", "good", "bad"]


@dataclass(frozen=True)
class Cell:
    """`text` is shown and goes to LaTeX. CSV gets `number` in full, where there is one."""

    text: str = ""
    number: float | None = None
    tone: Tone = ""
    link: str = ""
    shade: float = 0.0
    """0 to 1: the strength of the cell's background, in a heat table."""


@dataclass(frozen=True)
class Span:
    """An interval drawn inside a table, in shares of the column's width. Downloads leave it out."""

    low: float
    value: float
    high: float
    tone: Tone = ""


Row = Sequence[Cell | Span | str]


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    caption: str = ""
    folded: bool = False

    def cells(self) -> list[list[Cell | Span]]:
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]

    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so align right."""
        counted = [[isinstance(cell, Cell) and cell.number is not None for cell in row] for row in self.rows]
        return [any(row[column] for row in counted) for column in range(len(self.columns))]


@dataclass(frozen=True)
class Chart:
    """Users' text may stand in the spec's data only, never in a field name or an expression."""

    spec: dict[str, Any]
    title: str = ""
    key: dict[str, str] = field(default_factory=dict)
    """Each series' colour."""


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"
    title: str
    charts: Sequence[Chart]
    caption: str = ""
    small: bool = False

    def has_one_key(self) -> bool:
        return all(chart.key == self.charts[0].key for chart in self.charts)


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    lines: Sequence[str]
    title: str = ""
    warning: bool = False


@dataclass(frozen=True)
class Facts:
    kind: ClassVar[str] = "facts"
    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Use:
    """A line on how to use a winner."""

    name: str
    text: str
    code: bool = False


@dataclass(frozen=True)
class Card:
    """One task's verdict. `target` is the anchor of the section that has its details."""

    task: str
    winner: str
    lines: Sequence[str]
    target: str
    figure: str = ""
    interval: str = ""
    about: str = ""
    uses: Sequence[Use] = ()
    doubtful: bool = False


@dataclass(frozen=True)
class Cards:
    kind: ClassVar[str] = "cards"
    cards: Sequence[Card]


Block = Table | Figure | Text | Facts | Cards


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block | None] = field(default_factory=tuple)
    """A block that has nothing to show is None, and a section without any is left out."""
    lead: str = ""


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def number(value: float, form: str = ".3f", tone: Tone = "", shade: float = 0.0) -> Cell:
    """A signed form never shows -0."""
    text = format(value, form.replace("+", "+z"))
    return Cell(text, value, tone, shade=shade) if math.isfinite(value) else Cell()
