"""Studies run for real: the champion, MLflow's best runs, repairs, `remove` and `gc`."""

import shutil
from pathlib import Path
from urllib.parse import parse_qs

import pandas as pd
import pytest
from records.views import best_runs, bytes_in, cli
from studies import fits_of, trial_runs, write_graph, write_method

import nodebench
from nodebench.datasets import versions
from nodebench.errors import NodebenchError
from nodebench.pipeline import history, steps
from nodebench.store import open_store
from nodebench.tracking import Experiment, client, models

pytestmark = [pytest.mark.usefixtures("tracked"), pytest.mark.slow]
MODEL = "clubs-similarity"


@pytest.fixture
def study(tmp_path):
    def run(*methods, version=1, **options):
        edges, labels = write_graph(tmp_path, seed=version)
        with edges.open("a") as file:
            file.write(f"new{version},n10\nnew{version},n11\n")
        return nodebench.run(edges, labels=labels, methods=methods, task="similarity", threads=1, **options)

    return run


def knows(node):
    return nodebench.load_model(MODEL).predict(pd.DataFrame({"node": [node]}))["note"][0] != "unknown id"


def test_a_champion_loses_only_to_a_finished_comparison_and_follows_the_graph(study, tmp_path):
    pause = tmp_path / "pause"
    mine = write_method(tmp_path, "mine", f"time.sleep(60 * os.path.exists({str(pause)!r}))")
    study("degree")
    assert models.champion(MODEL).reference == "degree"
    study("degree", mine)
    assert models.champion(MODEL).version == "2"

    pause.touch()
    assert "could not be compared" in study("degree", version=2, time_limit=2).text
    assert models.champion(MODEL).version == "2"

    pause.unlink()
    assert "mine does better here" in study("degree", version=2).text
    champion, record = models.champion(MODEL), history.studies("clubs")[0]
    assert (champion.tags["method"], champion.tags["dataset_digest"]) == ("mine", record.digest)
    assert (champion.tags["report"], record.winners()["similarity"]["champion"]) == (record.url, False)
    assert float(champion.tags["score"]) > record.winners()["similarity"]["value"]
    assert knows("new2")

    shutil.rmtree(champion.source.removeprefix("file://"))
    study("degree", version=2)
    assert models.champion(MODEL).tags["method"] == "mine"
    assert knows("new2")


def test_best_runs_hold_the_reports_figures_and_a_rerun_adds_nothing(study, home):
    options = {"params": {"netmf.dim": [4, 8]}, "seeds": 2}
    table = study("degree", "simrank", "netmf", **options).table
    record, best, experiment = history.main("clubs"), best_runs(), Experiment("clubs")
    assert {method for _, method in best} == {"degree", "simrank", "netmf"}
    for row in table.itertuples():
        metrics = best[row.task, row.method].metrics
        assert [metrics[row.metric + end] for end in ("", "_low", "_high")] == [
            row.value,
            row.ci_low,
            row.ci_high,
        ]
    assert [key for key, run in best.items() if "winner" in run.tags] == [("similarity", table.method[0])]

    for method, parameter, steps_tried in (
        ("netmf", "dim", [4, 8]),
        ("simrank", "iterations", [*range(1, 9)]),
    ):
        (run,) = experiment.runs(best="true", method=method)
        curve = client().get_metric_history(run.info.run_id, f"precision_by_{parameter}")
        assert sorted(point.step for point in curve) == steps_tried
        by_step = {str(point.step): point.value for point in curve}
        assert by_step[run.data.params[parameter]] == max(by_step.values())
    (query,) = parse_qs(best["similarity", "netmf"].tags["trials"].partition("?")[2])["searchFilter"]
    names = [run.info.run_name for run in client().search_runs([experiment.id], query)]
    assert len(set(names)) == len(names) == len(trial_runs("clubs", method="netmf"))
    assert all("dim=" in name for name in names)

    study("degree")
    assert list(best_runs()) == [("similarity", "degree")]
    assert len(list(experiment.runs(kind="result", study=record.id))) == 3
    before = bytes_in(home)
    study("degree", "simrank", "netmf", **options)
    assert len(best_runs()) == 3
    study("degree")
    assert len(history.studies("clubs")) == 2
    assert bytes_in(home) - before < 20_000


