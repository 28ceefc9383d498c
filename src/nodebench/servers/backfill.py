"""Sending datasets through Airflow, and following their runs to the end."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.errors import NodebenchError
from nodebench.pipeline import STAGES
from nodebench.servers import embedded
from nodebench.servers.client import ACTIVE, Airflow, Record, Unreachable, run_url, ui_url
from nodebench.servers.embedded import Say
from nodebench.servers.submission import Submission
from nodebench.store import FolderStore, open_store

OUTAGE_SECONDS = 300
PARSING_SECONDS = 120
REVIVALS = 5
FIRST_TASK = f"{STAGES[0]}.plan"


class LeftRunning(Exception):
    """The user stopped waiting, and the runs go on."""


@dataclass
class Result:
    name: str
    run_url: str
    problems: list[str]
    """Empty only if all went well."""
    report: dict[str, Any] | None = None
    """What the task `report` returned."""


def _label(task: Record) -> str:
    return task["rendered_map_index"] if task["map_index"] >= 0 else task["task_id"]


class Follower:
    """One dataset's way through the ingest DAG and then the benchmark DAG."""

    def __init__(self, airflow: Airflow, name: str, submission: Submission, say: Say) -> None:
        self.airflow, self.name, self._say = airflow, name, say
        self.run = airflow.trigger(submission.dag, submission.form)
        self._told: set[str] = set()
        self._in_trials, self._last_news = False, time.monotonic()
        self._tell("reading and validating")

    def pause(self) -> float:
        """Asking costs the servers time that trials could use. So ask often only when an end is near."""
        quiet = time.monotonic() - self._last_news
        return min((1.5 if self._in_trials else 0.3) + quiet / 30, 10)

    def _tell(self, news: str, once_per: str = "") -> None:
        if (once_per or news) not in self._told:
            self._told.add(once_per or news)
            self._last_news = time.monotonic()
            self._say(f"{self.name}: {news}")

    def poll(self) -> Result | None:
        run = self.airflow.current(self.run)
        if self.run["dag_id"] == jobs.INGEST and run["state"] in (*ACTIVE, "success"):
            if run["state"] == "success":
                self._go_on_to_benchmark()
            return None
        tasks = self.airflow.tasks(self.run)
        self._tell_progress(tasks)
        return None if run["state"] in ACTIVE else self._result(run, tasks)

    def _go_on_to_benchmark(self) -> None:
        if benchmark := self.airflow.triggered_by(self.run):
            self.name, self.run = benchmark["partition_key"] or self.name, benchmark
            self._tell(f"benchmarking at {run_url(benchmark)}")
        else:
            self.airflow.refuse_if_paused(jobs.BENCHMARK)

    def _tell_plan(self, task: Record) -> None:
        groups = self.airflow.value(self.run, task["task_id"]) or []
        if trials := sum(group["trials"] for group in groups):
            self._tell(f"running {trials:,} trial(s) in {len(groups)} group(s)", task["id"])
        elif task["task_id"] == FIRST_TASK:
            self._tell("no trial is missing")
        self._told.add(task["id"])

    def _tell_progress(self, tasks: list[Record]) -> None:
        for task in tasks:
            if (
                task["task_id"].endswith(".plan")
                and task["state"] == "success"
                and task["id"] not in self._told
            ):
                self._tell_plan(task)
        groups = [task for task in tasks if task["map_index"] >= 0]
        ended = sorted(
            (task for task in groups if task["state"] in ("success", "failed")), key=lambda t: t["end_date"]
        )
        self._in_trials = len(ended) < len(groups)
        for count, task in enumerate(ended, start=1):
            outcome = f"{task['duration'] or 0:.0f} s" if task["state"] == "success" else "FAILED"
            self._tell(f"[{count}/{len(groups)}] {_label(task)}, {outcome}", task["id"])
        for task in tasks:
            if task["state"] == "up_for_retry":
                self._tell(f"{_label(task)} was interrupted and will be tried again", f"retry {task['id']}")
            elif (task["task_id"], task["state"]) == (FIRST_TASK, "up_for_reschedule"):
                self._tell("waiting for another run to end")
            elif (task["task_id"], task["state"]) == ("report", "running"):
                self._tell("publishing the winners and writing the report")

    def _problem(self, task: Record) -> str:
        problem = self.airflow.value(self.run, task["task_id"], jobs.PROBLEM_WITH_FLAGS, task["map_index"])
        return problem or f"{_label(task)} was stopped."

    def _result(self, run: Record, tasks: list[Record]) -> Result:
        problems = [self._problem(task) for task in tasks if task["state"] == "failed"]
        if run["state"] != "success" and not problems:
            problems = [(run.get("note") or "The run was cancelled.").removeprefix(jobs.FAILED)]
        report = self.airflow.value(self.run, "report") if self.run["dag_id"] == jobs.BENCHMARK else None
        return Result(self.name, run_url(self.run), list(dict.fromkeys(problems)), report)


