"""The classify task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nodebench.blocks import Block
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted
from nodebench.methods.supervised._supervised import in_blocks
from nodebench.tables import Columns, id_columns
from nodebench.tasks.classify import findings, tables
from nodebench.tasks.classify.giveaways import refuse_giveaways
from nodebench.tasks.classify.protocol import BY_LABELLING, GIVEN, Classify, labels_of, protocols_for
from nodebench.tasks.classify.rule import Rule, gives_chances
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.task import Arrays, Design, Query, Scored, Served, Task


class ClassifyTask(Task):
    name = "classify"
    protocol = Classify
    asks = ("chances", "vectors")
    question = "label"
    splits_cap = "classify_splits"

    title = "Node classification"
    explanation = (
        "How well are hidden labels predicted from the known ones? For a method that gives vectors, a logistic "
        "regression reads the labels from them."
    )
    cases = "nodes"
    metric_titles = {
        "micro_f1": "Micro-F1",
        "macro_f1": "Macro-F1",
        "auc": "AUC",
        "micro_f1_known_count": "Micro-F1, count known",
        "macro_f1_known_count": "Macro-F1, count known",
    }

    def protocols(self, dataset: Dataset, design: Design) -> list[Protocol]:
        refuse_giveaways(dataset)
        return protocols_for(dataset, design.train_shares, design.splits, design.sample, paper=design.paper)

    def read_protocol(self, fields: Mapping[str, Any]) -> Protocol:
        return BY_LABELLING[fields.get("labelling")](**fields)

    def serving_graph(self, dataset: Dataset) -> Graph:
        return replace(dataset.graph, training_labels=dataset.labels)

    def refit(self, dataset: Dataset, fitted: Fitted) -> Arrays:
        labels = dataset.labels
        if (
            labels is None
            or not len(labels.labelled)
            or (fitted.vectors is None and not gives_chances(fitted))
        ):
            return {}
        return Rule.learn(fitted, labels, labels.labelled).arrays()

    def answer(self, served: Served, query: Query) -> Columns:
        """The `top` likeliest labels. By default: the likeliest, and where nodes have several, all likely enough."""
        labels = served.dataset.labels
        if not served.learnt or labels is None:
            raise NodebenchError("This model cannot label nodes. Ask the dataset's classify model.")
        rule, pieces = Rule.restore(served.learnt, labels), []
        for block in in_blocks(len(query.nodes)):
            chances = rule.chances(served.fitted, query.nodes[block])
            order = np.argsort(-chances, axis=1, kind="stable")
            counts = np.full(len(block), query.top) if query.top else rule.chosen(chances).sum(axis=1)
            rows, ranks = np.nonzero(np.arange(order.shape[1]) < counts[:, None])
            pieces.append((block[rows], ranks, order[rows, ranks], chances[rows, order[rows, ranks]]))
        rows, ranks, found, scores = map(np.concatenate, zip(*pieces, strict=True))
        asked, names = (
            id_columns(served.dataset.graph, query.nodes[rows]),
            np.array(labels.names, dtype=object),
        )
        answers = {"rank": ranks + 1, "label": names[found], "score": scores.astype(np.float32)}
        return {"node": asked.pop("node")} | answers | asked

    def exports(self, served: Served, top: int) -> dict[str, Columns]:
        """The labels predicted for the nodes that have none; for every node if all have one."""
        return {"labels": self.answer(served, Query(nodes_to_label(served.dataset)))}

    def protocol_title(self, protocol_name: str) -> str:
        return (
            "given splits" if protocol_name == GIVEN else f"{self.training_share(protocol_name):g}% training"
        )

    def training_share(self, protocol_name: str) -> float | None:
        return None if protocol_name == GIVEN else float(protocol_name.removeprefix("train-"))

    def findings(self, dataset: Dataset, ranked: Sequence[Scored]) -> list[str]:
        return [*findings.rarity(dataset, ranked[0]), *findings.graph_helps(ranked)]

    def blocks(self, dataset: Dataset, ranked: Sequence[Scored]) -> Iterator[Block]:
        if not ranked or "labels" not in ranked[0].details:
            return
        winner, names = ranked[0], labels_of(dataset).names
        if "confusion" in winner.details:
            yield tables.confusion(winner, names)
        yield tables.by_label(winner, names)
        if dataset.graph.features is not None and isinstance(winner.protocol, Classify):
            whole = winner.protocol.model_copy(update={"only": None})
            yield tables.inputs(dataset, whole, winner.metric, self.metric_title(winner.metric))


def nodes_to_label(dataset: Dataset) -> np.ndarray:
    everyone = np.arange(dataset.graph.node_count, dtype=np.int32)
    unlabelled = np.setdiff1d(everyone, labels_of(dataset).labelled)
    return unlabelled if len(unlabelled) else everyone


TASK = ClassifyTask()
