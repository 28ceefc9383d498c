from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from methods.supervised.planted import halves, planted
from scipy import special
from sklearn.metrics import average_precision_score, f1_score
from tasks.cases import labelled, random_graph

import nodebench
from nodebench import datasets
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Features
from nodebench.kernels import threads
from nodebench.methods import Embedding
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.supervised import Chances, HeldOut, showing
from nodebench.serving import packaging, pyfunc, winner
from nodebench.study.plan.trial import Trial
from nodebench.tasks.classify import predicting
from nodebench.tasks.classify.logistic import fit_classifier
from nodebench.tasks.classify.rule import Rule
from nodebench.tasks.classify.task import TASK
from nodebench.tasks.task import Design, Query, Served


@pytest.fixture(autouse=True)
def one_thread():
    with threads.limit(1):
        yield


def under_test(dataset, name):
    """The method, and the protocols that test it."""
    method = predicting.choose(name, {"dim": 8} if name == "netmf" else {})
    (whole,) = TASK.protocols(dataset, Design(splits=1))
    (first,) = whole.for_method(type(method))
    return method, first.retests() or [first]


def model_of(method, protocol, dataset, folder):
    for name, data in packaging._files(Trial.of(method.name, method, protocol, dataset, 0), dataset).items():
        (folder / name).write_bytes(data)
    return pyfunc.Model(winner.load(folder))


def rare_class():
    dataset = planted(classes=6, alike=0.5)
    return labelled(
        dataset.graph, {"rare": range(0, 300, 6), "usual": set(range(300)) - set(range(0, 300, 6))}
    )


@pytest.mark.parametrize("name", ["linear", "netmf"])
@pytest.mark.parametrize("dataset", [planted(alike=0.5), planted(alike=0.5, several=True), rare_class()])
def test_the_figure_is_what_a_model_trained_on_the_same_labels_predicts(dataset, name, tmp_path):
    method, (protocol, *_) = under_test(dataset, name)
    metric, fitted = protocol.primary_metric(dataset), method.fit(protocol.training_graph(dataset), 0)
    reported = protocol.evaluate(dataset, fitted).query("part == 'test' and repeat == 0")[metric].mean()

    split = next(each for each in protocol.rounds(dataset) if "test" in each.asked)
    known = replace(dataset, labels=showing(dataset.graph, dataset.labels, split.train).training_labels)
    ids, truth = dataset.graph.ids[split.asked["test"]], dataset.labels.members[split.asked["test"]].toarray()
    params = {"top": 2} if metric == "average_precision" else {}
    served = model_of(method, protocol, known, tmp_path).predict(pd.DataFrame({"node": ids}), params)
    scores = served.pivot(index="node", columns="label", values="score").reindex(
        index=ids, columns=dataset.labels.names
    )
    if params:
        assert reported == pytest.approx(average_precision_score(truth[:, 0], scores["rare"].astype(float)))
    else:
        assert reported == pytest.approx(f1_score(truth, scores.notna(), average="micro"))
    assert reported < 1


