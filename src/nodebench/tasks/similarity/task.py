"""The similarity task."""

from collections.abc import Iterator, Sequence

from nodebench.blocks import Block, shortened
from nodebench.graph import Dataset, Labels
from nodebench.tables import Columns
from nodebench.tasks import breakdown, lists
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.similarity.protocol import Similarity
from nodebench.tasks.task import Design, Query, Scored, Served, Task


class SimilarityTask(Task):
    name = "similarity"
    protocol = Similarity
    asks = ("similar",)
    question = "similar"

    title = "Similar nodes"
    explanation = (
        "Do a node's most similar nodes share its label? Averaged over the top 5 to 30, then over labels."
    )
    cases = "queries"
    metric_titles = {"map": "MAP", "f_score": "F-score", "pres": "PRES"}

    def protocols(self, dataset: Dataset, design: Design) -> list[Protocol]:
        return [Similarity(paper=design.paper, max_queries=design.sample)]

    def answer(self, served: Served, query: Query) -> Columns:
        return lists.answer(served, query, new_links=False)

    def protocol_title(self, protocol_name: str) -> str:
        return {"held-out": "held-out queries", "paper": "the paper's protocol"}[protocol_name]

    def blocks(self, dataset: Dataset, ranked: Sequence[Scored]) -> Iterator[Block]:
        yield from breakdown.blocks(ranked)
        if dataset.labels:
            yield from _examples(dataset, dataset.labels, ranked)


def _examples(dataset: Dataset, labels: Labels, ranked: Sequence[Scored]) -> Iterator[Block]:
    def labels_of(node: int) -> set[int]:
        return set(labels.members[[node]].indices)

    def caption(node: int) -> str:
        names = shortened(", ".join(labels.names[label] for label in sorted(labels_of(node))), 200)
        degree = dataset.graph.degrees[node]
        return f"It has degree {degree:,} and is labelled {names}. Bold marks a node that shares a label."

    def share_a_label(node: int, other: int) -> bool:
        return bool(labels_of(node) & labels_of(other))

    return lists.example_tables(dataset.graph, ranked, "Most similar to", caption, share_a_label)


TASK = SimilarityTask()
