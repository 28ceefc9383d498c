"""The tasks of the scheduled DAG."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from nodebench.airflow import answers, forms, jobs, places, tasks
from nodebench.airflow.step import DATASETS, look_again_later
from nodebench.errors import NodebenchError
from nodebench.store import open_store

# The scheduler turns an event into a run within seconds, or else never.
TIME_TO_START = timedelta(minutes=3)


def registered() -> list[dict[str, Any]]:
    from nodebench.datasets import versions

    marks = places.here()
    return [{"name": name, "marks": marks} for name in sorted(versions.registered())]


def reread(*, name: str, marks: dict[str, str]) -> str:
    """Ingest a source again. Unless its main study covers that version in full, repeat the study on it."""
    from nodebench.pipeline import history, steps
    from nodebench.study.plan.request import checked_options, prepare

    places.require(marks)
    budget = answers.read(forms.refresh_form(), get_current_context()["dag_run"].conf or {})["budget"]
    store, key = open_store(), tasks.settings_key(name)
    chosen = jobs.adopt_settings(json.loads(store.read(key)) if store.exists(key) else {})
    version, main = steps.ingest(name), history.main(name)
    if main and main.digest == version.digest and main.complete:
        raise AirflowSkipException(f"{name} has not changed.")
    options = history.standing_options(name)
    if budget is not None:
        options = checked_options(**dict(options) | {"budget": budget})
    return tasks.announce(tasks.checked_job(version, prepare(options), chosen))


def _benchmark_of(event: Any) -> Any:
    """The run that an asset event started, if any. A team's DAGs may follow the asset too."""
    return next((run for run in event.created_dagruns if run.dag_id == jobs.BENCHMARK), None)


def _is_awaited(event: Any) -> bool:
    if run := _benchmark_of(event):
        return run.state in ("queued", "running")
    return datetime.now(UTC) - event.timestamp < TIME_TO_START


def overview() -> str:
    """Wait for the benchmarks that this run started, write the report across datasets, and fail if any did."""
    from nodebench.pipeline import history

    context = get_current_context()
    this_run = context["dag_run"]
    ours = {
        event.partition_key: event
        for event in context["inlet_events"][DATASETS].after(this_run.run_after.isoformat())
        if (event.source_dag_id, event.source_run_id) == (this_run.dag_id, this_run.run_id)
    }
    if any(map(_is_awaited, ours.values())):
        look_again_later()
    key = history.overview()
    started = {name: _benchmark_of(event) for name, event in ours.items()}
    if dropped := [name for name, run in started.items() if run is None]:
        raise NodebenchError(f"No benchmark started for {', '.join(dropped)}. Is {jobs.BENCHMARK} paused?")
    if failed := [f"{name} (run {run.run_id})" for name, run in started.items() if run.state != "success"]:
        raise NodebenchError(f"The benchmark failed for {', '.join(failed)}.")
    return key
