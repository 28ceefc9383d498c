import threading

import networkx as nx
import pytest

from nodebench import NodebenchError, datasets, resources
from nodebench.graph import Dataset, Graph
from nodebench.methods import registry
from nodebench.study.plan import suite
from nodebench.study.plan.planner import make_plan
from nodebench.study.plan.request import Options, prepare
from nodebench.study.run.groups import Group
from nodebench.study.run.pool import Admission


def plan(directed=False, name="demo", **options):
    return make_plan(
        name, datasets.load("demo", directed=directed or None).dataset, prepare(Options(**options))
    )


def values(entry, name):
    return sorted({trial.params[name] for trial in entry.trials})


@pytest.mark.parametrize("name", suite.shipped())
def test_shipped_suites_plan_every_task(name):
    assert {entry.task for entry in plan(suite=name).entries} == {"similarity", "links", "classify"}


@pytest.mark.parametrize(("name", "betas"), [("cora", [0.1]), ("dblp", [0.9]), ("other", [0.1, 0.9])])
def test_the_paper_suite_takes_the_papers_beta_where_it_has_one(name, betas):
    entries = plan(directed=True, name=name, suite="paper").entries
    assert values(next(entry for entry in entries if entry.label == "jprank"), "beta") == betas


def test_a_named_method_runs_once_and_an_added_one_keeps_its_variants():
    def labels(*methods):
        return [entry.label for entry in plan(methods=methods, tasks=["classify"]).entries]

    assert labels("roles", "mtgae") == ["roles", "mtgae", "mtgae (ablation)"]
    assert sorted(labels("+roles", "+mtgae")) == sorted(labels())


def test_a_method_with_a_lighter_entry_for_large_graphs_is_not_said_to_be_left_out():
    entries = [{"method": "cn", "max_nodes": 9}, {"method": "netmf", "max_nodes": 9}]
    lighter = {"method": "netmf", "above_nodes": 9, "grid": {"dim": [4]}}
    planned = plan(suite={"name": "mine", "methods": [*entries, lighter]}, tasks=["similarity"])
    assert [values(entry, "dim") for entry in planned.entries] == [[4]]
    assert [note for note in planned.notes if "leaves out" in note] == [
        "The mine suite leaves out cn above 9 nodes."
    ]


def test_the_full_suite_has_every_method_and_sweeps_direction_on_directed_graphs():
    entries = plan(directed=True, suite="full").entries
    ablations = [f"{name} (ablation)" for name in ("mtgae", "dwns", "graphgan")]
    assert {entry.label for entry in entries} == {*registry.names(), "mtgae (sgd)", *ablations} - {"recent"}
    by_label = {entry.label: entry for entry in entries if entry.task == "similarity"}
    assert values(by_label["simrank"], "direction") == ["both", "in", "out"]
    assert values(by_label["node2vec"], "dim") == [64, 128, 256, 512]
    assert {trial.seed for trial in by_label["node2vec"].trials} == {0, 1, 2}
    assert len(by_label["cn"].trials) == 1


def test_the_paper_suite_keeps_a_papers_dataset_to_its_task():
    assert {entry.task for entry in plan(name="europe", suite="paper").entries} == {"classify"}


def test_one_value_fixes_the_iteration_and_a_range_sweeps_it_in_one_fit():
    def trials(iterations):
        (entry,) = plan(methods=["simrank"], tasks=["similarity"], params={"iterations": iterations}).entries
        return [(trial.params["iterations"], trial.steps) for trial in entry.trials]

    assert trials("3") == [(3, None)]
    assert trials(["1", "2", "3"]) == [(3, "iterations")]
    assert trials([2, 4]) == [(2, None), (4, None)]


def test_a_plus_adds_to_the_suite():
    labels = {entry.label for entry in plan(methods=["+katz"]).entries}
    assert labels == {entry.label for entry in plan().entries} | {"katz"}


def ring(nodes):
    return Dataset(Graph.from_pairs(nx.circulant_graph(nodes, [1, 2]).edges))


def test_the_default_suite_leaves_out_what_is_estimated_to_cost_too_much_and_says_so():
    planned = make_plan("ring", ring(60_000), prepare(Options()))
    labels = {entry.label for entry in planned.entries}
    assert "mtgae" not in labels and {"stack", "itemknn", "degree", "random"} <= labels
    assert any("leaves out" in note and "mtgae (about" in note for note in planned.notes)
    assert "similarity task was not evaluated" in " ".join(planned.warnings)
    assert make_plan("ring", ring(60_000), prepare(Options())) == planned


def test_a_named_method_and_a_users_sweep_run_whatever_they_cost():
    options = Options(methods=["node2vec"], params={"dim": [8, 256, 512]})
    (entry,) = make_plan("ring", ring(60_000), prepare(options)).entries
    assert values(entry, "dim") == [8, 256, 512]


def test_a_suites_own_rules_for_large_graphs_apply():
    rule = {
        "above_edges": 100,
        "seeds": 1,
        "link_splits": 1,
        "classify_splits": 2,
        "sample": 50,
        "grids": False,
    }
    planned = plan(suite={"name": "mine", "seeds": 3, "methods": ["netmf"], "large": [rule]})
    assert [len(entry.trials) for entry in planned.entries] == [1, 1, 1]
    assert "Above 100 edges" in " ".join(planned.notes)


def test_a_named_method_that_fits_no_chosen_task_is_left_out_with_the_reason():
    notes = plan(methods=["cn", "roles"], tasks=["similarity"]).notes
    assert "roles is left out: it serves only classify, which this study lacks." in notes


def test_a_method_stands_beside_its_ablation():
    entries = plan(methods=["dwns"], tasks=["similarity"], params={"dim": 8}).entries
    assert [(entry.label, values(entry, "adversarial") == [0]) for entry in entries] == [
        ("dwns", False),
        ("dwns (ablation)", True),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["simrnk"]}, "Did you mean simrank"),
        ({"params": {"dimension": 3}}, "parameter 'dimension'"),
        ({"methods": ["netmf"], "params": {"dim": "big"}}, "dim=big"),
        ({"methods": ["cn"], "tasks": ["classify"]}, "nothing to run"),
        ({"link_split": "temporal", "tasks": ["links"]}, "links task cannot run"),
        (
            {"methods": ["node2vec"], "params": {name: list(range(2, 102)) for name in ("dim", "p", "q")}},
            "1,000,000 settings",
        ),
        ({"methods": ["node2vec"], "params": {"dim": list(range(2, 900))}, "seeds": 1000}, "100,000 trials"),
        ({"suite": "qiuck"}, "no suite"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(NodebenchError, match=message):
        plan(**options)


@pytest.mark.parametrize(
    ("text", "message"), [("seed: 3", "seed"), ("methods: [", "not valid YAML"), ("", "top level")]
)
def test_a_bad_suite_file_names_its_cause(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(NodebenchError, match=message):
        suite.load(str(tmp_path / "mine.yaml"))


def test_groups_that_do_not_fit_together_take_turns(monkeypatch):
    monkeypatch.setattr(resources, "memory_limit", lambda: 10)
    large, other, small = (Group(name=str(size), entries=[], trials=1, memory=size) for size in (7, 6, 3))
    admission = Admission([large, other, small], slots=10)
    assert (admission.take(), admission.take()) == (large, small)
    taken = []
    waiter = threading.Thread(target=lambda: taken.append(admission.take()))
    waiter.start()
    admission.release(small)
    waiter.join(0.2)
    assert not taken
    admission.release(large)
    waiter.join()
    assert taken == [other]
