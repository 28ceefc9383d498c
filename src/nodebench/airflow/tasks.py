"""The tasks that ingest and benchmark a dataset. Each calls the pipeline that `nodebench run` calls.

The pipeline is imported inside the functions, to keep the parsing of DAG files quick.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from nodebench import resources
from nodebench.airflow import answers, forms, jobs, places, turns
from nodebench.airflow.answers import Answers
from nodebench.airflow.jobs import Job
from nodebench.airflow.step import (
    DATASETS,
    MlflowLink,
    link_to,
    log,
    look_again_later,
    page_url,
    task_instance,
)
from nodebench.errors import NodebenchError
from nodebench.pipeline import STAGES, Stage
from nodebench.store import open_store

if TYPE_CHECKING:
    from nodebench.datasets.options import Source
    from nodebench.datasets.versions import Version
    from nodebench.study.plan.request import Options, Request

Json = dict[str, Any]

HANDOVER_SECONDS = 4
"""Kept back from a budget, for Airflow to start the tasks that follow the trials."""


def checked_job(version: Version, options: Options, chosen: dict[str, str]) -> Job:
    """Raises for a request that cannot be planned, so that no such job is passed on."""
    from nodebench.datasets import versions
    from nodebench.pipeline import steps
    from nodebench.tracking import Experiment

    steps.check(version.name, versions.open_dataset(version.digest), options)
    request = steps.Request(dataset=version.name, digest=version.digest, options=options)
    link_to(url := Experiment(version.name).url())
    spent = time.time() - task_instance().start_date.timestamp()
    return Job(
        request=request.model_dump(mode="json"),
        settings=chosen,
        url=url,
        stages=[stage for stage in STAGES if steps.has_work(options, stage)],
        places=places.here(),
        spent=spent,
    )


def announce(job: Job) -> str:
    """The event starts the benchmark DAG."""
    name: str = job["request"]["dataset"]
    event = get_current_context()["outlet_events"][DATASETS]
    event.extra = job
    event.add_partitions(name)
    return name


def settings_key(name: str) -> str:
    """The settings that a dataset was last ingested with, which `refresh` needs to read it again."""
    return f"{jobs.folder_of(name)}/settings.json"


def _filled_in(form: forms.Form, given: Json | None = None) -> Answers:
    """By default, the form that started this run."""
    filled_in = answers.read(form, given or get_current_context()["dag_run"].conf or {})
    places.require(filled_in.get(jobs.SENT_FROM) or {})
    return filled_in | {"settings": jobs.adopt_settings(filled_in["settings"] or {})}


def _stored(source: Source, filled_in: Answers) -> Version:
    from nodebench.datasets import versions
    from nodebench.pipeline import steps

    try:
        return steps.ingest(source, filled_in["name"], accept_changes=filled_in["accept_changes"])
    except versions.ValidationFailed as refusal:
        if refusal.docs_key:
            task_instance().xcom_push(jobs.VALIDATION_PAGE, refusal.docs_key)
            log.info("Validation page: %s", page_url(f"validation?of={refusal.docs_key}"))
        raise


def _inspect(source: Source, filled_in: Answers) -> None:
    from nodebench import datasets
    from nodebench.datasets import versions

    try:
        # With accept_changes, the name may still be that of another file.
        name = None if filled_in["accept_changes"] else filled_in["name"]
        summary = datasets.load(source, name=name).summary
    except versions.ValidationFailed:
        summary = _stored(source, filled_in).summary  # refuses it too, and writes the page that says why
    log.info("%s", described := "\n".join(datasets.describe(summary)))
    task_instance().xcom_push(jobs.SUMMARY, described)


def ingest() -> str:
    """Read, validate and store a dataset, which starts its benchmark."""
    from nodebench.datasets import versions

    filled_in = _filled_in(forms.ingest_form())
    options, source = answers.study_options(filled_in), answers.source(filled_in)
    if filled_in["inspect_only"]:
        _inspect(source, filled_in)
        raise AirflowSkipException("The dataset was only to be inspected.")
    version = _stored(source, filled_in)
    job = checked_job(version, options, filled_in["settings"])
    versions.register(source, version.name)
    open_store().write(settings_key(version.name), json.dumps(job["settings"]).encode())
    return announce(job)


def ingest_for_own_dag(fields: Json) -> Job:
    """The DAG that exports a dataset is its schedule, so the source is not registered for `refresh`."""
    filled_in = _filled_in(forms.ingest_form(), fields)
    options, source = answers.study_options(filled_in), answers.source(filled_in)
    if source.location not in forms.dataset_names():
        # Each export is a version of one dataset, whatever its path.
        source = source.model_copy(update={"copy_of": f"export of {filled_in['name']}"})
    return checked_job(_stored(source, filled_in), options, filled_in["settings"])


def _job_of_the_form() -> Job:
    from nodebench.datasets import catalogue, versions
    from nodebench.pipeline import steps

    filled_in = _filled_in(forms.benchmark_form())
    name = answers.spelled(answers.required(filled_in, "dataset"), forms.dataset_names())
    options = answers.study_options(filled_in)
    if (version := versions.latest(name)) is None:
        if name not in [*catalogue.names(), *versions.registered()]:
            raise NodebenchError(f"No dataset is named {name!r}. Run the {jobs.INGEST} DAG on it first.")
        version = steps.ingest(name)
        versions.register(name)
    return checked_job(version, options, filled_in["settings"])


def begin(last_task: str, job: Job | None = None) -> list[Json]:
    """Wait for this study's turn, then plan its first stage. Without a job, it is the run's event or form."""
    from nodebench.pipeline import steps

    context = get_current_context()
    this = context["ti"]
    if job is None:
        events = context["triggering_asset_events"].get(DATASETS)
        job = max(events, key=lambda event: event.timestamp).extra if events else _job_of_the_form()
    places.require(job["places"])
    name, budget = job["request"]["dataset"], job["request"]["options"].get("budget")
    if turns.held_by_a_command(steps.dataset_lock(name)):
        log.info("Waiting for a `nodebench run` of %s.", name)
        look_again_later()
    if other := turns.take(turns.Turn(name, bool(budget), this.dag_id, this.run_id, last_task), this):
        log.info("Waiting for %s of %s, which is benchmarking %s.", other.run, other.dag, other.dataset)
        look_again_later()

    store = open_store()
    for key in store.keys(_plans_of(name)):
        store.delete(key)
    with _working_on(job):
        job["request"]["started"] = time.time() - job["spent"] - (HANDOVER_SECONDS if budget else 0)
        planned = _plan(job, STAGES[0])
    this.xcom_push(jobs.JOB, job)
    return planned


def _job_from(first_task: str) -> Job:
    """Tasks that outlast a failed trial would also outlast a wrong form or a failed plan."""
    if (job := task_instance().xcom_pull(first_task, key=jobs.JOB, map_indexes=-1)) is None:
        raise AirflowSkipException("The study could not be planned.")
    return job


@contextmanager
def _working_on(job: Job) -> Iterator[None]:
    from nodebench.pipeline import steps

    places.require(job["places"])
    jobs.adopt_settings(job["settings"])
    link_to(job["url"])
    with turns.shared_with_tasks(steps.dataset_lock(job["request"]["dataset"])):
        yield


def _request(job: Job) -> Request:
    from nodebench.study.plan.request import Request

    return Request.model_validate(job["request"])


def _plans_of(name: str) -> str:
    return f"{jobs.folder_of(name)}/plans"


def _plan(job: Job, stage: Stage) -> list[Json]:
    from nodebench.digests import digest
    from nodebench.pipeline import steps

    request, store, planned = _request(job), open_store(), []
    for group in steps.plan(request, stage, cores=jobs.slots()):
        # A group lists all its trials, which is too much for Airflow's database.
        text = group.model_dump_json().encode()
        store.write(key := f"{_plans_of(request.dataset)}/{digest(text)}.json", text)
        planned.append({"name": group.name, "trials": group.trials, "key": key})
        log.info("%s: %d trial(s)", group.name, group.trials)
    if not planned:
        log.info("No trial is missing.")
    return planned


def plan(first_task: str, stage: Stage) -> list[Json]:
    job = _job_from(first_task)
    if stage not in job["stages"]:
        raise AirflowSkipException("This study has no such stage.")
    with _working_on(job):
        return _plan(job, stage)


def run_group(first_task: str, *, key: str, name: str, trials: int) -> None:
    from nodebench.pipeline import steps

    with _working_on(job := _job_from(first_task)):
        task_instance().xcom_push(MlflowLink.xcom_key, job["url"])  # for as long as it runs
        try:
            group = steps.Group.model_validate_json(open_store().read(key))
        except FileNotFoundError:
            raise NodebenchError("A later run has replaced this one's plan. Trigger a new run.") from None
        with turns.slots_for(group.memory) as slots:
            log.info("Running %d trial(s) of %s in %d of this machine's slots.", trials, name, slots)
            result = steps.run_group(_request(job), group, say=log.info)
    link_to(result.url)
    if result.failures:
        raise NodebenchError("\n".join(result.failures))


def report(first_task: str) -> Json:
    from nodebench.pipeline import history, steps

    # Refitting a winner may need all the memory.
    with _working_on(job := _job_from(first_task)), turns.slots_for(resources.memory_limit()):
        record = steps.conclude(steps.StudyState(_request(job)))
    link_to(record.url)
    published = [*record.published, *filter(None, [history.role_line(record)])]
    report_url = page_url(record.report_key)
    log.info("%s", "\n".join([*record.verdict, *published, f"Report: {report_url}"]))
    return {
        "dataset": record.dataset,
        "study": record.id,
        "winners": record.winners(),
        "verdict": record.verdict,
        "published": published,
        "failures": record.failures,
        "key": record.report_key,
        "report_url": report_url,
        "url": record.url,
    }
