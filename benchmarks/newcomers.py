"""A served model's answers for new nodes, against a refit on the graph with those nodes in it.

Some nodes lose all their edges and labels before the model is published. Each is then sent with its neighbours and
any features. For links it is sent with four fifths of its neighbours, and the rest are to be found.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness import print_table, scratch_home
from nodebench import datasets, tasks
from nodebench.graph import Dataset, Features, Graph, Labels, compact
from nodebench.methods import registry
from nodebench.methods.contract import dense
from nodebench.serving import packaging, winner
from nodebench.serving.answers import Answerer
from nodebench.study.plan.trial import Trial
from nodebench.tasks.task import Design

CASES = (
    *(f"citeseer:similarity:{name}" for name in ("blend", "netmf")),
    "lastfm:links:ease",
    *(f"usair:links:{name}" for name in ("stack", "ra", "netmf")),
    *(f"citeseer:classify:{name}" for name in ("stack", "linear", "netmf")),
    "europe:classify:linear",
)
FIGURES = {
    "similarity": "share of the top 10 with its label",
    "links": "recall at 10",
    "classify": "accuracy",
}
SHARE, TOP = 0.1, 10


def published(dataset: Dataset, task_name: str, name: str) -> Answerer:
    task = tasks.find(task_name)
    trial = Trial.of(name, registry.find(name, task.asks)(), task.protocols(dataset, Design())[0], dataset, 0)
    with tempfile.TemporaryDirectory() as folder:
        packaging.save(trial, dataset, Path(folder), list_seconds=0)
        return Answerer(winner.load(Path(folder, packaging.DATA)))


def only(dataset: Dataset, nodes: np.ndarray) -> Dataset:
    graph, labels = dataset.graph, dataset.labels
    sides = None if graph.is_item is None else graph.is_item[nodes]
    features = graph.features and Features(graph.features.values[nodes])
    part = Graph(compact(graph.adjacency[nodes][:, nodes]), graph.ids[nodes], False, sides, features=features)
    return Dataset(part, labels and Labels(compact(labels.members[nodes]), labels.names))


class Case:
    """`later` is the graph that a refit sees, and `before` the same without the new nodes."""

    def __init__(self, name: str, task: str) -> None:
        dataset = datasets.load(name).dataset
        graph, rng = dataset.graph, np.random.default_rng(0)
        self.task, self.labels = task, dataset.labels
        eligible = graph.degrees >= (5 if task == "links" else 1)
        eligible &= True if graph.is_item is None else ~graph.is_item
        is_new = eligible & (rng.random(graph.node_count) < SHARE)
        self.new = np.flatnonzero(is_new)

        # Edges among the new nodes are left out, since a request cannot name them.
        sources, targets = sparse.triu(graph.simple).tocoo().coords
        usable = ~(is_new[sources] & is_new[targets])
        hidden = (is_new[sources] | is_new[targets]) & (rng.random(len(sources)) < 0.2) & (task == "links")

        def edges(chosen: np.ndarray) -> sparse.csr_array:
            half = sparse.csr_array(
                (np.ones(chosen.sum()), (sources[chosen], targets[chosen])), graph.simple.shape
            )
            return compact(half + half.T)

        self.hidden = edges(usable & hidden)
        self.graph = Graph(edges(usable & ~hidden), graph.ids, False, graph.is_item, features=graph.features)
        self.later = Dataset(self.graph)
        if self.labels:
            members = compact(sparse.diags_array(~is_new * 1.0) @ self.labels.members)
            members.eliminate_zeros()
            self.later = replace(self.later, labels=Labels(members, self.labels.names))
        self.before = only(self.later, np.flatnonzero(~is_new))

    def described(self) -> list[dict[str, object]]:
        graph, rows = self.graph, []
        for node in self.new:
            row = {"node": graph.ids[node], "neighbors": graph.ids[graph.simple[[node]].indices]}
            rows.append(
                row | ({"features": dense(graph.features.values[[node]])[0]} if graph.features else {})
            )
        return rows

    def lists(self, answers: pd.DataFrame) -> list[set[str]]:
        found = answers.dropna().groupby("node")["label" if self.task == "classify" else "neighbor"].agg(set)
        return [found.get(name, set()) for name in self.graph.ids[self.new]]

    def figure(self, lists: list[set[str]]) -> float:
        values = []
        for node, found in zip(self.new, lists, strict=True):
            if self.task == "links":
                if wanted := set(self.graph.ids[self.hidden[[node]].indices]):
                    values.append(len(found & wanted) / len(wanted))
                continue
            assert self.labels
            own = self.labels.members[[node]]
            if self.task == "classify":
                values.append(bool(found & {self.labels.names[label] for label in own.indices}))
            else:
                values.append((self.labels.members[self.graph.locate(found)] @ own.T).count_nonzero() / TOP)
        return float(np.mean(values))

    def refitted(self, method: str) -> list[set[str]]:
        ids = self.graph.ids
        params: dict[str, object] = {} if self.task == "classify" else {"top": TOP}
        if params and self.graph.is_item is None:
            params["exclude"] = ids[self.new]
        return self.lists(published(self.later, self.task, method)({"node": ids[self.new]}, params))


def measure(case_name: str) -> list[object]:
    name, task, method = case_name.split(":")
    case = Case(name, task)
    served, refitted = (
        case.lists(published(case.before, task, method)(case.described())),
        case.refitted(method),
    )
    same = np.mean(
        [len(ours & theirs) / len(theirs) for ours, theirs in zip(served, refitted, strict=True) if theirs]
    )
    return [
        name,
        len(case.new),
        FIGURES[task],
        method,
        case.figure(served),
        case.figure(refitted),
        float(same),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="DATASET:TASK:METHOD")
    header = ["graph", "new nodes", "figure", "method", "served", "refit", "answers in common"]
    with scratch_home():
        print_table(header, map(measure, parser.parse_args().cases))


if __name__ == "__main__":
    main()
