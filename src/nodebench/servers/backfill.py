"""Sending datasets through Airflow, and following their runs to the end."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.errors import NodebenchError
from nodebench.pipeline import STAGES
from nodebench.servers import embedded
from nodebench.servers.client import ACTIVE, Airflow, Record, Unreachable, run_url
from nodebench.servers.embedded import Say
from nodebench.store import FolderStore, open_store

OUTAGE_SECONDS = 300
REVIVALS = 5


class LeftRunning(Exception):
    """The user stopped waiting, and the runs go on."""


@dataclass
class Result:
    name: str
    run_url: str
    problems: list[str]
    """Empty only if all went well."""
    report: dict[str, Any] | None = None
    """Its store `key`, its `verdict` lines and the `url` of its MLflow runs."""
    published: list[str] = field(default_factory=list)


def _label(task: Record) -> str:
    return task["rendered_map_index"] if task["map_index"] >= 0 else task["task_id"]


class Follower:
    """One dataset's way through the ingest DAG and then the benchmark DAG."""

    def __init__(self, airflow: Airflow, name: str, conf: Record, say: Say) -> None:
        self.airflow, self.name, self._say = airflow, name, say
        self.run = airflow.trigger(jobs.INGEST, conf)
        self._told: set[str] = set()
        self._tell("reading and validating")

    def _tell(self, news: str, once_per: str = "") -> None:
        if (once_per or news) not in self._told:
            self._told.add(once_per or news)
            self._say(f"{self.name}: {news}")

    def poll(self) -> Result | None:
        state = self.airflow.state(self.run)
        if state == "success" and self.run["dag_id"] == jobs.INGEST:
            self.airflow.refuse_if_paused(jobs.BENCHMARK)
            self.name = self.airflow.value(self.run, "ingest") or self.name
            if benchmark := self.airflow.triggered_by(self.run):
                self.run = benchmark
                self._tell(f"benchmarking at {run_url(benchmark)}")
            return None
        tasks = self.airflow.tasks(self.run)
        self._tell_progress(tasks)
        return None if state in ACTIVE else self._result(state, tasks)

    def _problem(self, task: Record) -> str | None:
        return self.airflow.value(self.run, task["task_id"], jobs.PROBLEM, task["map_index"])

    def _tell_plans(self, tasks: list[Record]) -> None:
        for task in tasks:
            if (
                task["task_id"].endswith(".plan")
                and task["state"] == "success"
                and task["id"] not in self._told
            ):
                groups = self.airflow.value(self.run, task["task_id"]) or []
                trials = sum(group["trials"] for group in groups)
                self._tell(f"running {trials:,} trial(s) in {len(groups)} group(s)", task["id"])

    def _tell_progress(self, tasks: list[Record]) -> None:
        self._tell_plans(tasks)
        groups = [task for task in tasks if task["map_index"] >= 0]
        ended = sorted(
            (task for task in groups if task["state"] in ("success", "failed")), key=lambda t: t["end_date"]
        )
        for count, task in enumerate(ended, start=1):
            outcome = f"{task['duration'] or 0:.0f} s" if task["state"] == "success" else "FAILED"
            self._tell(f"[{count}/{len(groups)}] {_label(task)}, {outcome}", task["id"])
        for task in tasks:
            if task["state"] == "up_for_retry":
                self._tell(f"{_label(task)} was interrupted and will be tried again", f"retry {task['id']}")
            elif (task["task_id"], task["state"]) == ("take_turn", "up_for_reschedule"):
                self._tell("waiting for another run on this dataset to end")
            elif (task["task_id"], task["state"]) == (f"{STAGES[0]}.plan", "skipped"):
                self._tell("no trial is missing")
            elif (task["task_id"], task["state"]) == ("report", "running"):
                self._tell("writing the report and publishing the winners")

    def _result(self, state: str, tasks: list[Record]) -> Result:
        failed = [task for task in tasks if task["state"] == "failed" and task["task_id"] != jobs.WATCHER]
        problems = [self._problem(task) or f"{_label(task)} was stopped." for task in failed]
        if state != "success" and not problems:
            problems = ["The run was cancelled."]
        result = Result(self.name, run_url(self.run), list(dict.fromkeys(problems)))
        if self.run["dag_id"] == jobs.BENCHMARK:
            result.report = self.airflow.value(self.run, "report")
            result.published = result.report["published"] if result.report else []
        return result


def _follow(followers: Sequence[Follower], revive: Callable[[], bool]) -> Iterator[Result]:
    """Each result as it comes. `revive` restarts servers that died, and says whether any had."""
    waiting, revivals = list(followers), 0
    began = answered = time.monotonic()
    while waiting:
        # Asking costs the servers time that the trials could use, so ask less often as the study goes on.
        time.sleep(min(1 + (time.monotonic() - began) / 60, 10))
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
    cluster = settings.setting("AIRFLOW_API")
    return Airflow(cluster) if cluster else embedded.client()


def _wait_for_cluster(airflow: Airflow, say: Say) -> None:
    """Compose returns before the servers in its containers are ready."""

    def ready() -> bool:
        return airflow.healthy("metadatabase") and airflow.has_parsed_dags()

    deadline = time.monotonic() + OUTAGE_SECONDS
    if not ready():
        say(f"Waiting for Airflow at {airflow.url}.")
        while not ready():
            if time.monotonic() > deadline:
                raise NodebenchError(f"Airflow at {airflow.url} was not ready within {OUTAGE_SECONDS} s.")
            time.sleep(1)


def run(forms: Mapping[str, Record], servers: Mapping[str, object], say: Say) -> Iterator[Result]:
    """Trigger one ingest per form, on the cluster that NODEBENCH_AIRFLOW_API names or else on this machine."""
    cluster = settings.setting("AIRFLOW_API")
    if not cluster:
        embedded.up(servers, say)
    with connect() as airflow:
        if cluster:
            _wait_for_cluster(airflow, say)
        airflow.refuse_if_paused(jobs.INGEST)
        airflow.refuse_if_paused(jobs.BENCHMARK)
        try:
            followers = [Follower(airflow, name, form, say) for name, form in forms.items()]
            yield from _follow(followers, lambda: not cluster and embedded.revive(say))
        except KeyboardInterrupt:
            raise LeftRunning from None


def report_addresses(report: Record) -> list[str]:
    """As a file, if the store is a folder, and in MLflow."""
    store = open_store()
    file = [str(store.root.absolute() / report["key"])] if isinstance(store, FolderStore) else []
    return [*file, report["url"]]
