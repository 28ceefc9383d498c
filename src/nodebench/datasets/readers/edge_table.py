"""Edges from a table: their weights and times, and what the file declares about itself."""

import re

import numpy as np

from nodebench.datasets import cells
from nodebench.datasets.cells import BLANK
from nodebench.datasets.options import NONE, ReadOptions
from nodebench.datasets.readers import ends, headers, names, values
from nodebench.datasets.records import HEAD, EdgeRows, Table, quoted
from nodebench.errors import NodebenchError

# A column under no telling name holds weights if this share of it is numbers. The other cells are then errors.
NUMERIC_SHARE = 0.3

DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}
KONECT = re.compile(r"%\s*(sym|asym|bip)(\s|$)", re.I)
DECLARED = re.compile(r"[#%]\s*(directed|undirected|bipartite)\b(?!\s*[:=]\s*(false|no|0))", re.I)
ARROW = re.compile(r"--?>|=>|→")
FRAGMENT = re.compile(r"^[(\[][^)\]]*$|[^:]:$")
ROUNDED = r"^\d[.,]\d+[eE]\+[1-9]\d$"
OVERALL_SCORES = tuple(
    f"{word} {score}" for word in ("combined", "total", "overall") for score in ("score", "weight")
)


def read_edges(table: Table, options: ReadOptions, *, whole: bool = True) -> EdgeRows:
    """`whole` is False for a few pairs of a known graph, which cannot tell of its header or its sides."""
    if not table.size:
        return EdgeRows(table.file, cells.of_texts([]).combine_chunks(), *np.zeros((2, 0), dtype=np.int32))
    if not (table.spaced and options.weight_column):
        advice = " --weight-column says which column counts; an adjacency list needs the ending .adjlist."
        table.require_even_rows(advice if table.spaced else "")
    source, target = ends.find_ends(table, options)
    if table.separator and not options.separator and all(map(FRAGMENT.search, table.head(source, 200))):
        raise table.error(
            0,
            f"{quoted(table.head(source, 1)[0])} looks like part of a tuple or of an adjacency list. Write one edge "
            "to a row, such as 1,2. If it is an id, pass --separator.",
        )
    ids, (sources, targets) = table.distinct(source, target)
    edges = EdgeRows(table.file, ids, sources, targets, table.rows, notes=list(table.notes))
    edges.titles = table.names[source], table.names[target]
    if whole:
        _settle_odd_ids(table, edges)
    if whole and table.separator and not table.has_header and options.header is None:
        _require_first_row_is_an_edge(table, edges)
    others = [index for index in table.data_columns() if index not in (source, target)]
    others, sides = _read_declarations(table, others, edges)
    sides = sides if options.bipartite is None else options.bipartite
    if whole and sides is None and (sides := ends.has_two_sides(table, source, target, edges)):
        edges.notes.append(
            "Read as a user-item graph. --no-bipartite makes sources and targets one kind of node."
        )
    edges.bipartite = bool(sides)
    if len(table.names) > 2 and (table.has_header or target != 1) and not names.find_ends(table.names):
        edges.notes.append(f"Took {table.title(source)} as sources and {table.title(target)} as targets.")
    # Nameless numbers before the ends count rows.
    others = [
        index for index in others if table.names[index] or index > target or _kind_of(table, index) == "time"
    ]
    read_weights_and_times(table, others, options, edges)
    return edges


def _settle_odd_ids(table: Table, edges: EdgeRows) -> None:
    """Among numbers, `NULL` is a missing end, and `1.23457E+15` is an id that has lost its digits."""
    if not cells.matching(edges.ids[:200], rf"^\d+$|{ROUNDED}").any():
        return
    is_rounded, is_gap, is_number = (
        cells.matching(edges.ids, form) for form in (ROUNDED, values.GAPS, r"^\d+$")
    )
    if is_rounded.any():
        position = int((is_rounded[edges.sources] | is_rounded[edges.targets]).argmax())
        raise table.error(position, "an id is a long number that was rounded. Export ids as text.")
    if is_gap.any() and (is_gap | is_number).all():
        edges.sources = np.where(is_gap[edges.sources], BLANK, edges.sources)
        edges.targets = np.where(is_gap[edges.targets], BLANK, edges.targets)


def _require_first_row_is_an_edge(table: Table, edges: EdgeRows) -> None:
    first = [edges.sources[0], edges.targets[0]]
    if table.size < 3 or BLANK in first:
        return
    one, other = (edges.ids[end].as_py() for end in first)
    below = [table.head(index, 200)[1:] for index in range(len(table.names))]
    has_digits = [headers.NO_WORD.search(text) for text in (one + other, "".join(below[0]))]
    are_words = not all(has_digits) and cells.shape(one) not in map(cells.shape, below[0])
    has_number = any(values.is_number(table.head(index, 1)[0]) for index in range(len(table.names)))
    numbers_columns = (one, other) == ("0", "1") and not table.spaced
    could_name = (are_words and not has_number) or numbers_columns
    if could_name and not any(np.isin(column[1:], first).any() for column in (edges.sources, edges.targets)):
        kind = "a header"
    elif one.isdecimal() and other == str(table.size - 1) and 10 < len(edges.ids) - 2 <= int(one):
        kind = "the counts of nodes and edges"
    else:
        return
    raise table.error(
        0, f"{quoted(one)} and {quoted(other)} could be {kind} or an edge. Pass --header or --no-header."
    )


