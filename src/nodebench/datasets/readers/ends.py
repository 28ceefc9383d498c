"""Which two columns hold an edge's ends, and whether they hold one kind of node or two."""

import re
from itertools import combinations

import numpy as np

from nodebench.datasets import cells
from nodebench.datasets.options import NONE, ReadOptions
from nodebench.datasets.readers import names, values
from nodebench.datasets.records import HEAD, EdgeRows, Table, quoted
from nodebench.errors import NodebenchError

# Two columns hold the same kind of ids if this share of their values is in both.
SHARED_IDS = 0.2

CONNECTOR = re.compile(r"<?[-=]+>|<?--?|[→↔]")
ROW_NUMBERS = ("id", "index", "row", "no")


def find_ends(table: Table, options: ReadOptions) -> tuple[int, int]:
    """The columns of sources and targets: as chosen, else by their usual names, else by their content."""
    flags = {"--source-column": options.source_column, "--target-column": options.target_column}
    source, target = (table.choose(option, flag) if option else None for flag, option in flags.items())
    named = [pair for pair in names.find_ends(table.names) if {source, target} <= {None, *pair}]
    is_chosen = source is not None or target is not None
    if named and not is_chosen and (len(named) > 1 or _has_rival(table, named[0])):
        raise _unclear(table)
    free = list(named[0]) if named else _candidates(table, options)
    if not is_chosen and len(free) > 2:
        free = _by_names_and_content(table, free) if table.has_header else _by_content(table, free[:3])
    remaining = (index for index in free if index not in (source, target))
    source = next(remaining, None) if source is None else source
    target = next(remaining, None) if target is None else target
    if source is None or target is None or source == target:
        raise table.error(
            0,
            "an endpoint is missing, since there are not two columns of node ids. See --separator, "
            "--source-column and --target-column.",
        )
    return source, target


def _unclear(table: Table) -> NodebenchError:
    columns = [f"{table.title(index)} ({quoted(table.head(index, 1)[0])})" for index in table.data_columns()]
    return NodebenchError(
        f"{table.file}: nothing tells which columns are the ends of an edge. It has {', '.join(columns[:20])}. "
        "Choose them with --source-column and --target-column."
    )


def _has_rival(table: Table, pair: tuple[int, int]) -> bool:
    """`From Bank` and `To Bank` may only describe the ends, where two columns are both called `Account`."""
    stem = names.kind(table.names[pair[0]]) & names.kind(table.names[pair[1]])
    things = [
        name
        for index, name in enumerate(table.names)
        if index not in pair and names.kind(name) & names.THINGS
    ]
    return bool(stem - names.THINGS) and len(things) > 1


def _candidates(table: Table, options: ReadOptions) -> list[int]:
    """The columns that are not weights, times, arrows or row numbers."""
    taken = {names.find_time(table.names), *names.find(table.names, names.WEIGHTS)}
    taken |= {table.find(one) for one in (options.weight_column, options.time_column) if one and one != NONE}
    free = [index for index in table.data_columns() if index not in taken]
    if len(free) > 2 and free[0] in names.find(table.names, ROW_NUMBERS) and _all_differ(table.head(free[0])):
        free = free[1:]
    if len(free) > 2:
        free = [index for index in free if not all(map(CONNECTOR.fullmatch, table.head(index, 100)))]
    while len(free) > 2 and values.look_like_dates(table.columns[free[0]]):
        free = free[1:]
    return free


def _all_differ(column: list[str]) -> bool:
    return len(set(column)) == len(column)


def _shared(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _sampled(table: Table, index: int) -> set[str]:
    return set(cells.texts(cells.as_ids(table.columns[index][:HEAD])).to_pylist()) - {""}


def _is_text(ids: set[str]) -> bool:
    return bool(ids) and not any(map(values.is_number, ids))


def _by_content(table: Table, columns: list[int]) -> list[int]:
    """Without a header, the first two of three columns, unless the third shares far more ids with one of them."""
    first, second, third = (_sampled(table, index) for index in columns)
    after_first = _shared(second, third) > _shared(first, third)
    ends, partner = (columns[1:], second) if after_first else (columns[::2], first)
    if not second or _shared(partner, third) < max(SHARED_IDS, 2 * _shared(first, second)):
        return columns
    # Small whole numbers are ids as well as weights, so they alone decide nothing.
    are_times = values.look_like_times(values.read_numbers(table.columns[columns[0]][:HEAD]))
    after_times = after_first and are_times and 2 * len(third) > len(second)
    after_row_numbers = after_first and _all_differ(table.head(columns[0]))
    if not first & second and (_is_text(third) or after_times):
        return ends
    if len(third) > 10 and (after_row_numbers or _is_text(third)):
        raise _unclear(table)
    return columns


def _by_names_and_content(table: Table, columns: list[int]) -> list[int]:
    """Under a header of unusual names, the one pair of columns that can be the ends."""
    if all(names.NUMBERED.fullmatch(table.names[index]) for index in columns):
        return _by_content(table, columns[:3])
    weights = names.find(table.names, names.LIKELY_WEIGHTS)
    ids = {index: _sampled(table, index) for index in columns[:50] if index not in weights}
    fractions = re.compile(r"-?\d*[.,]\d+")
    ids = {index: found for index, found in ids.items() if found and not any(map(fractions.fullmatch, found))}
    called_ids = [index for index in ids if names.words(table.names[index])[-1:] == ["id"]]
    if len(ids) == 2 or len(called_ids) == 2:
        return called_ids if len(called_ids) == 2 else list(ids)
    texts = [index for index in ids if _is_text(ids[index])]
    sharing = [
        [one, other] for one, other in combinations(ids, 2) if _shared(ids[one], ids[other]) >= SHARED_IDS
    ]
    first_two = list(ids)[:2]
    if texts == first_two or sharing == [first_two]:
        return first_two
    if len(sharing) == 1 and set(sharing[0]) <= set(texts) and len(ids[sharing[0][0]]) > 2:
        return sharing[0]
    raise _unclear(table)


def has_two_sides(table: Table, source: int, target: int, edges: EdgeRows) -> bool:
    """Whether the header names users and items, or the two columns share no id."""
    titles = table.names[source], table.names[target]
    spaces = [re.findall(r"_ID\((.+)\)", title, re.I) for title in titles]
    if all(spaces):  # Neo4j names each end's id space.
        return spaces[0] != spaces[1]
    ours, theirs = (names.kind(one) - names.kind(other) for one, other in (titles, titles[::-1]))
    if (ours & names.USERS and theirs & names.ITEMS) or (ours & names.ITEMS and theirs & names.USERS):
        return True
    is_source, is_target = np.zeros((2, len(edges.ids) + 1), dtype=bool)
    is_source[edges.sources], is_target[edges.targets] = True, True
    if not (is_source & is_target)[:-1].any():
        return bool(min(is_source.sum(), is_target.sum()) > 1)
    things = [
        bool(kind & names.THINGS) or "id" in names.words(title)
        for kind, title in zip((ours, theirs), titles, strict=True)
    ]
    are_roles = (source, target) in names.find_ends(table.names)
    if ours and theirs and all(things) and not are_roles and cells.matching(edges.ids, r"^\d+$").all():
        raise NodebenchError(
            f"{table.file}: {table.titles([source, target])} hold some of the same numbers. If they number two "
            "kinds of node, as users and items, pass --bipartite; if one kind, pass --no-bipartite."
        )
    return False
