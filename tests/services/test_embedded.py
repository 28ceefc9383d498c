"""The DAGs on the real scheduler, with one start for all tests."""

from pathlib import Path

import httpx
import psutil
import pytest
from browser import browser_page  # noqa: F401
from deployments import (
    assert_each_trial_once,
    ended,
    runs_of,
    wait_for,
    write_graph,
    write_suite,
)

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.datasets import versions
from nodebench.servers import embedded
from nodebench.servers.client import ACTIVE, run_url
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


@pytest.fixture(scope="module")
def backfilled(started):
    """Three commands at once, two of them for the same dataset. Files are named as a user would."""
    suite = write_suite(started.folder, "jaccard", "degree")
    files = {name: write_graph(started.folder, name, seed) for seed, name in enumerate(("north", "south"))}
    commands = [
        started.start("backfill", files[name][0].name, "--labels", files[name][1].name, "--suite", suite.name)
        for name in ("north", "north", "south")
    ]
    return [ended(command) for command in commands]


def benchmarks_of(airflow, name):
    return [run for run in airflow.runs(jobs.BENCHMARK, order_by="id") if run["partition_key"] == name]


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


def test_backfill_gives_a_verdict_and_a_report_and_never_duplicates_work(servers, backfilled):
    for name, command in zip(("north", "north", "south"), backfilled, strict=True):
        report = next(line for line in command.stdout.splitlines() if line.startswith("Report:"))
        assert name in Path(report.removeprefix("Report:").strip()).read_text()
        assert "jaccard" in command.stdout
        assert str(settings.password_file()) in command.stdout
        assert_each_trial_once(name, 2)
    assert "running 2 trial(s) in 2 group(s)" in backfilled[2].stderr
    assert "jaccard (whole graph)" in backfilled[2].stderr
    assert sum("no trial is missing" in command.stderr for command in backfilled) == 1
    assert (
        "0 trials to run, 2 done" in servers.run("backfill", "north", "--suite=tiny.yaml", "--dry-run").stdout
    )


def test_the_scheduled_dag_reruns_only_what_changed(servers, backfilled):
    with (servers.folder / "south.csv").open("a") as edges:
        edges.write("n0,newcomer\n")
    with embedded.client() as airflow:
        assert airflow.call("GET", f"dags/{jobs.REFRESH}")["timetable_summary"] == "0 3 29 2 *"
        before = {name: len(benchmarks_of(airflow, name)) for name in ("north", "south")}
        refresh = airflow.trigger(jobs.REFRESH, {})
        wait_for(lambda: airflow.state(refresh) not in ACTIVE)
        assert airflow.state(refresh) == "success"
        assert len(benchmarks_of(airflow, "north")) == before["north"]
        assert [run["state"] for run in benchmarks_of(airflow, "south")[before["south"] :]] == ["success"]
    assert_each_trial_once("north", 2)
    assert_each_trial_once("south", 4)
    overview = open_store().read("reports/overview.html").decode()
    assert "north" in overview
    assert "south" in overview


def test_failed_validation_says_which_row_and_stops_everything(servers):
    (servers.folder / "bad.csv").write_text("source,target,weight\na,b,1\nb,c,-2\nc,a,1\n")
    refusal = servers.run("backfill", "bad.csv", code=1).stderr
    assert "bad.csv" in refusal
    assert "-2" in refusal
    assert "Traceback" not in refusal
    assert "bad" not in versions.registered()
    with embedded.client() as airflow:
        assert benchmarks_of(airflow, "bad") == []


def test_a_failing_method_fails_its_task_and_the_run_but_not_the_report(servers, tmp_path):
    edges, labels = write_graph(tmp_path, "east")
    (tmp_path / "broken.py").write_text(BROKEN_METHOD)
    suite = write_suite(tmp_path, "broken.py", "jaccard")
    # The servers were started without this setting; with it, the broken method needs both slots.
    command = servers.run(
        "backfill", edges, "--labels", labels, "--suite", suite, code=1, NODEBENCH_MEMORY_GB="4"
    )
    assert "out of order" in command.stderr
    assert "Report:" in command.stdout
    assert {run.data.tags["method"]: run.info.status for run in runs_of("east")} == {
        "broken": "FAILED",
        "jaccard": "FINISHED",
    }
    with embedded.client() as airflow:
        (run,) = benchmarks_of(airflow, "east")
        groups = [task for task in airflow.tasks(run) if task["map_index"] >= 0]
    assert run["state"] == "failed"
    assert {
        task["rendered_map_index"]: (task["state"], task["pool_slots"], task["try_number"]) for task in groups
    } == {
        "broken (whole graph)": ("failed", 2, 1),
        "jaccard (whole graph)": ("success", 1, 1),
    }


