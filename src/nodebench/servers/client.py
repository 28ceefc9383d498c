"""The part of Airflow's REST API that nodebench calls."""

from datetime import datetime
from typing import Any, Self
from urllib.parse import quote

import httpx

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.errors import NodebenchError, Outage

Record = dict[str, Any]
ACTIVE = ("queued", "running")


class Unreachable(Outage):
    """Airflow gave no answer, or a server error. It may do better in a moment."""


def run_path(run: Record) -> str:
    """The same path names a run in the API and, with `runs` for `dagRuns`, in the UI."""
    return f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'], safe='')}"


def ui_url() -> str:
    """Airflow's UI as a browser reaches it."""
    theirs = "" if settings.setting("AIRFLOW_URL") else settings.setting("AIRFLOW_API")
    return theirs.rstrip("/") or settings.airflow_url()


def run_url(run: Record) -> str:
    return f"{ui_url()}/{run_path(run).replace('/dagRuns/', '/runs/', 1)}"


def _after(moment: str | None, since: float) -> bool:
    return moment is not None and datetime.fromisoformat(moment).timestamp() >= since


def _needs_login(response: httpx.Response) -> bool:
    invalid_token = response.status_code == httpx.codes.FORBIDDEN and "Invalid JWT" in response.text
    return response.status_code == httpx.codes.UNAUTHORIZED or invalid_token


class Airflow:
    """Logs in as `user`, with nodebench's Airflow password, unless it is given a token."""

    def __init__(self, url: str, user: str = settings.AIRFLOW_USER, token: str = "") -> None:
        self.url, self._user, self._token = url.rstrip("/"), user, token
        self._http = httpx.Client(base_url=f"{self.url}/api/v2/", timeout=120, trust_env=False)
        if token:
            self._http.headers["Authorization"] = f"Bearer {token}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def _send(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **arguments)
        except httpx.TransportError as error:
            raise Unreachable(f"Airflow does not answer at {self.url}: {error}") from None
        if response.is_server_error:
            raise Unreachable(f"Airflow at {self.url} answered {response.status_code} to {path}.")
        return response

    def _log_in(self) -> None:
        if self._token:
            raise NodebenchError(f"Airflow at {self.url} refused NODEBENCH_AIRFLOW_TOKEN.")
        self._http.headers.pop("Authorization", None)
        login = {"username": self._user, "password": settings.airflow_password()}
        response = self._send("POST", f"{self.url}/auth/token", json=login)
        if not response.is_success:
            raise NodebenchError(f"Airflow at {self.url} refused the password of {self._user}.")
        self._http.headers["Authorization"] = f"Bearer {response.json()['access_token']}"

    def call(self, method: str, path: str, body: Record | None = None, **query: Any) -> Record:
        """The answer, which is empty if there is no such thing."""
        response = self._send(method, path, json=body, params=query)
        if _needs_login(response):
            self._log_in()
            response = self._send(method, path, json=body, params=query)
        if response.status_code == httpx.codes.NOT_FOUND and method == "GET":
            return {}
        if not response.is_success:
            raise NodebenchError(f"Airflow refused {method} {path}: {response.text}")
        return response.json()

    def _all(self, path: str, field: str, **query: Any) -> list[Record]:
        found: list[Record] = []
        while page := self.call("GET", path, limit=100, offset=len(found), **query):
            found += page[field]
            if not page[field] or len(found) >= page["total_entries"]:
                break
        return found

    def healthy(self, component: str, since: float | None = None) -> bool:
        """`since` tells a restarted component's heartbeat from its predecessor's."""
        try:
            health = self.call("GET", "monitor/health")[component]
        except Unreachable:
            return False
        beats = since is None or _after(health[f"latest_{component}_heartbeat"], since)
        return health["status"] == "healthy" and beats

    def has_parsed_dags(self, since: float = 0) -> bool:
        for error in self._all("importErrors", "import_errors"):
            if _after(error["timestamp"], since):
                raise NodebenchError(f"Airflow cannot load {error['filename']}:\n{error['stack_trace']}")
        parsed = {
            dag["dag_id"] for dag in self._all("dags", "dags") if _after(dag["last_parsed_time"], since)
        }
        return parsed >= set(jobs.DAGS)

    def set_pool(self, name: str, slots: int) -> None:
        pool = {"name": name, "slots": slots, "description": "One slot is a core and its share of memory."}
        self.call(
            "PATCH",
            "pools",
            {"actions": [{"action": "create", "entities": [pool], "action_on_existence": "overwrite"}]},
        )

    def trigger(self, dag: str, conf: Record) -> Record:
        return self.call("POST", f"dags/{dag}/dagRuns", {"logical_date": None, "conf": conf})

    def dag(self, dag: str) -> Record:
        return self.call("GET", f"dags/{dag}")

    def refuse_if_paused(self, dag: str) -> None:
        if self.dag(dag).get("is_paused"):
            raise NodebenchError(f"The {dag} DAG is paused. Resume it at {ui_url()}/dags/{dag}")

    def runs(self, dag: str = "~", **query: Any) -> list[Record]:
        return self._all(f"dags/{dag}/dagRuns", "dag_runs", **query)

    def current(self, run: Record) -> Record:
        return self.call("GET", run_path(run)) or {"state": "deleted"}

    def state(self, run: Record) -> str:
        return self.current(run)["state"]

    def tasks(self, run: Record) -> list[Record]:
        return self._all(f"{run_path(run)}/taskInstances", "task_instances", order_by="id")

    def value(self, run: Record, task: str, key: str = "return_value", map_index: int = -1) -> Any:
        """What a task left in XCom, or None."""
        path = f"{run_path(run)}/taskInstances/{task}/xcomEntries/{key}"
        return self.call("GET", path, map_index=map_index).get("value")

    def triggered_by(self, run: Record) -> Record | None:
        """The run that this run's asset event started, once the scheduler has created it."""
        source = {"source_dag_id": run["dag_id"], "source_run_id": run["dag_run_id"]}
        for event in self._all("assets/events", "asset_events", **source):
            for created in event["created_dagruns"]:
                if created["dag_id"] == jobs.BENCHMARK:  # a team's DAGs may follow the asset too
                    return created | {"dag_run_id": created["run_id"]}
        return None

    def cancel_active_runs(self) -> int:
        active = self.runs(state=ACTIVE)
        for run in active:
            self.call("PATCH", run_path(run), {"state": "failed"})
        return len(active)
