import numpy as np
import pytest
from evaluation.cases import Table, labelled, random_graph
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.methods import Diverged, Embedding
from nodebench.tasks.classify.logistic import fit_classifier
from nodebench.tasks.classify.protocol import Classify, _splits


def reference():
    return make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(tol=1e-8, max_iter=2000)))


def problem(nodes=200, dim=8, *, several=False):
    rng = np.random.default_rng(0)
    truth = np.eye(4, dtype=bool)[rng.choice(4, nodes, p=(0.4, 0.3, 0.2, 0.1))]
    truth |= several & (rng.random(truth.shape) < 0.15)
    vectors = (truth @ rng.normal(size=(4, dim)) + 1.5 * rng.normal(size=(nodes, dim))) * rng.uniform(
        0.01, 90, dim
    )
    groups = {str(label): np.flatnonzero(members) for label, members in enumerate(truth.T)}
    return labelled(random_graph(nodes, 10), groups), Embedding(vectors + 5), truth


@pytest.mark.parametrize(("nodes", "dim"), [(200, 1), (200, 30), (40, 100)])
def test_the_classifier_is_scikit_learns(nodes, dim):
    _, fitted, truth = problem(nodes, dim, several=True)
    vectors = np.column_stack([fitted.vectors, np.full(nodes, 0.1)])
    expected = reference().fit(vectors[10:], truth[10:]).decision_function(vectors)
    assert fit_classifier(vectors[10:], truth[10:]).scores(vectors) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("share", [0.3, 0.8])
def test_figures_match_scikit_learn(several, share):
    dataset, fitted, truth = problem(several=several)
    protocol, figures = Classify(train_share=share, repeats=2, paper=True), []
    for train, test in _splits(protocol, dataset.labels)[2]:
        scores = reference().fit(fitted.vectors[train], truth[train]).decision_function(fitted.vectors[test])
        guesses = [
            row >= np.sort(row)[-count] for row, count in zip(scores, truth[test].sum(axis=1), strict=True)
        ]
        figures.append([f1_score(truth[test], guesses, average=kind) for kind in ("micro", "macro")])
    expected = dict(zip(Classify.metrics, np.mean(figures, axis=0), strict=True))
    assert protocol.summarise(protocol.evaluate(dataset, fitted)) == {"test": pytest.approx(expected)}


def test_splits_are_stratified_disjoint_and_kept_when_repeats_are_raised():
    dataset, _, truth = problem()
    few, many = (_splits(Classify(repeats=repeats), dataset.labels)[2] for repeats in (2, 5))
    assert np.array_equal(few[1][1], many[1][1])
    assert len({frozenset(test) for _, test in many}) == 5
    for train, test in many:
        assert sorted([*train, *test]) == list(range(200))
        assert truth[test].sum(axis=0) == pytest.approx(0.2 * truth.sum(axis=0), abs=1.5)


def test_validation_never_sees_a_test_node():
    dataset, fitted, _ = problem()
    protocol, spoilt = Classify(repeats=1), fitted.vectors.copy()
    spoilt[_splits(protocol, dataset.labels)[2][0][1]] = 1e6
    before, after = (
        protocol.summarise(protocol.evaluate(dataset, fit)) for fit in (fitted, Embedding(spoilt))
    )
    assert before["validation"] == after["validation"]
    assert before["test"]["micro_f1"] > after["test"]["micro_f1"]


def test_max_nodes_samples_the_labelled_nodes():
    dataset, fitted, _ = problem()
    table = Classify(repeats=1, max_nodes=50).evaluate(dataset, fitted)
    assert table.groupby("part")["cases"].sum().to_dict() == {"validation": 40, "test": 10}


def test_blank_vectors_and_labels_missing_from_training_give_the_commonest_label():
    dataset = labelled(random_graph(12, 10), {"rare": {0}, "common": range(1, 10), "unused": ()})
    protocol = Classify(repeats=10)
    figures = protocol.summarise(protocol.evaluate(dataset, Embedding(np.zeros((12, 20)))))
    assert figures["test"]["micro_f1"] == pytest.approx(0.9, abs=0.1)


@pytest.mark.parametrize(
    ("groups", "reason"),
    [
        (None, "no labels"),
        ({"a": range(12)}, "same labels"),
        ({str(node): {node} for node in range(12)}, "No two nodes"),
        ({"a": {0, 1}, "b": {2, 3}}, "too few"),
    ],
)
def test_obstacles(groups, reason):
    graph = random_graph(12, 10)
    assert reason in Classify().obstacle(labelled(graph, groups) if groups else Dataset(graph))


def test_missing_or_broken_vectors_are_no_result():
    dataset, _, _ = problem()
    with pytest.raises(NodebenchError, match="no vectors"):
        Classify().evaluate(dataset, Table(np.ones((200, 200))))
    with pytest.raises(Diverged):
        Classify().evaluate(dataset, Embedding(np.full((200, 2), np.inf)))
