"""A home written by the first release opens whole. That release's own code writes it."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from records.views import best_runs
from studies import write_graph

import nodebench
from nodebench import report
from nodebench.datasets import versions
from nodebench.pipeline import history
from nodebench.store import open_store
from nodebench.study.records import fits
from nodebench.tracking import Experiment, models, outcomes

pytestmark = pytest.mark.slow

RELEASE = "f8deab4"
NODES = ["007", "Zoë Q", "n45", "nobody"]
MODELS = ["clubs-similarity", "clubs-links", "clubs-classify"]
OLD_PROGRAM = f"""
import json, shutil
import pandas as pd
import nodebench

def study(**options):
    return nodebench.run("clubs.csv", labels="clubs-labels.csv", splits=1, seeds=1, threads=1, **options)

if __name__ == "__main__":
    study(methods=["degree"], task="similarity")
    shutil.copy("second.csv", "clubs.csv")
    result = study(suite="old.yaml", out="out")
    asked = pd.DataFrame({{"node": {NODES!r}}})
    answers = {{name: nodebench.load_model(name).predict(asked).to_json() for name in {MODELS!r}}}
    tied = {{verdict.task: [entry.label for entry in verdict.tied] for verdict in result.verdicts}}
    with open("old.json", "w") as file:
        json.dump({{"code": nodebench.__file__, "text": result.text, "answers": answers, "tied": tied}}, file)
"""
OLD_SUITE = """
tasks:
  similarity: {methods: [degree, {method: netmf, grid: {dim: [4, 8]}}]}
  classify: {methods: [degree, {method: netmf, grid: {dim: [8]}}]}
  links: {methods: [{method: stack, grid: {}}]}
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    archive = subprocess.run(
        ["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[1], capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"needs commit {RELEASE}, which this clone lacks")
    folder = tmp_path_factory.mktemp("first-release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    write_graph(folder)
    write_graph(folder, "second", seed=2)
    (folder / "old.yaml").write_text(OLD_SUITE)
    (folder / "program.py").write_text(OLD_PROGRAM)
    environment = os.environ | {"PYTHONPATH": str(folder / "src"), "NODEBENCH_HOME": str(folder / "home")}
    subprocess.run([sys.executable, "program.py"], cwd=folder, env=environment, check=True)
    said = json.loads((folder / "old.json").read_text())
    assert Path(said["code"]).is_relative_to(folder)
    return folder, said


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_versions_fits_trials_and_reports_open(old, home):
    folder, said = old
    shutil.copytree(folder / "home", home)

    listed = versions.history("clubs")
    assert [versions.open_dataset(one.digest).graph.node_count for one in listed] == [90, 90]
    keys = open_store().keys("fits")
    assert len(keys) == 2
    assert all(fits.load(Path(key).stem) for key in keys)
    experiment = Experiment("clubs")
    trials = list(experiment.runs(kind="trial"))
    assert len(trials) > 6
    for run in trials:
        assert len(outcomes.decode(experiment.read_artifact(run.info.run_id, "results.parquet")).table)

    main, first = history.studies("clubs")
    assert history.main("clubs").id == main.id
    assert [first.digest, main.digest] == [one.digest for one in listed]
    assert said["text"].startswith("\n".join(main.verdict))
    assert {verdict.task: verdict.tied for verdict in main.verdicts} == said["tied"]
    assert report.results_csv(main) == (folder / "out/results.csv").read_text()
    assert history.read_file(main, "report.html") == (folder / "out/report.html").read_bytes()
    assert list(history.standing_options("clubs").loaded_suite().tasks) == ["similarity", "classify", "links"]
    assert history.staleness("clubs") is None
    assert "netmf" in history.overview_html()


@pytest.mark.parametrize("name", MODELS)
def test_champions_answer_as_they_did(old, home, name):
    folder, said = old
    shutil.copytree(folder / "home", home)
    before = pd.read_json(io.StringIO(said["answers"][name]), dtype=False)
    answer = nodebench.load_model(name).predict(pd.DataFrame({"node": NODES}))
    now = pd.read_json(io.StringIO(answer.to_json()), dtype=False)
    pd.testing.assert_frame_equal(now[before.columns], before, atol=1e-4)


def test_a_new_study_joins_the_old_ones_and_leaves_the_original_home_alone(old, home):
    folder, _ = old
    shutil.copytree(folder / "home", home)
    original = contents(folder / "home")
    labels = folder / "clubs-labels.csv"
    result = nodebench.run(
        folder / "clubs.csv", labels=labels, methods=["degree"], task="similarity", splits=1
    )

    side, main, _ = history.studies("clubs")
    assert history.main("clubs").id == main.id
    assert side.side_reason
    assert "netmf had won" in result.html
    assert "do not compare" in result.html
    champion = models.champion("clubs-similarity")
    assert champion.reference == "netmf"
    assert champion.source.startswith(home.as_uri())

    best = best_runs()
    assert set(best) == {
        ("similarity", "degree"),
        ("classify", "netmf"),
        ("classify", "degree"),
        ("links", "stack"),
    }
    kept = main.winners()["links"]
    assert best["links", "stack"].metrics[kept["metric"]] == kept["value"]
    assert contents(folder / "home") == original
