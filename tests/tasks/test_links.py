from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import average_precision_score, roc_auc_score
from tasks.cases import Table, random_graph

from nodebench.datasets import load
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Features, GivenSplit, Graph
from nodebench.methods import Diverged
from nodebench.methods.candidates import returns_links
from nodebench.methods.checks import AWKWARD_GRAPHS
from nodebench.methods.registry import create, find
from nodebench.study.judge.statistics import Sample, difference
from nodebench.tasks.links.kinds import hide
from nodebench.tasks.links.paper import PaperLinks
from nodebench.tasks.links.protocol import Links
from nodebench.tasks.links.task import TASK
from nodebench.tasks.task import Design, Query, Scored, Served

KINDS = ("random", "connected", "temporal", "latest", "given")
PARTS = ("validation", "test")


def ordered(pairs):
    return set(map(tuple, np.asarray(pairs).tolist()))


def arcs(graph):
    return np.column_stack(graph.adjacency.tocoo().coords)


def negatives(split):
    row, column = np.nonzero(split.rivals >= 0)
    rivals = np.column_stack([split.edges[split.ranked[row], 0], split.rivals[row, column]])
    return np.concatenate([split.non_edges, rivals])


def score(protocol, dataset, name):
    fitted = create(name).fit(protocol.training_graph(dataset), 0)
    return protocol.summarise(protocol.evaluate(dataset, fitted))[protocol.part]


def default_test(dataset):
    return TASK.protocols(dataset, Design())[0].retests()[0]


def timed(rows, **reading):
    columns = ["source", "target", "time", "weight"][: len(rows[0])]
    return load(pd.DataFrame(rows, columns=columns), **reading).dataset


