"""Where the top methods do well: by the query's label, by its degree, and for queries without an edge."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from nodebench import tasks
from nodebench.blocks import Row, Table, number, shortened
from nodebench.graph import Graph
from nodebench.tasks.task import Scored

METHODS, MOST_LABELS, OPEN_ROWS = 6, 200, 12


def _title(entry: Scored, metric: str) -> str:
    return tasks.find(entry.protocol.task).metric_title(metric)


def by_degree(ranked: Sequence[Scored], tables: Sequence[pd.DataFrame], metric: str, cases: str) -> Table:
    """Each entry's table has a row per case, with `node`, `degree` and the metric."""
    groups = _rows(tables, [np.frexp(table["degree"].to_numpy())[1] for table in tables], metric)
    rows = [[_degrees(bits), *groups[bits]] for bits in sorted(groups)]
    caption = f"{_title(ranked[0], metric)} averaged over test {cases}, the best of each row in bold."
    return Table("By degree", ["Degree", cases.capitalize(), *(each.label for each in ranked)], rows, caption)


def by_label(ranked: Sequence[Scored]) -> Table:
    metric, tables = ranked[0].metric, [each.rows for each in ranked]
    groups = _rows(tables, [table["label"] for table in tables], metric)
    rows = [[shortened(label, 200), *cells] for label, cells in groups.items()]
    caption = f"{_title(ranked[0], metric)} averaged over test queries, the best of each row in bold."
    if len(rows) == MOST_LABELS:
        caption += f" Only the {MOST_LABELS} largest labels are shown."
    columns = ["Label", "Queries", *(each.label for each in ranked)]
    return Table("By label", columns, rows, caption, folded=len(rows) > OPEN_ROWS)


def _cold(graph: Graph, ranked: Sequence[Scored], metric: str) -> list[tuple[Scored, float]]:
    """Each entry's figure on the nodes that have features and no edge, the best first."""
    tested = [each for each in ranked if graph.features and len(each.details.get("cold", ()))]
    figures = [(each, float(each.details["cold"][metric].mean())) for each in tested]
    return sorted(figures, key=lambda pair: -pair[1])


def cold_findings(graph: Graph, ranked: Sequence[Scored], metric: str) -> list[str]:
    figures = _cold(graph, ranked, metric)
    own = next((value for entry, value in figures if entry is ranked[0]), None)
    if own is None:
        return []
    (best, value), count = figures[0], ranked[0].details["cold"]["node"].nunique()
    rival = f", and {best.label} {value:.3f}" if round(value, 3) > round(own, 3) else ""
    return [
        f"On {count:,} nodes with features and no edge, which are counted apart, "
        f"{ranked[0].label} has {_title(best, metric)} {own:.3f}{rival}."
    ]


def cold_tables(graph: Graph, ranked: Sequence[Scored], metric: str) -> Iterator[Table]:
    if figures := _cold(graph, ranked, metric):
        count = figures[0][0].details["cold"]["node"].nunique()
        caption = (
            f"{count:,} nodes that a method knows by their features alone. They are no part of the main figure, "
            "and did not choose the winner."
        )
        rows: list[Row] = [[entry.label, number(value)] for entry, value in figures]
        yield Table("Nodes without an edge", ["Method", _title(ranked[0], metric)], rows, caption)


def _rows(tables: Sequence[pd.DataFrame], keys: list, metric: str) -> dict:
    """Each group's size and each method's mean, the largest groups first."""
    groups = [table.groupby(key, observed=True) for table, key in zip(tables, keys, strict=True)]
    sizes = groups[0]["node"].nunique().nlargest(MOST_LABELS)
    means = pd.concat([group[metric].mean() for group in groups], axis=1).reindex(sizes.index)
    scale = means.max(axis=None) or 1.0

    def row(size: int, values: list[float]) -> Row:
        best = max(values) if max(values) > min(values) else None
        cells = (number(value, tone="best" if value == best else "", shade=value / scale) for value in values)
        return [number(size, ",d", "muted"), *cells]

    return dict(
        zip(sizes.index, map(row, sizes.tolist(), means.to_numpy().tolist(), strict=True), strict=True)
    )


def _degrees(bits: int) -> str:
    """In words, since a spreadsheet would read `2-3` as a date."""
    return str(bits) if bits < 2 else f"{2 ** (bits - 1):,} to {2**bits - 1:,}"