@pytest.mark.parametrize("classes", [2, 5])
def test_overconfident_chances_are_calibrated(classes):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(6000, classes)) + 1.5 * np.eye(classes)[0]
    true, drawn = special.softmax(logits, axis=1), (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    labels = labelled(
        random_graph(6000, 1), {str(label): np.flatnonzero(drawn == label) for label in range(classes)}
    ).labels
    bold, train, test = special.softmax(3 * logits, axis=1), np.arange(3000), np.arange(3000, 6000)
    fitted = Chances(bold, HeldOut(train, bold[train]))
    assert np.abs(bold - true).mean() > 0.08
    assert np.abs(Rule.learn(fitted, labels, train).chances(fitted, test) - true[test]).mean() < 0.015


def test_no_threshold_beats_the_chosen_one_on_the_held_out_nodes():
    dataset = planted(alike=0.4, signal=0.5, several=True)
    graph, _, _ = halves(dataset)
    fitted, train = predicting.choose("linear", {}).fit(graph, 0), graph.training_labels.labelled
    rule, truth = Rule.learn(fitted, dataset.labels, train), dataset.labels.members[train].toarray()

    def f1(threshold):
        return f1_score(
            truth, replace(rule, threshold=threshold).chosen(rule.chances(fitted, train)), average="micro"
        )

    assert f1(rule.threshold) >= max(map(f1, np.linspace(0.05, 0.95, 19))) - 1e-9


@pytest.mark.parametrize("several", [False, True])
def test_a_model_of_the_first_format_answers_as_it_did(several):
    dataset = planted(several=several)
    vectors, nodes = dataset.graph.features.values, np.arange(300)
    classifier = fit_classifier(vectors, dataset.labels.members.toarray() > 0)
    chances = special.expit(classifier.scores(vectors))
    given = (chances == chances.max(axis=1, keepdims=True)) | (several & (chances >= 0.5))
    answers = TASK.answer(Served(dataset, Embedding(vectors), vars(classifier)), Query(nodes))
    assert np.sort(answers["score"]) == pytest.approx(np.sort(chances[given]), abs=1e-6)


def served_halves(dataset, name):
    graph, _, _ = halves(dataset)
    fitted, known = predicting.choose(name, {}).fit(graph, 0), Dataset(dataset.graph, graph.training_labels)
    return Served(known, fitted, TASK.refit(known, fitted))


def test_export_writes_every_nodes_label_and_marks_those_that_were_known():
    table = pd.DataFrame(TASK.exports(served_halves(planted(), "labelprop"), 10)["labels"])
    assert list(table) == ["node", "rank", "label", "score", "was_labelled"]
    assert table["was_labelled"].tolist() == [True] * 150 + [False] * 150
    assert (table["label"] == [f"class {node % 3}" for node in range(300)]).mean() > 0.9


def test_a_new_node_is_labelled_like_the_nodes_it_resembles():
    alike = np.array([1, 4, 7, 10], dtype=np.int32)
    node = Newcomer(alike, False, None, alike, np.full(4, 0.25))
    answer = TASK.answer_newcomer(served_halves(planted(), "labelprop"), node, Query(alike[:0], 3))
    assert (answer["label"][0], answer["score"].sum()) == ("class 1", pytest.approx(1))


def test_classify_answers_for_the_unlabelled_nodes_or_for_those_named():
    edges = pd.DataFrame([("a", "b"), ("b", "007"), ("x", "y"), ("y", "NA")], columns=["source", "target"])
    labels = {"a": "left", "b": "left", "x": "right", "y": "right"}
    table = nodebench.classify(edges, "labelprop", labels=labels)
    assert list(table) == ["node", "rank", "label", "score"]
    assert dict(zip(table["node"], table["label"], strict=True)) == {"007": "left", "NA": "right"}
    assert nodebench.classify(edges, "labelprop", "007", top=5, labels=labels)["rank"].tolist() == [1, 2]
    for arguments, complaint in [
        ({"method": "labelprop"}, "no labels to learn from"),
        ({"method": "cn", "labels": labels}, "cannot label nodes"),
        ({"method": "labelprop", "labels": labels, "nodes": ["q"]}, "no node 'q'"),
    ]:
        with pytest.raises(NodebenchError, match=complaint):
            nodebench.classify(edges, **arguments)


def with_column(dataset, column):
    noise = np.random.default_rng(0).random(len(column))
    return replace(
        dataset,
        graph=replace(dataset.graph, features=Features(pd.DataFrame({"noise": noise, "extra": column}))),
    )


KIND = np.arange(300) % 3
UNIFORM = np.random.default_rng(1).random(300)


@pytest.mark.parametrize(
    "column",
    [
        pd.array(np.array(["x", "z", "y"])[KIND], dtype="str"),
        np.array([7.0, 2.0, 5.0])[KIND] + UNIFORM,
        np.where(UNIFORM < 0.5, KIND, np.nan),
        np.where(np.arange(300) == 5, 0, KIND).astype(float),
    ],
)
def test_a_column_that_gives_the_label_away_stops_the_study(column):
    with pytest.raises(NodebenchError, match="The feature 'extra' gives the label away"):
        TASK.protocols(with_column(planted(), column), Design())


def test_a_date_that_only_a_rare_class_has_gives_it_away():
    dataset = labelled(random_graph(20_000, 1), {"banned": range(30), "fine": range(30, 20_000)})
    dates = pd.Series(np.arange(20_000).astype("datetime64[s]")).where(np.arange(20_000) < 30)
    with pytest.raises(NodebenchError, match="'extra'"):
        TASK.protocols(with_column(dataset, dates), Design())


@pytest.mark.parametrize(
    "column",
    [
        np.where(UNIFORM < 0.9, KIND, 0.0),
        np.zeros(300),
        np.full(300, np.nan),
        np.where(np.arange(300) < 9, KIND, np.nan),
    ],
)
def test_a_column_that_is_merely_good_or_empty_does_not(column):
    assert TASK.protocols(with_column(planted(), column), Design())


def hiding(dataset, how):
    nodes = dataset.labels.labelled
    order = np.random.default_rng(0).permutation(nodes)
    if how == "by degree":
        order = order[np.argsort(-dataset.graph.degrees[order], kind="stable")]
    return replace(
        dataset, labels=showing(dataset.graph, dataset.labels, order[: len(nodes) // 5]).training_labels
    )


def figure_of(dataset, name):
    method, protocols = under_test(dataset, name)
    tables = [each.evaluate(dataset, method.fit(each.training_graph(dataset), 0)) for each in protocols]
    return pd.concat(tables).query("part == 'test'")["micro_f1"].mean()


@pytest.mark.parametrize("how", ["at random", "by degree"])
@pytest.mark.parametrize("name", ["demo", pytest.param("cora", marks=pytest.mark.slow)])
def test_hiding_most_labels_keeps_the_order_of_clearly_different_methods(name, how, request):
    if name != "demo":
        request.getfixturevalue("mirror")
    dataset = datasets.load(name).dataset
    for labelling in (dataset, hiding(dataset, how)):
        good, poor = (
            [figure_of(labelling, method) for method in pair]
            for pair in (("labelprop", "netmf"), ("majority", "degree"))
        )
        assert min(good) > max(poor) + 0.1
