from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tasks.cases import Table, labelled, random_graph

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, NodeSplit
from nodebench.methods import Diverged, Embedding, registry
from nodebench.tasks.classify import metrics
from nodebench.tasks.classify.logistic import fit_classifier
from nodebench.tasks.classify.protocol import Classify, protocols_for
from nodebench.tasks.classify.task import TASK
from nodebench.tasks.jackknife import block_of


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
    for each in protocol.rounds(dataset):
        train, test = each.train, each.asked["test"]
        scores = reference().fit(fitted.vectors[train], truth[train]).decision_function(fitted.vectors[test])
        guesses = [
            row >= np.sort(row)[-count] for row, count in zip(scores, truth[test].sum(axis=1), strict=True)
        ]
        figures.append([f1_score(truth[test], guesses, average=kind) for kind in ("micro", "macro")])
    expected = dict(zip(Classify.metrics, np.mean(figures, axis=0), strict=True))
    assert protocol.summarise(protocol.evaluate(dataset, fitted)) == {"test": pytest.approx(expected)}


def test_published_splits_are_stratified_disjoint_and_kept_when_repeats_are_raised():
    dataset, _, truth = problem()
    few, many = (Classify(repeats=repeats, paper=True).rounds(dataset) for repeats in (2, 5))
    assert np.array_equal(few[1].asked["test"], many[1].asked["test"])
    assert len({frozenset(each.asked["test"]) for each in many}) == 5
    for each in many:
        assert sorted([*each.train, *each.asked["test"]]) == list(range(200))
        assert truth[each.asked["test"]].sum(axis=0) == pytest.approx(0.2 * truth.sum(axis=0), abs=1.5)


@pytest.mark.parametrize(("nodes", "folds"), [(200, 2), (3000, 1)])
def test_no_validation_learns_from_a_test_node_or_scores_one(nodes, folds):
    dataset, _, _ = problem(nodes)
    (protocol,) = protocols_for(dataset, [0.8], 7, None)
    rounds = protocol.rounds(dataset)
    tests = [each for each in rounds if "test" in each.asked]
    tested = {node for each in tests for node in each.asked["test"]}
    assert len(tested) == folds * nodes // 5
    assert all(sorted([*each.train, *each.asked["test"]]) == list(range(nodes)) for each in tests)
    validations = [each for each in rounds if each not in tests]
    assert len(validations) == 7
    for each in validations:
        assert sorted([*each.train, *each.asked["validation"], *tested]) == list(range(nodes))
    assert len({node for each in validations[:5] for node in each.asked["validation"]}) == nodes - len(tested)


def given(dataset, *, validation):
    cuts = [np.split(np.roll(np.arange(200), 50 * turn), [100, 100 + validation]) for turn in range(2)]
    return replace(dataset, node_splits=tuple(NodeSplit(*map(np.sort, parts)) for parts in cuts))


def supervised_protocols(protocol):
    first = protocol.for_method(registry.find("majority"))
    return list(dict.fromkeys([*first, *(retest for each in first for retest in each.retests())]))


@pytest.mark.parametrize(("validation", "fits"), [(None, 4), (0, 4), (40, 2)])
def test_supervised_methods_see_only_training_labels_and_meet_the_same_nodes_as_others(validation, fits):
    dataset, _, _ = problem()
    dataset = dataset if validation is None else given(dataset, validation=validation)
    (protocol,) = protocols_for(dataset, [0.8], 2, None)

    def outline(each):
        return each.number, tuple(each.train), *((part, *nodes) for part, nodes in each.asked.items())

    narrow = supervised_protocols(protocol)
    assert len(narrow) == fits
    assert {outline(*each.rounds(dataset)) for each in narrow} == set(map(outline, protocol.rounds(dataset)))
    for each in narrow:
        assert np.array_equal(
            each.training_graph(dataset).training_labels.labelled, each.rounds(dataset)[0].train
        )
        assert TASK.read_protocol(each.model_dump(mode="json")) == each
    if validation is not None:
        tests = [each for each in protocol.rounds(dataset) if "test" in each.asked]
        for each, split in zip(tests, dataset.node_splits, strict=True):
            assert (each.train.tolist(), sorted(each.asked["test"])) == (
                split.train.tolist(),
                split.test.tolist(),
            )


def test_a_sample_caps_the_nodes_asked_about_and_not_those_learnt_from():
    dataset, fitted, _ = problem()
    protocol = Classify(repeats=1, max_nodes=20)
    table = protocol.evaluate(dataset, fitted)
    assert table.groupby("part")["cases"].sum().to_dict() == {"validation": 20, "test": 20}
    assert len(protocol.rounds(dataset)[-1].train) == 160


def test_blank_vectors_and_labels_missing_from_training_give_the_commonest_label():
    dataset = labelled(random_graph(12, 10), {"rare": {0}, "common": range(1, 10), "unused": ()})
    for protocol in (Classify(repeats=10, paper=True), Classify(test_rounds=2, repeats=1)):
        figures = protocol.summarise(protocol.evaluate(dataset, Embedding(np.zeros((12, 20)))))
        assert figures["test"]["micro_f1"] >= 0.75


@pytest.mark.parametrize("levels", [3, 1000])
def test_auc_and_average_precision_are_scikit_learns_with_and_without_each_block(levels):
    rng = np.random.default_rng(0)
    positive = rng.random(300) < 0.2
    scores = np.floor(levels * (rng.random(300) + 0.3 * positive))
    ours = metrics.ranking(positive, scores, 4)
    kept = [block_of(300, 4) != block for block in range(-1, 4)]
    for name, oracle in (("auc", roc_auc_score), ("average_precision", average_precision_score)):
        assert ours[name] == pytest.approx([oracle(positive[keep], scores[keep]) for keep in kept])


@pytest.mark.parametrize(
    ("groups", "metric", "last"),
    [
        (
            {"fraud": range(10), "fine": range(10, 100), "unused": ()},
            "average_precision",
            "average_precision",
        ),
        ({"left": range(45), "right": range(45, 100)}, "micro_f1", "average_precision"),
        ({"a": range(5), "b": range(5, 50), "c": range(50, 100)}, "micro_f1", "accuracy"),
        ({"a": range(10), "b": range(5, 100)}, "micro_f1", "macro_f1_known_count"),
    ],
)
def test_the_labels_choose_the_metrics(groups, metric, last):
    dataset = labelled(random_graph(100, 10), groups)
    (protocol,) = protocols_for(dataset, [0.8], 1, None)
    assert (protocol.primary_metric(dataset), protocol.metrics[-1]) == (metric, last)
    perfect = Embedding(dataset.labels.members.toarray())
    assert protocol.summarise(protocol.evaluate(dataset, perfect))["test"][last] == pytest.approx(1)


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
