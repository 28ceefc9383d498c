import io

import pandas as pd
import pytest
from studies import fits_of, trial_runs, write_graph, write_method

import nodebench
from nodebench import datasets
from nodebench.methods import registry
from nodebench.resources import MB
from nodebench.tracking import Experiment, outcomes

pytestmark = pytest.mark.usefixtures("tracked")

COLUMNS = "dataset,task,protocol,method,params,metric,value,ci_low,ci_high,seconds,peak_mb,status"


def run(edges, labels, **options):
    return nodebench.run(edges, labels=labels, **{"publish": False, "splits": 2, "threads": 1} | options)


def test_a_study_is_logged_selected_and_reported_and_a_second_run_fits_nothing(tmp_path):
    edges, labels = write_graph(tmp_path)
    mine = write_method(tmp_path, "mine")
    options = {
        "methods": ["degree", "simrank", "netmf", mine],
        "params": {"netmf.dim": [4, 8]},
        "seeds": 1,
        "out": tmp_path,
    }
    first = run(edges, labels, **options)

    table = pd.read_csv(tmp_path / "results.csv")
    assert ",".join(table.columns) == COLUMNS
    assert set(table["task"]) == {"similarity", "links", "classify"}
    assert not table.duplicated(["task", "protocol", "method", "metric"]).any()
    assert set(table["status"]) == {"finished"}
    assert all(verdict.winner.label != "degree" for verdict in first.verdicts)
    assert "<html" in (tmp_path / "report.html").read_text()

    experiment = Experiment("clubs")
    (simrank,) = trial_runs("clubs", method="simrank", task="similarity")
    history = experiment.client.get_metric_history(simrank.info.run_id, "validation_precision")
    assert [point.step for point in history] == list(range(1, 9))
    assert {"fit_seconds", "query_seconds", "peak_mb", "map", "pres"} <= set(simrank.data.metrics)
    assert simrank.inputs.dataset_inputs[0].dataset.digest == simrank.data.tags["dataset_digest"]
    downloaded = experiment.client.download_artifacts(simrank.info.run_id, "results.parquet", str(tmp_path))
    assert set(pd.read_parquet(downloaded)["step"]) == set(range(1, 9))
    (ingest,) = experiment.runs(kind="ingest")
    assert b"<html" in experiment.read_artifact(ingest.info.run_id, "data_docs/index.html")

    # One fit serves similarity and classify; each link split has a validation fit and a refit.
    assert len(fits_of(mine)) == 1 + 2 * 2
    runs = len(trial_runs("clubs"))
    second = run(edges, labels, **options)
    assert (len(fits_of(mine)), len(trial_runs("clubs"))) == (5, runs)
    pd.testing.assert_frame_equal(first.table, second.table)


def test_a_corrected_label_refits_nothing_and_force_refits_once(tmp_path):
    edges, labels = write_graph(tmp_path)
    mine = write_method(tmp_path, "mine")
    run(edges, labels, methods=[mine])
    labels.write_text(labels.read_text().replace("n89,club 2", "n89,club 0"))
    run(edges, labels, methods=[mine])
    assert len(fits_of(mine)) == 5
    assert len(trial_runs("clubs", task="similarity")) == 2
    assert len(trial_runs("clubs", task="links")) == 4

    forced = run(edges, labels, methods=[mine], tasks=["similarity", "classify"], force=True)
    assert len(fits_of(mine)) == 6
    assert not forced.table.duplicated(["task", "metric"]).any()


def test_dim_is_extended_when_the_best_lies_at_an_end(tmp_path):
    edges, labels = write_graph(tmp_path)
    suite = tmp_path / "wide.yaml"
    write_method(tmp_path, "flat")
    suite.write_text(
        "extend_dim: true\nmethods: [{method: flat.py, grid: {dim: [64, 128]}}]\ntasks: {similarity: {}}"
    )
    run(edges, labels, suite=suite)
    assert sorted(int(one.data.params["dim"]) for one in trial_runs("clubs")) == [32, 64, 128]


