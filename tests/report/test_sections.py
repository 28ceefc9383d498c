from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from report.sample import (
    CLUB,
    PLAIN,
    Builder,
    chart_points,
    clubs,
    downloads,
    duel,
    everything,
    table,
    text_of,
)
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from nodebench import report
from nodebench.graph import Dataset, Labels, compact
from nodebench.report import results
from nodebench.report.sections.cost import on_frontier
from nodebench.report.sections.pictures import project
from nodebench.study.judge.results import Status
from nodebench.study.judge.verdict import decide, sentences
from nodebench.tasks.links.protocol import Links
from nodebench.tasks.similarity.protocol import Similarity


@cache
def page():
    return report.render(everything())


def scores(study, task="similarity"):
    rows = report.results_table(study)
    return rows[rows.task == task].pivot_table("value", "method", "metric")


def test_the_verdict_comes_first_and_one_training_share_speaks_for_all():
    text = text_of(page())
    top = text[: text.index("What was read and cleaned")]
    for contest in everything().contests[:2]:
        assert all(sentence in top for sentence in sentences(decide(contest)))
    assert "80% training" in top and "30% training" not in top
    assert len(downloads(page(), "Ranking")) == 3


def test_it_says_what_was_read_cleaned_and_left_out():
    text = text_of(page())
    assert "Read as undirected, since the data declare no direction" in text
    assert "Found while cleaning: repeated edges (7)." in text
    assert "The suite leaves out jacsim." in text
    assert "similarity itself was not evaluated" not in text
    (degrees,) = chart_points(page(), "Degree distribution")
    assert (degrees.x * degrees.y).sum() == 2 * clubs().graph.edge_count


def test_without_labels_it_says_that_similarity_was_not_evaluated():
    builder = Builder(Dataset(clubs().graph))
    builder.add("ra", "index", 0.4, Links())
    html = report.render(builder.study(warnings=("The similarity task was not evaluated.",)))
    assert "similarity task was not evaluated" in text_of(html)
    assert list(table(html, "Ranking").columns[:3]) == ["NDCG@20", "Low", "High"]
    assert "/experiments/" not in html


def test_the_ranking_shows_test_figures_and_links_to_the_selected_run():
    ranking = table(page(), "Ranking")
    assert ranking.Precision.dropna().to_dict() == pytest.approx(scores(everything()).precision.to_dict())
    assert ranking.Result[["netmf", "degree", "atp"]].tolist() == [
        "winner, incomplete",
        "baseline",
        "failed",
    ]
    assert ranking["Chosen setting"]["simrank"] == "iterations=2"
    run = everything().contests[0].entries["netmf"][1].run_id
    assert f'href="http://127.0.0.1:5000/#/experiments/7/runs/{run}?workflowType=machine_learning"' in page()


def test_every_lost_trial_is_counted_with_its_reason():
    lost = table(page(), "Trials without a result").set_index("Method")
    assert lost.Status.to_dict() == {"netmf": "over memory", "atp": "failed", "mtgae (fast)": "diverged"}
    assert lost.loc["netmf", ["Trials", "Out of", "Reason"]].tolist() == [1, 4, "It needs 9 GB."]
    assert "Traceback" not in page()


def test_a_study_in_which_nothing_finished_still_has_a_report():
    builder = Builder(clubs())
    for dim in range(9):
        builder.lose("netmf", Status.SKIPPED, f"It needs {dim} GB.", dim=dim)
    study = builder.study()
    html = report.render(study, study)
    assert "No method gave a result." in text_of(html)
    assert table(html, "Trials without a result").Trials.tolist() == [1, 1, 1, 1, 1, 4]
    assert table(report.render_overview([study]), "Winners").Winner["clubs"] == "no result"


def test_sweeps_mark_the_best_iteration_and_dimension():
    for points, best in zip(chart_points(page(), "Accuracy by setting"), (2, 128), strict=True):
        assert len(points) == 3
        assert points.x[points.best].tolist() == [best] == [points.x[points.y.idxmax()]]


def test_the_frontier_holds_what_nothing_beats_on_both_axes():
    assert on_frontier([(1, 0.5), (1, 0.5), (1, 0.4), (2, 0.5), (3, 0.6)]) == [True, True, False, False, True]
    for points in chart_points(page(), "Quality against time and memory"):
        assert points.name[~points.frontier].tolist() == ["line"]
    assert table(page(), "Measures against embeddings")["Its best"]["embedding"] == "netmf"


def test_results_by_label_and_degree_add_up_to_the_ranking():
    precision = scores(everything()).precision["line"]
    by_label, by_degree = table(page(), "By label"), table(page(), "By degree")
    assert sorted(by_label.index) == sorted(PLAIN)
    assert by_label.line.mean() == pytest.approx(precision)
    assert np.average(by_degree.line, weights=by_degree.Queries) == pytest.approx(precision)


def test_improvement_is_relative_to_the_other_method():
    recall = scores(everything()).recall
    gains = table(page(), "Improvement over the others").loc["netmf"].set_index("Over")["Recall, %"]
    assert gains["ra"] == pytest.approx(100 * (recall["netmf"] / recall["ra"] - 1))


def test_published_figures_stand_beside_catalogue_graphs_only():
    title, builder = "Beside the published figures", Builder(clubs())
    builder.add("netmf", "embedding", 0.5, Similarity(paper=True), dim=64)
    catalogue = {"summary": {"credit": "its makers"}}
    html = report.render(builder.study("cora", **catalogue))
    beside = table(html, title)
    assert beside.loc["netmf", ["Precision", "Their setting", "Our setting"]].tolist() == [
        0.075,
        "dim=128",
        "dim=64",
    ]
    assert beside.Precision["jprank"] == 0.414
    assert "The protocol is the same" in html
    own_file = duel("cora", netmf=0.5)
    assert title not in report.render(own_file)
    assert "The protocol differs" in report.render(replace(own_file, **catalogue))