def _follow(followers: Sequence[Follower], revive: Callable[[], bool]) -> Iterator[Result]:
    """Each result as it comes. `revive` restarts servers that died, and says whether any had."""
    waiting, revivals = list(followers), 0
    answered = time.monotonic()
    while waiting:
        time.sleep(min(follower.pause() for follower in waiting) * len(waiting) ** 0.5)
        revivals += revive()
        if revivals > REVIVALS:
            raise NodebenchError("The servers keep stopping. `nodebench status` says where their logs are.")
        try:
            for follower in list(waiting):
                if result := follower.poll():
                    waiting.remove(follower)
                    yield result
            answered = time.monotonic()
        except Unreachable:
            if time.monotonic() - answered > OUTAGE_SECONDS:
                raise


def connect() -> Airflow:
    """To the Airflow that NODEBENCH_AIRFLOW_API names, or else to the one on this machine."""
    if not (url := settings.setting("AIRFLOW_API")):
        return embedded.client()
    token = settings.setting("AIRFLOW_TOKEN")
    if not (token or settings.setting("AIRFLOW_PASSWORD")):
        raise NodebenchError(
            f"To log in at {url}, set NODEBENCH_AIRFLOW_USER and NODEBENCH_AIRFLOW_PASSWORD, "
            "or NODEBENCH_AIRFLOW_TOKEN."
        )
    return Airflow(url, settings.setting("AIRFLOW_USER", settings.AIRFLOW_USER), token)


def _wait_until(ready: Callable[[], object], seconds: float, news: str, failure: str, say: Say) -> None:
    deadline = time.monotonic() + seconds
    if not ready():
        say(news)
        while not ready():
            if time.monotonic() > deadline:
                raise NodebenchError(failure)
            time.sleep(1)


def _wait_for_theirs(airflow: Airflow, say: Say) -> None:
    """Compose returns before the servers in its containers are ready."""
    _wait_until(
        lambda: airflow.healthy("metadatabase"),
        OUTAGE_SECONDS,
        f"Waiting for Airflow at {airflow.url}.",
        f"Airflow at {airflow.url} was not ready within {OUTAGE_SECONDS} s.",
        say,
    )
    _wait_until(
        lambda: airflow.dag(jobs.INGEST) and airflow.dag(jobs.BENCHMARK),
        PARSING_SECONDS,
        f"Waiting for Airflow to find the DAGs {jobs.INGEST} and {jobs.BENCHMARK}.",
        f"Airflow at {airflow.url} has no DAGs {jobs.INGEST} and {jobs.BENCHMARK}. `nodebench add-dags` adds "
        "them. If they have a prefix there, set NODEBENCH_DAG_PREFIX here too.",
        say,
    )


def run(submissions: Mapping[str, Submission], servers: Mapping[str, object], say: Say) -> Iterator[Result]:
    """Trigger one run per dataset. The servers on this machine are started if they are the ones to use."""
    theirs = settings.setting("AIRFLOW_API")
    if not theirs:
        embedded.up(servers, say)
    with connect() as airflow:
        if theirs:
            _wait_for_theirs(airflow, say)
        airflow.refuse_if_paused(jobs.INGEST)
        airflow.refuse_if_paused(jobs.BENCHMARK)
        try:
            followers = [Follower(airflow, name, one, say) for name, one in submissions.items()]
            yield from _follow(followers, lambda: not theirs and embedded.revive(say))
        except KeyboardInterrupt:
            raise LeftRunning from None


def report_addresses(report: Record) -> list[str]:
    """As a file, if the store is a folder; in Airflow; and in MLflow."""
    store = open_store()
    file = [str(store.root.absolute() / report["key"])] if isinstance(store, FolderStore) else []
    return [*file, f"{ui_url()}{jobs.PAGES}/{report['key']}", report["url"]]
