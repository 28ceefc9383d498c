"""What the report and the verdict say of links, beyond the ranking."""

from collections.abc import Iterator, Sequence

from nodebench.blocks import Block, Row, Table, number
from nodebench.graph import Graph
from nodebench.tasks import breakdown, hits, lists
from nodebench.tasks.task import Scored

NOTABLE_SHARE = 0.005


def _list_metric(ranked: Sequence[Scored]) -> str:
    """AUC has no value for a single source."""
    return ranked[0].metric if ranked[0].metric in hits.METRICS else hits.METRICS[0]


def findings(graph: Graph, ranked: Sequence[Scored]) -> Iterator[str]:
    rows = ranked[0].rows
    if "unknown_share" in rows and (share := rows["unknown_share"].mean()) >= NOTABLE_SHARE:
        yield f"{share:.0%} of the hidden edges are left out, since an end of theirs has no edge to learn from."
    yield from breakdown.cold_findings(graph, ranked, _list_metric(ranked))


def blocks(graph: Graph, ranked: Sequence[Scored]) -> Iterator[Block]:
    if described := [entry for entry in ranked if "sources" in entry.details]:
        top = lists.contenders(described, breakdown.METHODS)
        tables = [entry.details["sources"] for entry in top]
        yield breakdown.by_degree(top, tables, _list_metric(ranked), "sources")
        yield _offered(described)
        yield from breakdown.cold_tables(graph, described, _list_metric(ranked))

    def caption(node: int) -> str:
        return f"It has degree {graph.degrees[node]:,}. Bold marks an edge that was hidden from the method."

    def is_edge(node: int, other: int) -> bool:
        return bool(graph.adjacency[node, other])

    yield from lists.example_tables(graph, ranked, "Likeliest new links of", caption, is_edge)


def _offered(ranked: Sequence[Scored]) -> Table:
    figures = [(entry.label, entry.details["offered"].iloc[0]) for entry in ranked]
    rows: list[Row] = [
        [label, number(row["coverage"], ".1%"), number(row["degree"], ",.0f"), number(row["filled"], ".0%")]
        for label, row in figures
    ]
    caption = (
        f"Over the top {hits.LENGTH} of {len(ranked[0].details['sources']):,} test sources. Coverage is the share "
        "of all possible targets that is in some list. Popularity is the median degree of what is listed; for "
        f"the hidden targets it is {figures[0][1]['hidden_degree']:,.0f}. A method that scores few nodes leaves "
        "places empty."
    )
    return Table("What is recommended", ["Method", "Coverage", "Popularity", "Places filled"], rows, caption)
