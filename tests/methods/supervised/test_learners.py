import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from methods.supervised.planted import accuracy, halves, planted
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge as ReferenceRidge

from nodebench.graph import Features, Labels, compact
from nodebench.kernels import threads
from nodebench.methods import checks, registry
from nodebench.methods.supervised import Examples, _opinions, _ridge
from nodebench.methods.supervised._inputs import adjacency_rows
from nodebench.methods.supervised._ridge import Inputs, Ridge, sparse_ridge_scores
from nodebench.methods.supervised.stack import Stack


@pytest.fixture(autouse=True)
def one_thread():
    with threads.limit(1):
        yield


def create(name, **params):
    kind = registry.find(name, ["chances"])
    return kind(**params, **({"epochs": 30, "dim": 16} if "epochs" in kind.model_fields else {}))


@pytest.mark.parametrize("graph_name", checks.AWKWARD_GRAPHS)
def test_stack_keeps_the_contract(graph_name):
    checks.check(Stack(), checks.AWKWARD_GRAPHS[graph_name]())


def test_the_contract_catches_a_method_that_reads_a_test_label(monkeypatch):
    monkeypatch.setattr(
        checks, "showing", lambda graph, labels, nodes: replace(graph, training_labels=labels)
    )
    with pytest.raises(AssertionError, match="test node's label"):
        checks.check(create("majority"), checks.AWKWARD_GRAPHS["weighted"]())


@pytest.mark.parametrize(("signal", "several"), [(1.0, False), (None, True)])
@pytest.mark.parametrize("name", ["labelprop", "linear", "gcn", "sage", "gat", "stack"])
def test_each_learns_with_and_without_features_and_with_several_labels(name, signal, several):
    graph, test, truth = halves(planted(signal=signal, several=several))
    fitted = create(name).fit(graph, 0)
    assert accuracy(fitted.chances(test), truth) > 0.85
    assert set(fitted.held_out.nodes) <= set(graph.training_labels.labelled)


@pytest.mark.parametrize("name", ["labelprop", "linear", "sage", "stack"])
def test_with_nothing_to_learn_neither_test_nor_held_out_nodes_beat_chance(name):
    dataset = planted(600, alike=0, signal=0)
    graph, test, truth = halves(dataset)
    fitted = create(name).fit(graph, 0)
    nodes, chances = fitted.held_out
    assert accuracy(fitted.chances(test), truth) < 0.42
    assert accuracy(chances, dataset.labels.members[nodes].toarray()) < 0.48


def test_majority_gives_the_training_shares():
    graph, test, _ = halves(planted(several=True))
    expected = graph.training_labels.members.sum(axis=0) / 150
    assert create("majority").fit(graph, 0).chances(test)[0] == pytest.approx(expected)


def test_labelprop_reaches_the_papers_closed_form():
    graph, test, _ = halves(planted())
    adjacency = graph.simple.toarray()
    scale = adjacency.sum(axis=1) ** -0.5
    limit = np.linalg.solve(
        np.eye(300) - 0.8 * scale[:, None] * adjacency * scale, graph.training_labels.members.toarray()
    )
    ours = create("labelprop", rounds=80).fit(graph, 0).chances(test)
    assert ours == pytest.approx((limit / limit.sum(axis=1, keepdims=True))[test], abs=1e-4)


@pytest.mark.parametrize("width", [5, 400])
def test_ridge_is_scikit_learns_and_an_example_is_scored_without_its_fold(width, monkeypatch):
    monkeypatch.setattr(_ridge, "_best_penalty", lambda *_: 7.0)
    graph, test, _ = halves(planted())
    examples, inputs = (
        Examples.of(graph),
        np.random.default_rng(0).normal(size=(300, width)).astype(np.float32),
    )
    scores = Ridge(Inputs.joining(inputs), examples).scores()
    centred, targets = inputs - inputs[examples.nodes].mean(axis=0), examples.truth - examples.shares
    fold = examples.folds[3]
    for known, asked in ((slice(None), test), (~fold, examples.nodes[fold])):
        reference = ReferenceRidge(7, fit_intercept=False).fit(centred[examples.nodes[known]], targets[known])
        assert scores[asked] == pytest.approx(reference.predict(centred[asked]), abs=1e-3)


