"""The classify task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nodebench.blocks import Block
from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted
from nodebench.methods.newcomer import Newcomer
from nodebench.tables import Columns
from nodebench.tasks.classify import answers, findings, tables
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
        rows, found = answers.ranked(served, query.nodes, query.top)
        return answers.with_ids(served.dataset.graph, query.nodes[rows], found)

    def answer_newcomer(self, served: Served, node: Newcomer, query: Query) -> Columns:
        rule = answers.rule_of(served)
        return answers.listed(served, rule, answers.newcomer_chances(served, rule, node), query.top)[1]

    def exports(self, served: Served, top: int | None) -> dict[str, Columns]:
        """Every node's predicted labels. `was_labelled` marks the nodes whose label was known."""
        dataset, labels = served.dataset, labels_of(served.dataset)
        nodes = answers.labellable(dataset)
        rows, found = answers.ranked(served, nodes, top=None)
        known = np.diff(labels.members.indptr)[nodes[rows]] > 0
        return {"labels": answers.with_ids(dataset.graph, nodes[rows], found) | {"was_labelled": known}}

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


TASK = ClassifyTask()
