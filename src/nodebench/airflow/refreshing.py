"""The tasks of the scheduled DAG."""

import json
from typing import Any

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from nodebench.airflow import answers, forms, jobs, places, tasks
from nodebench.airflow.step import DATASETS, look_again_later
from nodebench.errors import NodebenchError
from nodebench.store import open_store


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


def overview() -> str:
    """Wait for the benchmarks that this run started, write the report across datasets, and fail if any did."""
    from nodebench.pipeline import history

    context = get_current_context()
    run = context["dag_run"]
    recent = context["inlet_events"][DATASETS].after(run.run_after.isoformat())
    ours = [
        event for event in recent if (event.source_dag_id, event.source_run_id) == (run.dag_id, run.run_id)
    ]
    if any(not event.created_dagruns for event in ours) and context["ti"].get_dag(jobs.BENCHMARK).is_paused:
        raise NodebenchError(f"The {jobs.BENCHMARK} DAG is paused, so what changed was not benchmarked.")
    started = [one for event in ours for one in event.created_dagruns if one.dag_id == jobs.BENCHMARK]
    if len(started) < len(ours) or any(one.state in ("queued", "running") for one in started):
        look_again_later()
    key = history.overview()
    if failed := [f"{one.partition_key} (run {one.run_id})" for one in started if one.state != "success"]:
        raise NodebenchError(f"The benchmark failed for {', '.join(failed)}.")
    return key