def test_every_way_to_go_wrong_is_a_row_and_only_failures_are_tried_again(tmp_path):
    edges, labels = write_graph(tmp_path)
    files = {
        "raises": write_method(tmp_path, "raises", "raise ValueError('<oops>')"),
        "crashes": write_method(tmp_path, "crashes", "os.kill(os.getpid(), 9)"),
        "diverges": write_method(
            tmp_path, "diverges", "raise Diverged('too steep', {'loss': [1, float('inf')]})"
        ),
        "slow": write_method(tmp_path, "slow", "time.sleep(60)"),
        "greedy": write_method(tmp_path, "greedy", "kept = np.ones(2**26); time.sleep(60)"),
        "huge": write_method(tmp_path, "huge", estimate=5 * 2**30),
    }
    options = {
        "methods": ["cn", *files.values()],
        "task": "similarity",
        "time_limit": 3,
        "memory_limit": 0.125,
    }
    result = run(edges, labels, **options)
    assert dict(zip(result.table["method"], result.table["status"], strict=True)) == {
        "cn": "finished",
        "raises": "failed",
        "crashes": "failed",
        "diverges": "diverged",
        "slow": "over_time",
        "greedy": "over_memory",
        "huge": "skipped",
    }
    assert result.table[result.table["method"] != "cn"]["value"].isna().all()
    assert sorted(result.failures) == [
        "crashes failed in similarity: The trial's process was killed by signal 9.",
        "raises failed in similarity: ValueError: <oops>",
    ]
    assert "needs about 5 GB, and 0.125 GB are allowed" in result.html

    run(edges, labels, **options)
    fits = {name: len(fits_of(file)) for name, file in files.items()}
    assert fits == {"raises": 2, "crashes": 2, "diverges": 1, "slow": 1, "greedy": 1, "huge": 0}
    roomier = run(edges, labels, methods=[files["huge"]], task="similarity", memory_limit=6)
    assert set(roomier.table["status"]) == {"finished"}


def test_peak_memory_is_each_trials_own(tmp_path):
    edges, labels = write_graph(tmp_path)
    mine = write_method(tmp_path, "mine", "np.ones(2**17 * self.dim)")
    run(edges, labels, methods=[mine], task="similarity", params={"dim": [200, 50]})
    peaks = {one.data.params["dim"]: one.data.metrics["peak_mb"] for one in trial_runs("clubs")}
    assert peaks == {"200": pytest.approx(200, abs=20), "50": pytest.approx(50, abs=20)}


def test_the_estimate_covers_the_first_use_of_torch_in_a_worker(tmp_path):
    edges, labels = write_graph(tmp_path)
    settings = {"sdne.dim": [8], "sdne.epochs": [2], "sdne.optimizer": ["adam"]}
    table = run(edges, labels, methods=["sdne"], params=settings, task="classify", seeds=1).table
    estimate = registry.create("sdne", dim=8).memory(datasets.load(edges).dataset.graph)
    assert 0 < table["peak_mb"].max() < estimate / MB


def test_a_deleted_experiment_starts_afresh(tmp_path):
    edges, labels = write_graph(tmp_path)
    Experiment("clubs").client.delete_experiment(Experiment("clubs").id)
    assert run(edges, labels, methods=["cn"], task="similarity").verdicts[0].winner.label == "cn"


def test_results_of_a_newer_format_are_refused(monkeypatch):
    from nodebench.study.judge.results import Outcome, Status

    with monkeypatch.context() as patch:
        patch.setattr(outcomes, "FORMAT", outcomes.FORMAT + 1)
        data = outcomes.encode(Outcome(Status.FAILED))
    assert pd.read_parquet(io.BytesIO(data)).empty
    with pytest.raises(nodebench.NodebenchError, match="newer nodebench"):
        outcomes.decode(data)
