import pytest
from studies import fits_of, trial_runs, write_graph

import nodebench
from nodebench import NodebenchError, datasets, durations
from nodebench.pipeline import STAGES
from nodebench.pipeline.state import StudyState
from nodebench.study.plan import search
from nodebench.study.plan.planner import make_plan
from nodebench.study.plan.request import Options, Request, checked_options, prepare

METHOD = """
import os, time
import numpy as np
from nodebench.methods import Embedding, EmbeddingMethod, Range

class Mine(EmbeddingMethod):
    name = {name!r}
    grid = {{}}
    ranges = {{"noise": Range(0.01, 10.0, log=True)}}
    stochastic = False
    noise: float = {noise}

    def seconds(self, graph):
        return {estimate}

    def fit(self, graph, seed):
        with open({log!r}, "a") as log:
            print(os.getpid(), file=log)
        time.sleep({sleep})
        walks = (graph.adjacency @ graph.adjacency @ graph.adjacency).toarray()
        signal = walks / np.linalg.norm(walks, axis=1, keepdims=True)
        return Embedding(signal + self.noise * np.random.default_rng(0).normal(size=signal.shape))
"""


def noisy_method(folder, name, noise, estimate=0.01, sleep=0):
    """Less `noise` scores better."""
    path = folder / f"{name}.py"
    log = str(path.with_suffix(".log"))
    path.write_text(METHOD.format(name=name, noise=noise, estimate=estimate, sleep=sleep, log=log))
    return str(path)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("10m", 600), ("2h", 7200), (" 1H 30 Min", 5400), ("1.5 hours", 5400)]
)
def test_a_budget_is_read_as_people_type_it(text, seconds):
    assert durations.parse(text) == checked_options(budget=text).budget == seconds


@pytest.mark.parametrize("text", ["10", "soon", "-5m", "0s", "10ms", ""])
def test_an_unclear_budget_is_refused(text):
    with pytest.raises(NodebenchError, match="budget"):
        checked_options(budget=text)


def test_leaders_are_searched_and_a_larger_budget_repeats_nothing(tracked, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "PATIENCE", 5)
    edges, labels = write_graph(tmp_path)
    good, poor = noisy_method(tmp_path, "good", 0.15), noisy_method(tmp_path, "poor", 9.0)
    slow = noisy_method(tmp_path, "slow", 0.15, estimate=1000)
    options = {"labels": labels, "methods": [good, poor, slow], "task": "similarity", "publish": False}

    first = nodebench.run(edges, budget="9m", **options)
    (verdict,) = first.verdicts
    assert (verdict.winner.label, len(fits_of(poor)), len(fits_of(slow))) == ("good", 1, 0)
    assert verdict.winner.params["noise"] < 0.1
    assert "the budget left no time for slow" in first.text
    assert "got no more: poor" in first.text

    searched = len(fits_of(good))
    assert search.PATIENCE < searched <= search.MOST_SETTINGS
    second = nodebench.run(edges, budget="2h", **options)
    keys = [run.data.tags["key"] for run in trial_runs("clubs")]
    assert (len(fits_of(good)), len(keys)) == (searched, len(set(keys)))
    assert fits_of(slow) and "no time for" not in second.text


def test_a_trial_that_outlasts_its_estimate_is_stopped_and_not_held_against_it(tracked, tmp_path):
    edges, labels = write_graph(tmp_path)
    endless = noisy_method(tmp_path, "endless", 0.1, sleep=3600)
    result = nodebench.run(edges, labels=labels, methods=[endless], task="similarity", budget="12s")
    assert (result.table["status"].tolist(), result.failures) == (["skipped"], [])
    assert not trial_runs("clubs")


def test_a_search_keeps_what_the_user_fixed_and_stays_in_range(tmp_path):
    dataset = datasets.load("demo").dataset
    options = Options(methods=["blend"], tasks=["similarity"], params={"prior": 7}, budget=60)
    (entry,) = make_plan("demo", dataset, prepare(options)).entries
    tried = []
    while params := next(search.next_settings(entry, tried, seed=0), None):
        tried.append((params, -abs(params["diffusion"] - 0.62)))
    assert {params["prior"] for params, _ in tried} == {7}
    assert max(merit for _, merit in tried) > -0.03
    assert len({str(params) for params, _ in tried}) == len(tried)


def test_usual_winners_get_the_first_look_in_a_suite_that_names_none(tracked):
    dataset = datasets.load("demo").dataset
    options = prepare(Options(suite="full", tasks=["links"], budget="60s"))
    state = StudyState(Request(dataset="demo", digest=dataset.digest, options=options), dataset)
    order = [entry.label for group in state.groups(STAGES[0], 1) for entry in group.entries]
    assert order.index("aa") < order.index("stack") < min(order.index(name) for name in ("dwns", "sdne"))