def _read_declarations(table: Table, others: list[int], edges: EdgeRows) -> tuple[list[int], bool | None]:
    """Sets the direction from comments, a database's header, arrows or Gephi's Type.

    Returns the columns that are left, and whether the file says that it has two sides.
    """
    sides = None
    for comment in table.comments:
        if konect := KONECT.match(comment):
            edges.directed, sides = konect[1].lower() == "asym", konect[1].lower() == "bip"
        elif (declared := DECLARED.match(comment)) and declared[1].lower() == "bipartite":
            sides = True
        elif declared:
            edges.directed = DIRECTIONS[declared[1].lower()]
    has_arrows = 1 in others and all(map(ARROW.fullmatch, table.head(1, 200)))
    if has_arrows or names.find_database_ends(table.names):
        edges.directed = True
    for index in set(names.find(table.names, ["type"])) & set(others):
        kinds, [codes] = cells.distinct(table.columns[index])
        directions = [DIRECTIONS.get(kind.casefold()) for kind in kinds.to_pylist()]
        if directions and None not in directions:
            edges.directed = any(directions)
            edges.two_way = ~np.array([*directions, True])[codes]
            return [other for other in others if other != index], sides
    return others, sides


def read_weights_and_times(table: Table, others: list[int], options: ReadOptions, edges: EdgeRows) -> None:
    """From the columns that were chosen, else those of the usual names, else the next two by their content."""
    flags = {"--weight-column": options.weight_column, "--time-column": options.time_column}
    weight, time = (table.choose(one, flag) if one and one != NONE else None for flag, one in flags.items())
    free = [index for index in others if index not in (weight, time) and not table.is_empty(index)]
    nameless = [
        index for index in free[:2] if not table.names[index] or names.NUMBERED.fullmatch(table.names[index])
    ]
    if options.time_column is None:
        named = [index for index in free if index == names.find_time(table.names)]
        timely = [index for index in named if _kind_of(table, index) != "text"]
        guessed = [index for index in nameless if _kind_of(table, index) == "time"]
        time = next(iter(timely or guessed), None)
        if guessed and not timely:
            edges.notes.append(f"Took {table.title(guessed[0])} as times, not weights, since it holds dates.")
    if options.weight_column is None:
        weight = _find_weights(table, [index for index in free if index != time], nameless, edges)
    if weight is not None:
        edges.weights = values.read_numbers(table.columns[weight])
        edges.written_weights = table.columns[weight] if np.isnan(edges.weights).any() else None
    if time is not None:
        edges.times = _read_times(table, time, options.date_format)
    if unused := [index for index in free if index not in (weight, time)]:
        edges.notes.append(f"Not used: {table.titles(unused)}.")
    edges.written = table if options.edge_suite else None


def _find_weights(table: Table, free: list[int], nameless: list[int], edges: EdgeRows) -> int | None:
    if named := [index for index in names.find(table.names, names.WEIGHTS + OVERALL_SCORES) if index in free]:
        return named[0]
    likely = [index for index in names.find(table.names, names.LIKELY_WEIGHTS) + nameless if index in free]
    likely = likely or [index for index in names.find_measures(table.names) if index in free]
    likely = [index for index in likely if _kind_of(table, index) == "weight"]
    if not likely:
        return None
    if len(likely) > 1 and likely[0] not in nameless:
        raise NodebenchError(
            f"{table.file}: the weights could be in {table.titles(likely)}. Choose with --weight-column, which "
            "may be none."
        )
    if likely[0] in nameless and _count_up(values.read_numbers(table.columns[likely[0]])):
        raise NodebenchError(
            f"{table.file}: {table.title(likely[0])} never falls, so it could hold times or weights. Pass "
            f"--time-column {likely[0] + 1} or --weight-column {likely[0] + 1}."
        )
    edges.notes.append(f"Took {table.title(likely[0])} as weights. --weight-column none ignores it.")
    return likely[0]


def _count_up(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers)
    return bool((steps >= 0).all() and np.count_nonzero(steps) >= 10)


def _kind_of(table: Table, index: int) -> str:
    """`time`, `weight` or `text`."""
    if values.look_like_dates(table.columns[index]):
        return "time"
    # Cells such as 1,234 are meant as numbers. They must be refused, not ignored as text.
    head = table.columns[index][:HEAD]
    if (
        cells.matching(cells.texts(head), values.MEANT_AS_NUMBER).sum()
        < NUMERIC_SHARE * cells.filled(head).sum()
    ):
        return "text"
    return "time" if values.look_like_times(values.read_numbers(table.columns[index])) else "weight"


def _read_times(table: Table, index: int, date_format: str | None) -> np.ndarray:
    """Numbers as they are, and dates as seconds since 1970."""
    column = table.columns[index]
    if date_format or values.look_like_dates(column) or np.isnan(values.read_numbers(column[:100])).all():
        times = values.read_dates(table, index, date_format)
    else:
        times = values.read_numbers(column)
    if not np.isfinite(times).all():
        position = int(np.argmin(np.isfinite(times)))
        raise table.error(
            position,
            f"{quoted(table.texts(index)[position].as_py())} in {table.title(index)} is not a time. Write times as "
            "numbers or like 2024-01-31, or pass --date-format; --time-column none reads the file without times.",
        )
    return times + 0.0  # Turns -0.0, which would hash differently, into 0.0.