@pytest.mark.parametrize(
    ("form", "complaint"),
    [
        ({"dataset": "north", "sutie": "full"}, "no field 'sutie'"),
        ({"dataset": "nowhere"}, "No dataset is named 'nowhere'"),
        ({"dataset": "north", "methods": ["jaccard"], "options": {"params": {"colour": 1}}}, "colour"),
    ],
)
def test_a_wrong_form_fails_one_task_with_the_reason(servers, backfilled, form, complaint):
    with embedded.client() as airflow:
        run = airflow.trigger(jobs.BENCHMARK, form)
        wait_for(lambda: airflow.state(run) not in ACTIVE)
        assert airflow.state(run) == "failed"
        (failed,) = {task["task_id"] for task in airflow.tasks(run) if task["state"] == "failed"} - {
            jobs.WATCHER
        }
        assert complaint in airflow.value(run, failed, jobs.PROBLEM)


def test_reports_need_a_login_and_serve_nothing_else(servers, backfilled):
    pages = f"{settings.airflow_url()}{jobs.PAGES}"
    for path in ("/", "/frame.js", "/reports/north/tiny/report.html"):
        assert httpx.get(pages + path, trust_env=False, timeout=120).status_code == 401
    with embedded.client() as airflow:
        assert airflow.call("GET", f"{pages}/reports/north/tiny/about.json") == {}
        assert airflow.call("GET", f"{pages}/reports/north/none/report.html") == {}


@pytest.fixture
def page(servers, browser_page):  # noqa: F811
    """Logged in to Airflow."""
    page = browser_page
    page.context.set_default_timeout(180_000)
    page.goto(settings.airflow_url())
    page.locator("input[name=username]").fill(settings.AIRFLOW_USER)
    page.locator("input[name=password]").fill(settings.airflow_password())
    page.locator("button[type=submit]").click()
    page.get_by_role("link", name="Reports").wait_for()
    return page


def test_a_browser_opens_a_report_and_follows_links_to_mlflow(backfilled, page):
    page.get_by_role("link", name="Reports").click()
    north = page.frame_locator("iframe[title=Reports]").locator("article", has_text="north")

    with page.context.expect_page() as opened:
        north.get_by_role("link", name="Open in MLflow").click()
    assert opened.value.url.startswith(settings.mlflow_url())
    opened.value.frame_locator("iframe").get_by_text("jaccard").first.wait_for()
    opened.value.close()

    north.get_by_role("link", name="Report", exact=True).click()
    title = page.frame_locator("iframe[title=Reports]").get_by_role("heading", name="north", level=1)
    assert title.evaluate("() => window.origin") == "null"

    with embedded.client() as airflow:
        run = benchmarks_of(airflow, "south")[0]
        task = next(
            task for task in airflow.tasks(run) if task["rendered_map_index"] == "jaccard (whole graph)"
        )
    page.goto(f"{run_url(run)}/tasks/{task['task_id']}/mapped/{task['map_index']}/details")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="MLflow runs").click()
    opened.value.get_by_text("jaccard | similarity").first.wait_for()
    assert opened.value.get_by_text("degree | similarity").count() == 0


def test_the_form_in_a_browser_runs_only_the_new_method(servers, backfilled, page):
    page.goto(f"{settings.airflow_url()}/dags/{jobs.BENCHMARK}")
    page.get_by_role("button", name="Trigger").first.click()
    form = page.get_by_role("dialog")
    fields = {"dataset": "north", "suite": str(servers.folder / "tiny.yaml"), "methods": "jaccard\ncn"}
    for name, value in fields.items():
        form.locator(f"[name=element_{name}]").fill(value)
        form.locator(f"[name=element_{name}]").blur()
    with page.expect_response(lambda one: one.request.method == "POST" and "dagRuns" in one.url) as posted:
        form.get_by_role("button", name="Trigger", exact=True).click()
    run = posted.value.json()
    page.close()
    with embedded.client() as airflow:
        wait_for(lambda: airflow.state(run) not in ACTIVE)
        assert airflow.state(run) == "success"
        groups = [task["rendered_map_index"] for task in airflow.tasks(run) if task["map_index"] >= 0]
    assert groups == ["cn (whole graph)"]
    assert_each_trial_once("north", 3)