def citations(papers=400):
    """Each paper cites five earlier ones of its own field, in the year that it appears."""
    rng = np.random.default_rng(0)
    rows = [
        (paper, cited, 1990 + paper // 20)
        for paper in range(60, papers)
        for cited in rng.choice(np.arange(paper % 10, paper, 10), 5, replace=False)
    ]
    return timed(rows, directed=True)


@st.composite
def datasets(draw, two_sides=None):
    """With loops, reciprocal edges, times and a given split; some directed, some user-item."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    nodes, directed = draw(st.integers(18, 40)), draw(st.booleans())
    two_sides = two_sides or draw(st.booleans())
    is_item = np.arange(nodes) % 2 == 1 if two_sides else None
    pairs = rng.integers(nodes, size=(draw(st.integers(80, 120)), 2))
    returned = pairs[:: draw(st.sampled_from([3, 50])), ::-1]
    if two_sides:
        pairs, returned = pairs % (nodes - nodes % 2) // 2 * 2 + [0, 1], []
    graph = Graph.from_pairs([*pairs, *returned], directed=directed, nodes=range(nodes))
    moments = rng.integers(30, size=(nodes, nodes)).astype(float)
    times = (moments if directed else np.maximum(moments, moments.T))[*arcs(graph).T]
    free = [(a, b) for a, b in combinations(range(nodes), 2) if (a + b) % 2 and not graph.simple[a, b]]
    split = GivenSplit(pairs[:6], np.array(free[:6]) if draw(st.booleans()) else None)
    return Dataset(replace(graph, is_item=is_item, times=times), splits=(split,))


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25)
@given(st.data(), st.integers(1, 2))
def test_no_hidden_edge_reaches_a_fit_and_negatives_are_sound(kind, data, folds):
    dataset = data.draw(datasets(two_sides=kind == "latest"))
    graph, repeats = dataset.graph, range(1 if kind == "given" else 2)
    validations = [Links(kind=kind, part="validation", repeat=repeat, folds=folds) for repeat in repeats]
    assume(not any(each.obstacle(dataset) for each in validations))
    tests = validations[0].retests()
    assert validations[-1].retests() == tests

    def links(pairs):
        return ordered(pairs if graph.directed else np.sort(pairs))

    tested = [links(hide(dataset, each.cut)[1]) for each in tests]
    assert sum(map(len, tested)) == len(set().union(*tested)), "the folds are disjoint"
    for protocol in validations:
        split = protocol.split(dataset)
        assert not (links(split.edges) | links(arcs(split.training))) & set().union(*tested)
        assert not links(negatives(split)) & links(negatives(tests[0].split(dataset)))

    for protocol in [*validations, *tests]:
        split = protocol.split(dataset)
        assert not links(arcs(split.training)) & links(split.edges)
        if not graph.directed:
            assert (split.training.adjacency != split.training.adjacency.T).nnz == 0
        assert not links(negatives(split)) & links(arcs(graph))
        assert np.not_equal(*negatives(split).T).all()
        if graph.is_item is not None:
            assert np.not_equal(*graph.is_item[negatives(split)].T).all()
        if kind != "given":
            assert graph.adjacency[*split.edges.T].all()
            assert split.candidates.allows(*split.edges.T).all()
            assert split.training.degrees[np.concatenate([split.edges, negatives(split)])].all()


@given(datasets())
def test_a_connected_split_keeps_every_component_whole(dataset):
    protocol = Links(kind="connected", part="validation", folds=2)
    assume(protocol.obstacle(dataset) is None)
    before, after = (
        connected_components(each.simple)[0] for each in (dataset.graph, protocol.training_graph(dataset))
    )
    assert before == after


@pytest.mark.parametrize("part", PARTS)
@given(datasets())
def test_a_temporal_split_trains_only_on_the_past(part, dataset):
    protocol = Links(kind="temporal", part=part)
    assume(protocol.obstacle(dataset) is None)
    split = protocol.split(dataset)
    when = dict(zip(map(tuple, arcs(dataset.graph).tolist()), dataset.graph.times, strict=True))
    assert [when[tuple(arc)] for arc in arcs(split.training).tolist()] == split.training.times.tolist()
    assert split.training.times.max() < min(when[tuple(arc)] for arc in split.edges.tolist())


@pytest.mark.parametrize(
    ("kind", "reading"), [("temporal", {}), ("temporal", {"directed": True}), ("latest", {"bipartite": True})]
)
def test_a_repeated_edge_weighs_only_its_events_before_the_cut(kind, reading):
    rng = np.random.default_rng(0)
    ends = rng.integers(25, size=(400, 2)) + np.array([0, 25])
    rows = [(*pair, time, 2.0) for time, pair in enumerate(ends.tolist())]
    dataset = timed(rows, **{"bipartite": False} | reading)
    training, hidden = hide(dataset, Links(kind=kind).cut)
    first_hidden = pd.Series(dataset.graph.adjacency.astype(float)._with_data(dataset.graph.times)[*hidden.T])
    cuts = first_hidden.groupby(hidden[:, 0]).min()
    expected = np.zeros(training.adjacency.shape)
    for source, target, time, weight in rows:
        user, item = training.locate([str(source)])[0], training.locate([str(target)], items=True)[0]
        if time < (cuts.min() if kind == "temporal" else cuts[user]):
            expected[user, item] += weight
    assert np.array_equal(np.triu(training.adjacency.toarray()), expected)
    assert training.events.weights.sum() == expected.sum() > 2 * training.edge_count


def test_a_user_item_graph_with_times_hides_each_users_latest_edges():
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"i{item}", 100 * user + place)
        for user in range(300)
        for place, item in enumerate(rng.choice(200, 20, replace=False))
    ]
    dataset = timed(rows, bipartite=True)
    protocol = default_test(dataset)
    split, ids = protocol.split(dataset), dataset.graph.ids
    assert protocol.kind == "latest"
    assert ordered(ids[split.edges]) == {(user, item) for user, item, time in rows if time % 100 >= 18}


def test_users_with_two_edges_each_get_a_random_split():
    rows = [(f"u{time // 2}", f"i{item}", time) for time, item in enumerate(np.arange(600) * 7 % 30)]
    dataset = timed(rows, bipartite=True)
    (protocol,) = TASK.protocols(dataset, Design(splits=1))
    assert (protocol.kind, protocol.obstacle(dataset)) == ("random", None)
    assert "too few users" in protocol.notes(dataset)[0]


def test_sources_with_features_and_no_training_edge_are_reported_apart():
    graph = replace(random_graph(600, 700), features=Features(np.ones((600, 1), np.float32)))
    dataset, protocol = Dataset(graph), Links()
    training, knowing = protocol.training_graph(dataset), Table(graph.simple.toarray())
    rows, details = protocol.evaluate(dataset, knowing), protocol.details(dataset, training, knowing)
    assert not training.degrees[details["cold"]["node"]].any()
    assert training.degrees[details["sources"]["node"]].all()
    entry = Scored("mine", "mine", "external", {}, protocol, "ndcg_at_20", 1.0, 1.0, rows, details)
    left_out, cold = TASK.findings(dataset, [entry])
    hidden = hide(dataset, protocol.cut)[1]
    assert left_out.startswith(
        f"{(training.degrees[hidden] == 0).any(axis=1).mean():.0%} of the hidden edges"
    )
    assert cold.endswith("mine has NDCG@20 1.000.")
    titles = [table.title for table in TASK.blocks(dataset, [entry])]
    assert titles[:3] == ["By degree", "What is recommended", "Nodes without an edge"]


def test_where_new_edges_belong_to_new_nodes_the_split_is_random_and_says_why():
    dataset = citations()
    protocol = default_test(dataset)
    assert protocol.kind == "random"
    assert "100% of the latest edges belong to new nodes" in protocol.notes(dataset)[0]
    assert score(protocol, dataset, "ra")["ndcg_at_20"] > 5 * score(protocol, dataset, "random")["ndcg_at_20"]


def test_a_citing_paper_is_no_candidate_but_a_follower_is():
    cited = citations().graph
    followed = Graph.from_pairs([*arcs(cited), *arcs(cited)[::2, ::-1]], directed=True)

    def share_of_first_answers_that_link_back(graph):
        answers = TASK.answer(Served(Dataset(graph), create("katz").fit(graph, 0)), Query(np.arange(400), 1))
        return graph.adjacency[graph.locate(answers["neighbor"]), graph.locate(answers["node"])].mean()

    assert share_of_first_answers_that_link_back(cited) == 0
    assert share_of_first_answers_that_link_back(followed) > 0.5
    split = Links().split(Dataset(followed))
    assert split.training.adjacency[*split.edges[:, ::-1].T].mean() > 0.4


@pytest.mark.parametrize("kind", ["random", "temporal"])
def test_returning_every_test_edge_does_not_change_the_candidates(kind):
    rng = np.random.default_rng(0)
    pairs = np.unique(np.sort(rng.integers(300, size=(3000, 2))), axis=0)
    rows = np.column_stack([pairs, rng.permutation(len(pairs))])
    dataset = timed(rows.tolist(), directed=True, bipartite=False)
    hidden = ordered(dataset.graph.ids[hide(dataset, Links(kind=kind).cut)[1]].astype(int))
    back = [[target, source, time] for source, target, time in rows.tolist() if (source, target) in hidden]
    assert not returns_links(timed(rows.tolist() + back, directed=True).graph)


def test_splits_hide_a_tenth_and_depend_only_on_the_graph_and_the_number():
    first, again = (
        Dataset(Graph.from_pairs(list(combinations(range(200), 2))[::19][:1000])) for _ in range(2)
    )
    assert [len(hide(first, Links(part=part).cut)[1]) for part in PARTS] == [90, 100]
    assert np.array_equal(Links().split(first).edges, Links().split(again).edges)
    assert np.array_equal(negatives(Links().split(first)), negatives(Links().split(again)))
    assert ordered(Links().split(first).edges) != ordered(Links(repeat=1).split(first).edges)

    sampled = Links(max_pairs=30, max_sources=20).split(first)
    assert (len(sampled.edges), len(sampled.non_edges), len(sampled.wanted.queries)) == (30, 30, 20)
    assert sampled.training.edge_count == 900


def test_only_a_small_graph_gets_a_second_test_fold():
    folds = [
        len(TASK.protocols(Dataset(random_graph(900, edges)), Design())[0].retests())
        for edges in (3000, 6000)
    ]
    assert folds == [2, 1]


@pytest.mark.parametrize("part", PARTS)
def test_pair_metrics_match_scikit_learn_and_a_naive_ranking(part):
    dataset, protocol = Dataset(random_graph(80, 500, directed=True)), Links(part=part)
    scores = np.random.default_rng(0).integers(6, size=(80, 80)) + 2 * dataset.graph.adjacency.toarray()
    split = protocol.split(dataset)
    truth = [1] * len(split.edges) + [0] * len(split.non_edges)
    given_scores = scores[*np.concatenate([split.edges, split.non_edges]).T]
    possible_ranks = []
    for (source, target), rivals in zip(split.edges[split.ranked], split.rivals, strict=True):
        theirs, own = scores[source, rivals[rivals >= 0]], scores[source, target]
        possible_ranks.append(np.arange((theirs > own).sum(), (theirs >= own).sum() + 1) + 1)
    expected = {
        "auc": roc_auc_score(truth, given_scores),
        "average_precision": average_precision_score(truth, given_scores),
        "mrr": np.mean([np.mean(1 / ranks) for ranks in possible_ranks]),
        "hits_at_5": np.mean([np.mean(ranks <= 5) for ranks in possible_ranks]),
    }
    figures = protocol.summarise(protocol.evaluate(dataset, Table(scores)))[part]
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("nodes", [1500, 150])
def test_on_random_graphs_nothing_beats_chance(nodes):
    wins, aucs = [], []
    for seed in range(20):
        pairs = np.random.default_rng(seed).integers(nodes, size=(1500, 2))
        dataset, protocol = Dataset(Graph.from_pairs(pairs)), Links()
        training = protocol.training_graph(dataset)
        # What gave the hidden edges away: a node without a training edge had to own one.
        lonely = Table(np.add.outer(*[1 / (1 + training.degrees)] * 2))
        fits = [create("random").fit(training, seed), lonely, create("degree").fit(training, 0)]
        chance, *others = (
            Sample(protocol.evaluate(dataset, fit).assign(seed=0), protocol, fit is fits[0]) for fit in fits
        )
        gaps = [difference(other, chance, "ndcg_at_20") for other in others]
        wins += [gap.low > 0 for gap in gaps]
        aucs.append(others[0].rows["auc"].mean())
    assert np.mean(wins) <= 0.05
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.025)


def test_the_published_recall_on_lastfm_and_no_common_neighbours_there(mirror):
    dataset = load("lastfm").dataset
    assert score(default_test(dataset), dataset, "lp")["recall_at_20"] == pytest.approx(0.222, abs=0.001)
    names = ("cn", "aa", "ra", "jaccard", "lp", "mlnp", "katz", "pa")
    assert [name for name in names if TASK.obstacle(find(name), dataset)] == ["cn", "aa", "ra", "jaccard"]


def test_degree_wins_against_uniform_negatives_but_not_against_matched_ones(mirror):
    figures = score(Links(), load("pb").dataset, "degree")
    assert figures["auc"] > 0.85
    assert figures["hits_at_5"] <= 5 / 21, "chance, among 21 candidates"


@pytest.mark.parametrize(("name", "expected"), [("usair", 95.85), ("router", 55.63)])
def test_given_splits_keep_their_known_aucs(mirror, name, expected):
    dataset = load(name).dataset
    aucs = [score(Links(kind="given", repeat=repeat), dataset, "ra")["auc"] for repeat in range(10)]
    assert 100 * np.mean(aucs) == pytest.approx(expected, abs=0.01)


def test_the_paper_suite_and_old_results_keep_auc():
    dataset = Dataset(random_graph(80, 500))
    (protocol,) = TASK.protocols(dataset, Design(splits=1, paper=True, kinds=["connected"]))
    old = TASK.read_protocol({"kind": "temporal", "repeat": 0, "part": "validation", "max_pairs": None})
    assert protocol.primary_metric(dataset) == old.primary_metric(dataset) == "auc"
    for each in (protocol, Links(part="validation", folds=2)):
        assert TASK.read_protocol(each.model_dump()) == each


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", AWKWARD_GRAPHS)
def test_tiny_graphs_get_a_reason(shape, kind):
    dataset = Dataset(AWKWARD_GRAPHS[shape]())
    for protocol in TASK.protocols(dataset, Design(splits=1, kinds=[kind])):
        with pytest.raises(NodebenchError, match=r"too few edges|no times|none has number 0"):
            protocol.training_graph(dataset)


def test_other_obstacles():
    complete, path = Graph.from_pairs(combinations(range(30), 2)), Graph.from_pairs(pairwise(range(99)))
    at_once = Dataset(replace(path, times=np.ones(path.adjacency.nnz)))
    for protocol in (Links, PaperLinks):
        assert "non-edges" in protocol().obstacle(Dataset(complete))
        assert "spanning forest" in protocol(kind="connected").obstacle(Dataset(path))
    assert "distinct times" in Links(kind="temporal").obstacle(at_once)
    assert "user-item" in Links(kind="latest").obstacle(at_once)
    couples = Graph.from_pairs(np.arange(20_000).reshape(-1, 2))
    assert "keep an edge" in Links().obstacle(Dataset(couples))


def test_a_nearly_complete_graph_uses_the_non_edges_that_it_has():
    dataset = Dataset(Graph.from_pairs(list(combinations(range(60), 2))[20:]))
    assert sum(len(Links(part=part).split(dataset).non_edges) for part in PARTS) == 20
    perfect = Links().summarise(Links().evaluate(dataset, Table(dataset.graph.simple.toarray())))["test"]
    assert (perfect["auc"], perfect["ndcg_at_20"]) == pytest.approx((1, 1))


def test_scores_that_are_not_numbers_are_no_result():
    with pytest.raises(Diverged):
        Links().evaluate(Dataset(random_graph(30, 90)), Table(np.full((30, 30), np.nan)))
