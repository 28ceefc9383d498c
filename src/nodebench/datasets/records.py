"""What readers hand over: edges and labels as they were written, before any check or cleaning."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

BLANK = -1

# How people and programs write that a value is missing. As ids and labels these are kept, with a note.
MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a", "#ref!", "#div/0!", "#value!", "#name?"}


@dataclass
class LabelRows:
    """Node `nodes[i]` has label `labels[i]`. Either may be empty.

    `is_item` gives each row's side, where the source knows it; `suggests_items` is a hint from the header.
    """

    file: str
    nodes: list[str]
    labels: list[str]
    rows: np.ndarray | None = None
    is_item: np.ndarray | None = None
    suggests_items: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class EdgeRows:
    """`sources`, `targets`, `nodes` and `items` are positions in `ids`, or BLANK.

    `nodes` and `items` are declared by the file and may have no edge. `rows` is None in a format without rows.
    A weight that is no number is NaN, with its text in `unread_weights`. `two_way` marks the edges that the
    file calls undirected, which go both ways if the graph is read as directed.
    """

    file: str
    ids: list[str]
    sources: np.ndarray
    targets: np.ndarray
    rows: np.ndarray | None = None
    weights: np.ndarray | None = None
    unread_weights: dict[int, str] = field(default_factory=dict)
    times: np.ndarray | None = None
    nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    items: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    directed: bool | None = None
    two_way: np.ndarray | bool = False
    bipartite: bool = False
    labels: LabelRows | None = None
    notes: list[str] = field(default_factory=list)


def joined(parts: list[EdgeRows]) -> EdgeRows:
    ids, codes = distinct(name for part in parts for name in part.ids)
    positions = np.split(codes, np.cumsum([len(part.ids) for part in parts]))
    ends = {
        name: np.concatenate(
            [position[getattr(part, name)] for part, position in zip(parts, positions, strict=False)]
        )
        for name in ("sources", "targets", "nodes", "items")
    }
    weights = None if parts[0].weights is None else np.concatenate([part.weights for part in parts])
    return replace(parts[0], ids=ids, rows=None, weights=weights, notes=[], **ends)


def composed(text: str) -> str:
    """One spelling for an accent typed as part of its letter and one typed after it."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def distinct(texts: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """The different texts, and each one's position among them or BLANK.

    Two spellings of an accent are one text. A text that is only ever spelled one way keeps that spelling.
    """
    positions: dict[str, int] = {"": BLANK}
    found: list[str] = []
    codes = []
    for text in texts:
        key = composed(text)
        position = positions.setdefault(key, len(found))
        if position == len(found):
            found.append(text)
        elif position != BLANK and found[position] != text:
            found[position] = key
        codes.append(position)
    return found, np.array(codes, dtype=np.int32)


def as_text(value: object) -> str:
    """A typed cell or attribute as it would be written: 7.0 is `7`, and a missing value is empty."""
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    return "" if value is None else str(value).strip()


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """A user's text in a message: short, on one line, and without control characters."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