def test_examples_come_from_the_selected_step():
    shown = table(page(), "Most similar to node physics 30")
    examples = everything().contests[0].entries["simrank"][0].outcome.details["examples"]
    expected = examples.neighbor[(examples.step == 2) & (examples.node == CLUB)]
    assert shown.simrank.tolist() == clubs().graph.ids[expected].tolist()
    assert r"\textbf{physics" in downloads(page(), "Most similar to node physics 30")[0]["tex"]
    assert list(table(page(), "Likeliest new links of node physics 30").columns) == ["ra", "degree"]


def test_adam_meets_sgd_at_the_same_rate_at_its_best_and_where_it_diverged():
    (points,) = chart_points(page(), "Loss per epoch of mtgae")
    assert points.groupby("name").y.agg(list).to_dict() == {
        "Adam, 0.001": [90, 20, 9],
        "SGD, 0.001": [90, 80, 70],
        "SGD, 0.01": [90, 50, 30],
        "SGD, 1 (diverged)": [90, 5, 900],
    }
    assert "SGD ends lowest at rate 0.01" in page()


def test_f1_is_drawn_against_the_training_share_and_by_similarity_matrix():
    micro, _ = chart_points(page(), "F1 against training share")
    assert micro.groupby("name").x.agg(list).to_dict() == {"mtgae": [30, 80, 90], "sdne": [30, 80, 90]}
    assert set(chart_points(page(), "MTGAE by similarity matrix")[0].name) == {
        "mtgae (cn)",
        "mtgae (mlnp)",
        "sdne",
    }
    assert set(table(page(), "MTGAE&#39;s margin over SDNE").index) == {"80% training"}
    margins = table(page(), "The margin at each share")
    assert margins.Margin.tolist() == pytest.approx(
        (margins["MTGAE Micro-F1"] - margins["SDNE Micro-F1"]).tolist()
    )
    assert margins.loc["30% training"].set_index("Matrix").Ahead.to_dict() == {
        "cn": "neither",
        "mlnp": "MTGAE",
    }


def test_pictures_are_principal_components_coloured_by_the_nodes_own_label():
    vectors = np.random.default_rng(0).normal(size=(40, 6))
    assert abs(project(vectors)) == pytest.approx(abs(PCA(2).fit_transform(normalize(vectors))))
    for points in chart_points(page(), "The top embeddings, coloured by label"):
        assert points.node.str.split().str[0].tolist() == points.name.tolist()


def test_a_new_version_shows_changes_in_the_graph_the_winner_and_the_metrics():
    old, new = duel(a=0.2, b=0.9), duel(dataset=clubs(seed=2), a=0.9, b=0.2, c=1)
    html = report.render(new, old)
    assert "the winner changed from a to b (" in text_of(html)
    before, now = (set(zip(*each.dataset.graph.adjacency.nonzero(), strict=True)) for each in (old, new))
    expected = [len(edges) // 2 for edges in (before, now - before, before - now, now)]
    assert table(html, "Changes in the graph").loc["Edges"].tolist() == expected
    change = table(html, "Similar nodes, held-out queries: before and now").query("Metric == 'MAP'").Change
    assert change.to_dict() == pytest.approx((scores(new)["map"] - scores(old)["map"]).dropna().to_dict())
    assert "the winner is still a" in text_of(report.render(old, old))


def test_the_overview_ranks_methods_across_datasets():
    html = report.render_overview([duel("north", a=0.1, b=0.5, c=2), duel("south", a=0.9, b=0.1)])
    assert table(html, "Winners").Winner.to_dict() == {"north": "a", "south": "b"}
    ranks = table(html, "Ranks across datasets")
    assert ranks["Rivals beaten, %"].to_dict() == {"b": 75, "a": 50, "c": 0}
    assert ranks.loc["c"].isna().to_dict()["south"] and ranks.north.tolist() == [2, 1, 3]
    assert "No results yet" in report.render_overview([])


def test_given_verdicts_are_not_computed_again(monkeypatch):
    study = duel(a=0.2, b=0.9)
    verdicts = [decide(contest) for contest in study.contests]
    expected = report.results_csv(study)
    monkeypatch.delattr(results, "decide")
    assert report.results_csv(study, verdicts) == expected
    assert table(report.render(study, None, verdicts), "Ranking").index.tolist() == ["a", "b"]
    assert table(report.render_overview([study], [verdicts]), "Winners").Winner.tolist() == ["a"]


def test_labels_with_one_member_are_listed():
    members = sparse.hstack([clubs().labels.members, sparse.eye_array(5 * CLUB, 1)])
    study = duel(dataset=Dataset(clubs().graph, Labels(compact(members), (*PLAIN, "alone"))), a=0.2)
    html = report.render(study)
    assert "scores 0: alone." in html
    assert "alone" not in table(html, "By label").index


@pytest.mark.slow
def test_a_report_the_size_of_the_full_suite_stays_under_five_megabytes():
    study = everything()
    contests = [
        replace(
            each,
            entries={
                f"{label} {copy}": trials for label, trials in each.entries.items() for copy in range(8)
            },
        )
        for each in study.contests
    ]
    large = replace(study, contests=contests)
    assert len(report.render(large, large).encode()) < 5_000_000
