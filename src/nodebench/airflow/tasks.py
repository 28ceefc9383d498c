"""The bodies of the DAGs' tasks. Each calls the pipeline that `nodebench run` calls.

A job is JSON: the pipeline's `request`, the `settings` to run it with, and the `url` of its MLflow runs.
The pipeline is imported inside the functions, to keep the parsing of DAG files quick.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import PokeReturnValue, Variable, get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from nodebench import settings
from nodebench.airflow import forms, jobs
from nodebench.airflow.steps import DATASETS, link_to, log, step, task_instance
from nodebench.digests import digest
from nodebench.errors import NodebenchError
from nodebench.pipeline import STAGES, Stage
from nodebench.store import open_store

if TYPE_CHECKING:
    from nodebench.datasets.versions import Version
    from nodebench.study.plan.request import Options, Request

Json = dict[str, Any]


def _options(fields: Json) -> "Options":
    from nodebench.study.plan.request import checked_options, prepare

    return prepare(checked_options(**fields))


def _job(version: "Version", options: "Options", chosen: Json | None) -> Json:
    from nodebench.study.plan.request import Request
    from nodebench.tracking import Experiment

    link_to(url := Experiment(version.name).url())
    request = Request(dataset=version.name, digest=version.digest, options=options)
    return {"request": request.model_dump(mode="json"), "settings": chosen, "url": url}


def _announce(job: Json) -> str:
    name: str = job["request"]["dataset"]
    event = get_current_context()["outlet_events"][DATASETS]
    event.extra = job
    event.add_partitions(name)
    return name


def _filled_in(form: Json) -> Json:
    given = dict(get_current_context()["params"])
    forms.refuse_unknown(given, form)
    jobs.adopt_settings(given["settings"])
    return given


@step
def ingest() -> str:
    """Read, validate and store a dataset, which starts its benchmark."""
    from nodebench.datasets import versions
    from nodebench.pipeline import steps

    link_to(settings.mlflow_url())
    given = _filled_in(forms.ingest_form())
    options = _options(forms.study_options(given))
    source = versions.source_of(given["source"], **forms.read_options(given))
    version = steps.ingest(source, given["name"] or None, accept_changes=given["accept_changes"])
    versions.register(source, version.name)
    return _announce(_job(version, options, given["settings"]))


def _job_of_this_run() -> Json:
    from nodebench.datasets import versions

    if events := get_current_context()["triggering_asset_events"].get(DATASETS):
        return max(events, key=lambda event: event.timestamp).extra
    given = _filled_in(forms.benchmark_form())
    if (version := versions.latest(given["dataset"])) is None:
        raise NodebenchError(
            f"No dataset is named {given['dataset']!r}. Run the {jobs.INGEST} DAG on it first."
        )
    return _job(version, _options(forms.study_options(given)), given["settings"])


def _last_turn(name: str) -> Json | None:
    return Variable.get(f"benchmark of {name}", None, deserialize_json=True)


def _ended_up(turn: Json, *states: str) -> bool:
    return task_instance().get_dr_count(jobs.BENCHMARK, run_ids=[turn["run"]], states=list(states)) > 0


@step
def take_turn() -> PokeReturnValue:
    """Wait until no other run benchmarks this dataset. Only one such task runs at a time."""
    job, run = _job_of_this_run(), task_instance().run_id
    name = job["request"]["dataset"]
    link_to(job["url"])
    last = _last_turn(name)
    if last and last["run"] != run and _ended_up(last, "queued", "running"):
        log.info("Waiting for %s, which is benchmarking %s.", last["run"], name)
        return PokeReturnValue(False)
    Variable.set(f"benchmark of {name}", {"run": run, "job": job}, serialize_json=True)
    return PokeReturnValue(True, job)


@contextmanager
def _working_on(job: Json) -> Iterator["Request"]:
    from nodebench.pipeline import steps

    jobs.adopt_settings(job["settings"])
    link_to(job["url"])
    request = steps.Request.model_validate(job["request"])
    # Tasks share the lock that `nodebench run` holds alone, so the two take turns.
    lock_file = Path(steps.dataset_lock(request.dataset).lock_file)
    lock_file.parent.mkdir(exist_ok=True)
    with lock_file.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield request


def _skip_if_never_planned() -> None:
    """Tasks that outlast a failed trial would also outlast a wrong form or a failed plan."""
    this = task_instance()
    first_tasks = [take_turn.__name__, f"{STAGES[0]}.plan"]
    if this.get_ti_count(this.dag_id, run_ids=[this.run_id], task_ids=first_tasks, states=["failed"]):
        raise AirflowSkipException("The study could not be planned.")


@step
def plan(job: Json, stage: Stage) -> list[Json]:
    from nodebench.pipeline import steps

    _skip_if_never_planned()
    with _working_on(job) as request:
        groups = steps.plan(request, stage)
    if not groups:
        raise AirflowSkipException("No trial is missing.")
    planned, store = [], open_store()
    for group in groups:
        # A group lists all its trials, which is too much for Airflow's database.
        text = group.model_dump_json().encode()
        store.write(key := f"plans/{digest(text)}.json", text)
        planned.append(
            {"name": group.name, "trials": group.trials, "slots": jobs.size_for(group.memory), "key": key}
        )
    return planned


def groups_taking(slots: int, planned: list[Json], job: Json) -> list[Json]:
    link_to(job["url"])
    return [group for group in planned if group["slots"] == slots]


@step
def run_group(job: Json, group: Json) -> None:
    from nodebench.pipeline import steps

    with _working_on(job) as request:
        result = steps.run_group(request, steps.Group.model_validate_json(open_store().read(group["key"])))
    link_to(result.url)
    if result.failures:
        raise NodebenchError("\n".join(result.failures))


@step
def report(job: Json) -> Json:
    from nodebench.pipeline import steps

    _skip_if_never_planned()
    with _working_on(job) as request:
        finished, published = steps.conclude(steps.StudyState(request))
    link_to(finished.url)
    log.info("%s", "\n".join([*finished.verdict, *published]))
    return {
        "key": finished.report_key,
        "verdict": finished.verdict,
        "published": published,
        "url": finished.url,
    }


@step
def registered() -> list[str]:
    from nodebench.datasets import versions

    return sorted(versions.registered())


def _last_attempt(name: str) -> tuple[Json, bool]:
    """The dataset's latest job, by Airflow or by `nodebench run`, and whether it needs no repeating."""
    from nodebench.pipeline import steps

    turn = _last_turn(name)
    reported = next((one for one in steps.reports() if one.dataset == name), None)
    if turn and (reported is None or turn["job"]["request"]["started"] >= reported.request.started):
        return turn["job"], _ended_up(turn, "queued", "running", "success")
    request = reported.request.model_dump(mode="json") if reported else {"options": {}}
    return {"request": request, "settings": None}, reported is not None and not reported.failures


@step
def reread(name: str) -> str:
    """Ingest a source again. Unless that version was benchmarked in full, repeat its last job on it."""
    from nodebench.pipeline import steps

    link_to(settings.mlflow_url())
    job, sound = _last_attempt(name)
    jobs.adopt_settings(job["settings"])
    version = steps.ingest(name)
    if sound and job["request"]["digest"] == version.digest:
        raise AirflowSkipException(f"{name} has not changed.")
    return _announce(_job(version, _options(job["request"]["options"] | {"force": False}), job["settings"]))


def benchmarks_ended() -> bool:
    # The first look could come before the scheduler has turned the asset events into runs.
    if get_current_context()["task_reschedule_count"] == 0:
        return False
    return task_instance().get_dr_count(jobs.BENCHMARK, states=["queued", "running"]) == 0


@step
def overview() -> str:
    from nodebench.pipeline import steps

    link_to(settings.mlflow_url())
    return steps.overview()