def test_a_side_study_is_listed_and_can_become_the_main_one(study, tmp_path):
    study("degree", "ra")
    assert "--study" in study("degree").text
    side, main = history.studies("clubs")
    assert [line.split()[1:3] for line in cli("report", "--history").stdout.splitlines()[1:]] == [
        [side.id, "side"],
        [main.id, "main"],
    ]
    assert cli("report", "clubs", "--out", tmp_path).stdout.splitlines() == main.verdict
    assert history.standing_options("clubs").methods == ["degree", "ra"]

    assert (
        cli("report", "clubs", "--study", side.id, "--main", "--out", tmp_path).stdout.splitlines()
        == side.verdict
    )
    assert history.standing_options("clubs").methods == ["degree"]
    assert [run.data.tags["study"] for run in Experiment("clubs").runs(main="true")] == [side.id]
    with pytest.raises(NodebenchError, match="no such study"):
        cli("report", "clubs", "--study", "../other")


def test_what_is_damaged_or_missing_is_made_again(study, tmp_path, home):
    mine = write_method(tmp_path, "mine")
    first = study("degree", mine)
    for file in [*home.glob("store/fits/*"), *home.glob("artifacts/*/*/artifacts/results.parquet")]:
        file.write_bytes(file.read_bytes()[:200])
    assert study("degree", mine).table.value.tolist() == first.table.value.tolist()
    assert len(fits_of(mine)) == 2

    shutil.rmtree(home / "artifacts")
    assert study("degree", mine).table.value.tolist() == first.table.value.tolist()
    assert knows("new1")
    record = history.main("clubs")
    page = open_store().read(record.report_key)
    open_store().delete(record.report_key)
    assert history.read_file(record, "report.html") == page


def test_gc_and_remove_say_what_goes_and_leave_the_champion(study, tmp_path, home):
    mine = write_method(tmp_path, "mine")
    for version in (1, 2, 3):
        study("degree", mine, version=version)
    client().set_registered_model_alias(MODEL, "pinned", "1")
    before = bytes_in(home)
    assert "trials on earlier versions (4)" in cli("gc", "--dry-run").stdout
    assert bytes_in(home) == before
    with steps.dataset_lock("clubs"), pytest.raises(NodebenchError, match="being benchmarked"):
        cli("gc")

    cli("gc")
    assert (len(open_store().keys("fits")), len(trial_runs("clubs")), len(history.studies("clubs"))) == (
        1,
        2,
        3,
    )
    assert "nothing to free" in cli("gc").stdout
    cli("gc", "--history")
    assert [record.digest for record in history.studies("clubs")] == [versions.latest("clubs").digest]
    assert sorted(int(one.version) for one in client().search_model_versions()) == [1, 3]
    assert Path(client().get_model_version(MODEL, "1").source.removeprefix("file://"), "MLmodel").exists()
    fitted = len(fits_of(mine))
    study("degree", mine, version=3)
    assert (len(fits_of(mine)), len(history.studies("clubs"))) == (fitted, 1)

    assert "published models stay" in cli("remove", "clubs").stdout
    assert (history.datasets(), versions.history("clubs"), trial_runs("clubs")) == ([], [], [])
    assert open_store().keys("fits") == open_store().keys("versions") == []
    assert "clubs" not in open_store().read(history.OVERVIEW_KEY).decode()
    assert (tmp_path / "clubs.csv").exists()
    assert knows("new3")
    cli("remove", "clubs", "--models")
    assert (models.champion(MODEL), bytes_in(home / "artifacts")) == (None, 0)
    with pytest.raises(NodebenchError, match="no dataset 'clubs'"):
        cli("remove", "clubs")


def test_another_store_reads_the_studies_from_a_shared_mlflow(study, tmp_path, home, monkeypatch):
    monkeypatch.setenv("NODEBENCH_TRACKING_URI", f"sqlite:///{home}/mlflow.db")
    first = study("degree", "ra")
    study("degree")
    known = [record.id for record in history.studies("clubs")]

    monkeypatch.setenv("NODEBENCH_STORE", str(tmp_path / "second"))
    cli("report", "clubs", "--out", tmp_path)
    assert (tmp_path / "report.html").read_text() == first.html
    study("degree", "ra")
    assert [record.id for record in history.studies("clubs")] == known
