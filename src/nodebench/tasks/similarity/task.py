"""The similarity task."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nodebench.blocks import Block, shortened
from nodebench.graph import Dataset, Graph, Labels
from nodebench.methods import Fitted
from nodebench.methods.newcomer import Newcomer
from nodebench.tables import Columns
from nodebench.tasks import breakdown, hits, lists, newcomers
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.similarity.protocol import Similarity
from nodebench.tasks.similarity.ties import hashed_ranks
from nodebench.tasks.similarity.together import Together
from nodebench.tasks.task import Arrays, Design, Query, Scored, Served, Task

OFTEN_TOGETHER = 0.1


class SimilarityTask(Task):
    name = "similarity"
    protocol = Similarity
    asks = ("similar",)
    question = "similar"

    title = "Similar nodes"
    explanation = (
        "Do a node's most similar nodes share its label? Averaged over the top 5 to 30, then over labels. "
        "In a user-item graph without labels: does an item's top 20 hold what hidden users had beside it?"
    )
    cases = "queries"
    metric_titles = {"map": "MAP", "f_score": "F-score", "pres": "PRES", **hits.TITLES}

    def protocols(self, dataset: Dataset, design: Design) -> list[Protocol]:
        labelled = dataset.labels is not None and len(dataset.labels.labelled)
        if dataset.graph.is_item is not None and not labelled and not design.paper:
            return Together.validations(dataset.graph, design.splits, design.sample)
        return [Similarity(paper=design.paper, max_queries=design.sample)]

    def read_protocol(self, fields: Mapping[str, Any]) -> Protocol:
        return Together(**fields) if "folds" in fields else Similarity(**fields)

    def refit(self, dataset: Dataset, fitted: Fitted) -> Arrays:
        """A served list breaks ties as the judged ones did."""
        return {"tie_rank": hashed_ranks(dataset.graph)}

    def answer(self, served: Served, query: Query) -> Columns:
        return lists.answer(served, query, new_links=False)

    def answer_newcomer(self, served: Served, node: Newcomer, query: Query) -> Columns:
        return newcomers.listed(served, node, query, "similar")

    def protocol_title(self, protocol_name: str) -> str:
        titles = {
            "held-out": "held-out queries",
            "paper": "the paper's protocol",
            "co-occurrence": "hidden users",
        }
        return titles[protocol_name]

    def findings(self, dataset: Dataset, ranked: Sequence[Scored]) -> list[str]:
        return breakdown.cold_findings(dataset.graph, ranked, ranked[0].metric)

    def blocks(self, dataset: Dataset, ranked: Sequence[Scored]) -> Iterator[Block]:
        if isinstance(ranked[0].protocol, Together):
            yield from _item_examples(dataset.graph, ranked)
            return
        top = lists.contenders(ranked, breakdown.METHODS)
        yield breakdown.by_degree(top, [entry.rows for entry in top], top[0].metric, "queries")
        yield breakdown.by_label(top)
        yield from breakdown.cold_tables(dataset.graph, ranked, top[0].metric)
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


def _item_examples(graph: Graph, ranked: Sequence[Scored]) -> Iterator[Block]:
    def caption(item: int) -> str:
        return (
            f"It has {graph.degrees[item]:,} users. Bold marks an item that a tenth or more of them have too."
        )

    def often_together(item: int, other: int) -> bool:
        shared = np.intersect1d(graph.simple[[item]].indices, graph.simple[[other]].indices)
        return bool(len(shared) >= OFTEN_TOGETHER * graph.degrees[item])

    return lists.example_tables(graph, ranked, "Most similar to", caption, often_together)


TASK = SimilarityTask()
