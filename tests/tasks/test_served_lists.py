"""The verdict's figure is what a saved model's own `predict` earns on the same split."""

import numpy as np
import pandas as pd
import pytest
from serving import saved
from tasks.test_links import citations, timed
from tasks.test_together import listening

from nodebench import tasks
from nodebench.datasets import load
from nodebench.graph import Dataset
from nodebench.methods.registry import create
from nodebench.study.judge.results import Contest, Outcome, Status
from nodebench.study.judge.verdict import decide
from nodebench.study.plan.trial import Trial
from nodebench.tasks.links.kinds import hide
from nodebench.tasks.similarity.together import split
from nodebench.tasks.task import Design


def judged(dataset, task, name):
    """The verdict's test figures, and the protocols that tested."""
    first = tasks.find(task).protocols(dataset, Design(splits=1))[0]
    method, results = create(name), []
    for protocol in [first, *first.retests()]:
        table = protocol.evaluate(dataset, method.fit(protocol.training_graph(dataset), 0)).assign(step=1)
        outcome = Outcome(Status.FINISHED, "", table, (0.0,), (0.0,))
        results.append(Trial.of(name, method, protocol, dataset, 0).result(dataset.graph, outcome))
    verdict = decide(Contest(task, first.name, first.metrics[0], {name: results}), dataset)
    return {metric: each.value for metric, each in verdict.winner.test.items()}, first.retests()


def predicted(folder, graph, task, name, nodes, top):
    model = saved.model(folder, Dataset(graph), task, name)
    asked = pd.DataFrame({"node": graph.ids[np.unique(nodes)]})
    if graph.is_item is not None:
        asked["side"] = "target" if graph.is_item[nodes[0]] else "source"
    return model.predict(asked, params={"top": top}).groupby("node")["neighbor"].agg(list)


def list_metrics(listed, wanted):
    gain = sum(1 / np.log2(rank + 1) for rank, node in enumerate(listed, 1) if node in wanted)
    ideal = sum(1 / np.log2(rank + 1) for rank in range(1, min(20, len(wanted)) + 1))
    return gain / ideal, len(set(listed) & wanted) / len(wanted)


def messages():
    rng = np.random.default_rng(0)
    senders = rng.integers(200, size=3000)
    pairs = np.column_stack([senders, (senders + rng.integers(-25, 26, size=3000)) % 200])
    pairs[1::3] = pairs[::3, ::-1]  # replies
    return timed(np.column_stack([pairs, np.arange(3000)]).tolist(), directed=True)


def ratings():
    return load(listening(5).assign(timestamp=np.arange(2400)), bipartite=True).dataset


@pytest.mark.parametrize(
    ("make", "name"),
    [(lambda: load("demo").dataset, "cn"), (citations, "katz"), (messages, "lp"), (ratings, "lp")],
)
def test_links(tmp_path, make, name):
    dataset = make()
    figures, protocols = judged(dataset, "links", name)
    by_fold = []
    for protocol in protocols:
        training, hidden = hide(dataset, protocol.cut)
        hidden = hidden[(training.degrees[hidden] > 0).all(axis=1)]
        if not training.directed and training.is_item is None:
            hidden = np.concatenate([hidden, hidden[:, ::-1]])
        lists = predicted(tmp_path / str(protocol.repeat), training, "links", name, hidden[:, 0], 20)
        wanted = pd.Series(training.ids[hidden[:, 1]]).groupby(training.ids[hidden[:, 0]]).agg(set)
        by_fold.append(np.mean([list_metrics(lists[node], nodes) for node, nodes in wanted.items()], axis=0))
    assert figures["ndcg_at_20"] > 0.03
    assert (figures["ndcg_at_20"], figures["recall_at_20"]) == pytest.approx(np.mean(by_fold, axis=0))


def test_similar_nodes(tmp_path):
    dataset, name = load("demo").dataset, "cn"
    graph, figures = dataset.graph, judged(dataset, "similarity", name)[0]
    rows = (
        tasks.find("similarity")
        .protocol()
        .evaluate(dataset, create(name).fit(graph, 0))
        .query("part == 'test'")
    )
    lists = predicted(tmp_path, graph, "similarity", name, rows["node"].to_numpy(), 30)
    label = dict(zip(graph.ids, dataset.labels.members.indices, strict=True))

    def precision(node):
        right = [label[other] == label[node] for other in lists[node]]
        return np.mean([sum(right[:cutoff]) / cutoff for cutoff in (5, 10, 15, 20, 25, 30)])

    nodes = pd.Series(graph.ids[rows["node"]])
    assert figures["precision"] == pytest.approx(nodes.map(precision).groupby(nodes.map(label)).mean().mean())


def test_similar_items(tmp_path):
    dataset = ratings()
    figures, protocols = judged(dataset, "similarity", "cn")
    by_fold, ids = [], dataset.graph.ids
    for protocol in protocols:
        drawn = split(protocol, dataset.graph)
        items, rows, targets = drawn.wanted.queries, drawn.wanted.rows, drawn.wanted.targets
        lists = predicted(tmp_path / str(protocol.repeat), drawn.training, "similarity", "cn", items, 20)
        each = [
            list_metrics(lists[ids[item]], set(ids[targets[rows == row]])) for row, item in enumerate(items)
        ]
        by_fold.append(np.mean(each, axis=0))
    assert (figures["ndcg_at_20"], figures["recall_at_20"]) == pytest.approx(np.mean(by_fold, axis=0))
