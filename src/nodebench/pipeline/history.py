"""A dataset's studies, as every view reads them: its history, its main study, and whether that is stale."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nodebench import report, settings, tables
from nodebench.datasets import registry, versions
from nodebench.errors import NodebenchError
from nodebench.store import open_store
from nodebench.study.plan.request import Options
from nodebench.study.records import archive, scope
from nodebench.study.records.record import REPORT, RESULTS, StudyRecord

OVERVIEW_KEY = "reports/overview.html"


@dataclass(frozen=True)
class Stale:
    kind: str
    """`refused`, `missing`, `unreadable` or `not benchmarked`."""
    reason: str
    docs_key: str | None = None
    """The validation page of the file in question."""


def datasets() -> list[str]:
    if _is_shared():
        from nodebench.tracking import client

        for experiment in client().search_experiments():
            _fetch(experiment.name)
    return archive.datasets()


def studies(name: str) -> list[StudyRecord]:
    """Newest first."""
    _fetch(name)
    return archive.studies(name)


def main(name: str) -> StudyRecord | None:
    _fetch(name)
    return archive.main(name)


def find(name: str, study_id: str | None = None, suite: str | None = None) -> StudyRecord:
    """The study with this id, or the latest with this suite. The main study goes first wherever it fits."""

    def fits(record: StudyRecord) -> bool:
        return study_id in (None, record.id) and suite in (None, record.suite)

    if (found := main(name)) and fits(found):
        return found
    known = studies(name)
    if not known:
        made = ", ".join(datasets()) or "none"
        raise NodebenchError(
            f"There is no report of {name!r}. `nodebench run` makes one; made so far: {made}."
        )
    if found := next(filter(fits, known), None):
        return found
    raise NodebenchError(f"{name} has no such study. `nodebench report {name} --history` lists them.")


def make_main(name: str, study_id: str) -> StudyRecord:
    from nodebench.tracking import Experiment
    from nodebench.tracking.studies import mark_main

    record = find(name, study_id)
    archive.set_main(record)
    mark_main(Experiment(name), record)
    overview()
    return record


def standing_options(name: str) -> Options:
    """What `refresh` repeats."""
    record = main(name)
    return scope.standing_options(record) if record else Options()


def role_line(record: StudyRecord) -> str:
    """Empty for the main study."""
    current = archive.main(record.dataset)
    if current is None or current.id == record.id:
        return ""
    since = f", since {record.side_reason}" if record.side_reason else ""
    return (
        f"Kept as side study {record.id}{since}. To make it the main one: "
        f"nodebench report {record.dataset} --study {record.id} --main"
    )


def staleness(name: str) -> Stale | None:
    """Why the main study does not speak for the dataset's source as it was last seen."""
    record, latest = archive.main(name), versions.latest(name)
    if problem := versions.problem(name):
        when = problem.when[:16].replace("T", " ")
        what = {"refused": "A newer file was refused", "missing": "The source was missing"}
        reason = f"{what.get(problem.kind, 'The source could not be read')} at {when} UTC: {problem.reason}"
        return Stale(problem.kind, reason, problem.docs_key)
    if latest and (record is None or record.digest != latest.digest):
        when = latest.created[:16].replace("T", " ")
        return Stale(
            "not benchmarked", f"The version read at {when} UTC has no main study yet.", latest.docs_key
        )
    return None


def read_file(record: StudyRecord, name: str) -> bytes:
    """A study's report.html or results.csv. One that the store has lost comes back from MLflow."""
    store, key = open_store(), f"{record.folder}/{name}"
    with suppress(FileNotFoundError):
        return store.read(key)
    from nodebench.tracking import Experiment

    try:
        data = Experiment(record.dataset).read_artifact(record.run_id, name)
    except FileNotFoundError:
        raise NodebenchError(f"{key} is gone. Run the study again to make it anew.") from None
    store.write(key, data)
    return data


def copy_report(record: StudyRecord, folder: str | Path) -> None:
    for name in (REPORT, RESULTS):
        tables.save(f"{str(folder).rstrip('/')}/{name}", read_file(record, name))


def overview_html() -> str:
    """The report across datasets, from the main study of each."""
    records = [record for name in datasets() if (record := archive.main(name))]
    stale = {record.dataset: found.reason for record in records if (found := staleness(record.dataset))}
    return report.render_overview(records, stale=stale)


def overview() -> str:
    """Store the overview, and return its key."""
    open_store().write(OVERVIEW_KEY, overview_html().encode())
    return OVERVIEW_KEY


def _is_shared() -> bool:
    """Whether others may write to the same MLflow, with stores of their own."""
    return bool(settings.setting("TRACKING_URI"))


def _fetch(name: str) -> None:
    """Copy the studies that only MLflow has into the store, and follow its main one."""
    if not _is_shared() or not registry.is_name(name):
        return
    from nodebench.tracking import Experiment
    from nodebench.tracking import studies as tracked

    experiment = Experiment(name)
    runs = tracked.report_runs(experiment)
    known = {record.id: record for record in archive.studies(name)} if runs else {}
    for study_id, run in runs.items():
        if study_id not in known:
            with suppress(FileNotFoundError, ValueError, KeyError):
                fetched = archive.decode(tracked.read_record(experiment, run))
                files = {file: experiment.read_artifact(run.info.run_id, file) for file in (REPORT, RESULTS)}
                # Where it is written is this store's own affair, whatever the record says.
                place = {
                    "dataset": name,
                    "folder": f"{archive.ROOT}/{name}/{fetched.id}",
                    "run_id": run.info.run_id,
                }
                archive.save(record := fetched.model_copy(update=place), files)
                known[study_id] = record
        if study_id in known and run.data.tags.get("main") == "true":
            current = archive.main(name)
            if current is None or current.id != study_id:
                archive.set_main(known[study_id])