def test_ridge_on_adjacency_rows_is_scikit_learns():
    graph, _, _ = halves(planted())
    examples, rows = Examples.of(graph), adjacency_rows(graph)
    fold, targets = examples.folds[0], examples.truth - examples.shares
    reference = KernelRidge(alpha=2).fit(rows[examples.nodes[~fold]], targets[~fold])
    asked = examples.nodes[fold]
    assert sparse_ridge_scores(rows, examples, 2)[asked] == pytest.approx(
        reference.predict(rows[asked]), abs=0.01
    )


def test_no_count_of_known_labels_holds_a_nodes_own():
    graph, _, _ = halves(planted())
    examples = Examples.of(graph)
    changed = replace(examples, truth=np.vstack([np.roll(examples.truth[0], 1), examples.truth[1:]]))
    vars(changed).update(fold_of=examples.fold_of, shares=examples.shares)
    before, after = (list(_opinions.from_known_labels(graph, each))[:-1] for each in (examples, changed))
    for first, second in zip(before, after, strict=True):
        assert np.array_equal(first.scores[0], second.scores[0])
        assert not np.array_equal(first.scores, second.scores)


@pytest.mark.parametrize("method", [create("linear", hops=0), Stack(edges=False)])
def test_the_features_alone_ignore_the_edges(method):
    graph, test, _ = halves(planted())
    rewired = replace(graph, adjacency=planted(seed=1).graph.adjacency)
    assert np.array_equal(method.fit(graph, 0).chances(test), method.fit(rewired, 0).chances(test))


@pytest.mark.slow
def test_stack_learns_that_neighbours_differ_and_that_columns_interact():
    dataset = planted(800, classes=2, alike=0, signal=None)
    adjacency = dataset.graph.adjacency.multiply(np.add.outer(np.arange(800), np.arange(800)) % 2)
    adjacency.eliminate_zeros()
    graph, test, truth = halves(replace(dataset, graph=replace(dataset.graph, adjacency=compact(adjacency))))
    assert accuracy(Stack().fit(graph, 0).chances(test), truth) > 0.93

    values = np.random.default_rng(0).normal(size=(800, 8)).astype(np.float32)
    kind = (values[:, 0] > 0.3) + 2 * (values[:, 1] * values[:, 2] > 0)
    labels = Labels(compact(sparse.csr_array(np.eye(4)[kind])), tuple("abcd"))
    graph, test, truth = halves(
        replace(dataset, graph=replace(dataset.graph, features=Features(values)), labels=labels)
    )
    assert accuracy(Stack().fit(graph, 0).chances(test), truth) > 0.85


@pytest.mark.slow
def test_stack_takes_a_network():
    graph, test, truth = halves(planted())
    assert accuracy(Stack(network="sage").fit(graph, 0).chances(test), truth) > 0.9


def test_a_stored_fit_restores_without_torch_or_lightgbm():
    script = """
import sys, numpy as np
from nodebench.methods import registry
for name in ("gat", "stack"):
    fitted = registry.find(name, ["chances"])().restore(None, {"chances": np.eye(2)})
    assert fitted.chances(np.array([1])).tolist() == [[0, 1]]
assert not {"torch", "lightgbm", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_stack_labels_a_node_without_edges_by_its_features():
    graph, test, truth = halves(planted(alike=1, signal=2))
    linked = sparse.diags_array((np.arange(300) < 200).astype(np.float32))
    adjacency = compact(linked @ graph.adjacency @ linked)
    adjacency.eliminate_zeros()
    chances = Stack().fit(replace(graph, adjacency=adjacency), 0).chances(test[50:])
    assert accuracy(chances, truth[50:]) > 0.8
    assert chances.max(axis=1).mean() == pytest.approx(accuracy(chances, truth[50:]), abs=0.08)
