"""The links task."""

from collections.abc import Iterator, Sequence

from nodebench.blocks import Block
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.tables import Columns
from nodebench.tasks import lists
from nodebench.tasks.links.protocol import KINDS, Links
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.task import Design, Query, Scored, Served, Task


class LinksTask(Task):
    name = "links"
    protocol = Links
    asks = ("new_links",)
    question = "new_links"
    splits_cap = "link_splits"

    title = "Link prediction"
    explanation = "Do hidden edges score above pairs that are not linked?"
    cases = "hidden edges"
    metric_titles = {"auc": "AUC", "mrr": "MRR"}

    def protocols(self, dataset: Dataset, design: Design) -> list[Protocol]:
        if unknown := [kind for kind in design.kinds if kind not in KINDS]:
            raise NodebenchError(f"A link split is one of {', '.join(KINDS)}, not {unknown[0]!r}.")
        repeats = {"temporal": 1, "given": min(design.splits, len(dataset.splits) or 1)}
        part = "test" if design.paper else "validation"
        return [
            Links.model_validate({"kind": kind, "repeat": repeat, "part": part, "max_pairs": design.sample})
            for kind in design.kinds or [_suitable_kind(dataset)]
            for repeat in range(repeats.get(kind, design.splits))
        ]

    def answer(self, served: Served, query: Query) -> Columns:
        return lists.answer(served, query, new_links=True)

    def protocol_title(self, protocol_name: str) -> str:
        return f"{protocol_name} split"

    def blocks(self, dataset: Dataset, ranked: Sequence[Scored]) -> Iterator[Block]:
        graph = dataset.graph

        def caption(node: int) -> str:
            return (
                f"It has degree {graph.degrees[node]:,}. Bold marks an edge that was hidden from the method."
            )

        def is_edge(node: int, other: int) -> bool:
            return bool(graph.adjacency[node, other])

        return lists.example_tables(graph, ranked, "Likeliest new links of", caption, is_edge)


def _suitable_kind(dataset: Dataset) -> str:
    if dataset.splits:
        return "given"
    return "random" if Links(kind="temporal").obstacle(dataset) else "temporal"


TASK = LinksTask()
