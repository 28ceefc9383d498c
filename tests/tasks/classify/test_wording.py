from dataclasses import replace

import pandas as pd
import pytest
from methods.supervised.planted import planted

from nodebench.graph import Features
from nodebench.kernels import threads
from nodebench.tasks.classify import predicting
from nodebench.tasks.classify.task import TASK
from nodebench.tasks.task import Design, Scored

ENTRIES = {
    "both": ("linear", {}),
    "own": ("linear", {"hops": 0}),
    "edges": ("labelprop", {}),
    "none": ("majority", {}),
}


def ranking(dataset):
    (whole,), ranked = TASK.protocols(dataset, Design(splits=1)), []
    for label, (name, params) in ENTRIES.items():
        method = predicting.choose(name, params)
        protocol = whole.for_method(type(method))[0].retests()[0]
        graph, metric = method.readable(protocol.training_graph(dataset)), protocol.primary_metric(dataset)
        with threads.limit(1):
            fitted = method.fit(graph, 0)
        rows, details = protocol.evaluate(dataset, fitted), protocol.details(dataset, graph, fitted)
        value = rows[metric].mean()
        ranked.append(
            Scored(label, name, method.family, params, protocol, metric, value, value, rows, details)
        )
    return sorted(ranked, key=lambda entry: -entry.value)


@pytest.mark.parametrize(("alike", "lead"), [(0.8, "The graph helps"), (0, "The graph adds nothing clear")])
def test_the_verdict_says_whether_the_graph_helps(alike, lead):
    dataset = planted(600, alike=alike)
    ranked = ranking(dataset)
    value = {entry.label: f"{entry.value:.3f} ({entry.label})" for entry in ranked}
    assert TASK.findings(dataset, ranked) == [
        f"{lead}: the features alone give {value['own']}, the graph alone {value['edges']}, "
        f"and both together {value['both']}."
    ]


def test_without_features_it_does_not():
    dataset = planted(signal=None)
    assert TASK.findings(dataset, ranking(dataset)) == []


def test_the_report_shows_the_confusions_and_the_column_that_matters():
    dataset = planted(600, alike=0, signal=2, classes=2)
    table = pd.DataFrame(dataset.graph.features.values[:, 1:4].astype(float), columns=["age", "shoe", "hat"])
    dataset = replace(dataset, graph=replace(dataset.graph, features=Features(table)))
    ranked = ranking(dataset)
    confusion, by_label, inputs = TASK.blocks(dataset, ranked)
    counts = [[cell.number for cell in row[1:]] for row in confusion.rows]
    assert [sum(row) for row in counts] == [60, 60]
    assert (counts[0][0] + counts[1][1]) / 120 == pytest.approx(ranked[0].value)
    assert by_label.rows[0][3].number == pytest.approx(counts[0][0] / 60)
    assert inputs.rows[0][0] == "age"
    assert inputs.rows[0][1].number < -0.15 < -0.05 < inputs.rows[1][1].number
