"""The DAGs on the real scheduler."""

from pathlib import Path

import psutil
import pytest
from deployments import (
    assert_each_trial_once,
    finished,
    log_of,
    problems_of,
    runs_of,
    write_graph,
    write_suite,
)

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.datasets import versions
from nodebench.pipeline import history
from nodebench.servers import embedded
from nodebench.servers.client import run_url
from nodebench.store import open_store

pytestmark = [pytest.mark.xdist_group("servers"), pytest.mark.timeout(1800)]

BROKEN_METHOD = """
from nodebench.methods import Method

class Broken(Method):
    name = "broken"

    def fit(self, graph, seed):
        raise RuntimeError("<b>out of order</b>")

    def memory(self, graph):
        return 3 * 2**30
"""


def benchmarks_of(airflow, name):
    return [run for run in airflow.runs(jobs.BENCHMARK, order_by="id") if run["partition_key"] == name]


def groups_of(airflow, run):
    return [task for task in airflow.tasks(run) if task["map_index"] >= 0]


def test_the_servers_listen_on_loopback_only_and_keep_to_their_home(servers):
    everything = [process for name in embedded.COMMANDS for process in embedded.service(name).processes()]
    pids = {process.pid for process in everything}
    listening = [one.laddr for one in psutil.net_connections() if one.status == "LISTEN" and one.pid in pids]
    assert {f"http://{ip}:{port}" for ip, port in listening} == {
        settings.airflow_url(),
        settings.mlflow_url(),
    }
    assert list(servers.folder.glob("theirs*")) == []
    assert settings.password_file().stat().st_mode & 0o077 == 0
    assert settings.airflow_password() not in embedded.service("api-server").log.read_text()


def test_starting_twice_changes_nothing(servers):
    before = embedded.status()
    assert settings.airflow_url() in servers.run("up").stdout
    assert "nodebench down" in servers.run("up", "--slots", 5, code=1).stderr
    assert embedded.status() == before
    assert settings.mlflow_url() in servers.run("status").stdout


def test_backfill_gives_a_verdict_and_a_report_and_never_duplicates_work(servers, airflow, backfilled):
    for name, command in zip(("north", "north", "south"), backfilled, strict=True):
        report = next(line for line in command.stdout.splitlines() if line.startswith("Report:"))
        assert name in Path(report.removeprefix("Report:").strip()).read_text()
        assert "\n".join(history.main(name).verdict) in command.stdout
        assert str(settings.password_file()) in command.stdout
        assert_each_trial_once(name, 2)
    assert "running 2 trial(s)" in backfilled[2].stderr
    assert sum("no trial is missing" in command.stderr for command in backfilled) == 1

    (run,) = benchmarks_of(airflow, "south")
    logs = "\n".join(log_of(airflow, run, task) for task in groups_of(airflow, run))
    assert len([line for line in logs.splitlines() if "similarity" in line and "0." in line]) == 2


def test_the_form_in_a_browser_takes_what_people_type_and_runs_only_the_new_method(
    servers, airflow, backfilled, visit
):
    page = visit(f"/dags/{jobs.BENCHMARK}")
    page.get_by_role("button", name="Trigger").first.click()
    form = page.get_by_role("dialog")
    typed = {"dataset": " North", "suite": str(servers.folder / "tiny.yaml"), "methods": "CN,  Jaccard, "}
    for name, value in typed.items():
        form.locator(f"[name=element_{name}]").fill(value)
    assert form.locator("#list_methods option[value=jaccard]").count() == 1
    assert form.locator("#list_dataset option[value=demo]").count() == 1
    with page.expect_response(lambda one: one.request.method == "POST" and "dagRuns" in one.url) as posted:
        form.get_by_role("button", name="Trigger", exact=True).click()
    run = posted.value.json()
    page.goto("about:blank")
    assert finished(airflow, run)["state"] == "success"
    assert_each_trial_once("north", 3)

    (task,) = groups_of(airflow, run)
    page.goto(f"{run_url(run)}/tasks/{task['task_id']}/mapped/{task['map_index']}/details")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="MLflow runs").click()
    opened.value.get_by_text("jaccard").first.wait_for()


@pytest.mark.parametrize(
    ("form", "complaint"),
    [
        ({"dataset": "nowhere"}, "No dataset is named 'nowhere'"),
        ({"dataset": "south", "methods": ["cn"], "options": {"params": {"Dim": 16}}}, "Dim"),
    ],
)
def test_a_wrong_form_fails_one_task_and_the_run_gives_the_reason(airflow, backfilled, form, complaint):
    run = finished(airflow, airflow.trigger(jobs.BENCHMARK, form))
    assert run["state"] == "failed"
    (problem,) = problems_of(airflow, run).values()
    assert complaint in problem
    assert complaint in run["note"]


def test_the_schedule_repeats_the_main_study_of_what_changed(servers, airflow, backfilled):
    """North has a side study by now, and south a refused form."""
    with (servers.folder / "south.csv").open("a") as edges:
        edges.write("n0,newcomer\n")
    assert airflow.dag(jobs.REFRESH)["timetable_summary"] == "0 3 29 2 *"
    before = len(benchmarks_of(airflow, "north"))
    assert finished(airflow, airflow.trigger(jobs.REFRESH, {"budget": "1h"}))["state"] == "success"
    assert len(benchmarks_of(airflow, "north")) == before
    main = history.main("south")
    assert (main.digest, main.suite) == (versions.latest("south").digest, "tiny")
    assert main.request["options"]["budget"] == 3600
    assert_each_trial_once("south", 4)
    overview = open_store().read(history.OVERVIEW_KEY).decode()
    assert "north" in overview
    assert "south" in overview


def test_failed_validation_says_which_row_and_stops_everything(servers, airflow):
    (servers.folder / "bad.csv").write_text("source,target,weight\na,b,1\nb,c,-2\nc,a,1\n")
    refusal = servers.run("backfill", "bad.csv", code=1).stderr
    assert "bad.csv" in refusal
    assert "-2" in refusal
    assert "Traceback" not in refusal
    assert "bad" not in versions.registered()
    assert benchmarks_of(airflow, "bad") == []


def test_a_failing_method_fails_its_task_the_run_and_the_schedule_but_not_the_report(
    servers, airflow, tmp_path
):
    edges, labels = write_graph(tmp_path, "east")
    (tmp_path / "broken.py").write_text(BROKEN_METHOD)
    suite = write_suite(tmp_path, "broken.py", "cn")
    # The servers were started without this setting; with it, the broken method needs both slots.
    command = servers.run(
        "backfill", edges, "--labels", labels, "--suite", suite, code=1, NODEBENCH_MEMORY_GB="4"
    )
    assert "out of order" in command.stderr
    assert "Report:" in command.stdout
    statuses = {run.data.tags["method"]: run.info.status for run in runs_of("east")}
    assert statuses == {"broken": "FAILED", "cn": "FINISHED"}
    (run,) = benchmarks_of(airflow, "east")
    assert run["state"] == "failed"
    assert r"\<b\>out of order" in run["note"]
    (failed,) = (task for task in airflow.tasks(run) if task["state"] == "failed")
    assert failed["try_number"] == 1
    assert "in 2 of this machine's slots" in log_of(airflow, run, failed)

    refresh = finished(airflow, airflow.trigger(jobs.REFRESH, {}))
    assert refresh["state"] == "failed"
    assert "The benchmark failed for east" in refresh["note"]
