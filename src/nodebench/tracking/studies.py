"""A study in MLflow: a run that holds its record and report, and a run per task and entry with its figures."""

import re
from collections.abc import Iterable, Mapping
from math import isfinite

from mlflow.entities import Metric, Param, Run

from nodebench.study.records.record import RECORD, EntryRecord, StudyRecord, VerdictRecord
from nodebench.tracking.experiments import Experiment

DESCRIPTION = "mlflow.note.content"
FIRST_FORMAT_TAGS = ("best_iteration", "best_dim")


def log_report(experiment: Experiment, record: StudyRecord, files: Mapping[str, bytes]) -> str:
    winners = {f"winner.{task}": winner["method"] for task, winner in record.winners().items()}
    return experiment.log(
        f"report | {record.suite}",
        {"kind": "report", "study": record.id} | winners,
        dataset_digest=record.digest,
        params={"suite": record.suite},
        artifacts=files,
    )


def report_runs(experiment: Experiment) -> dict[str, Run]:
    """By study. Those of the first format hold no record, and are left out."""
    runs = experiment.runs("FINISHED", kind="report")
    return {run.data.tags["study"]: run for run in runs if "study" in run.data.tags}


def read_record(experiment: Experiment, run: Run) -> bytes:
    return experiment.read_artifact(run.info.run_id, RECORD)


def mark_main(experiment: Experiment, record: StudyRecord) -> None:
    runs = list(experiment.runs("FINISHED", kind="report"))
    marked = {run.info.run_id for run in runs if "main" in run.data.tags}
    wanted = {run.info.run_id for run in runs} & {record.run_id}
    for run_id in marked - wanted:
        experiment.client.delete_tag(run_id, "main")
    for run_id in wanted - marked:
        experiment.set_tags(run_id, {"main": "true"})


def mark_best(experiment: Experiment, record: StudyRecord, tasks: Iterable[str]) -> None:
    """Make `tags.best = 'true'` give this study's entries for these tasks, and no other run of them."""
    logged = {
        (run.data.tags["task"], run.data.tags["method"]): run
        for run in experiment.runs("FINISHED", kind="result", study=record.id)
    }
    verdicts = [record.decisive[task] for task in tasks]
    for run in list(experiment.runs(best="true")):
        tags = run.data.tags
        if tags.get("study") != record.id and any(tags.get("task") == each.task for each in verdicts):
            for name in tags.keys() & {"best", "winner", *(() if "study" in tags else FIRST_FORMAT_TAGS)}:
                experiment.client.delete_tag(run.info.run_id, name)
    for verdict in verdicts:
        for entry in verdict.finished:
            marks = {"best": "true"} | ({"winner": "true"} if entry is verdict.winner else {})
            existing = logged.get((verdict.task, entry.label))
            if existing is None:
                _log_entry(experiment, record, verdict, entry, marks)
            elif not marks.items() <= existing.data.tags.items():
                experiment.set_tags(existing.info.run_id, marks)


def tasks_with_best(experiment: Experiment) -> set[str]:
    return {
        run.data.tags["task"] for run in experiment.runs("FINISHED", kind="result", best="true", rank="1")
    }


def _log_entry(
    experiment: Experiment,
    record: StudyRecord,
    verdict: VerdictRecord,
    entry: EntryRecord,
    marks: Mapping[str, str],
) -> None:
    """Three calls for a run, since a study has dozens."""
    trials = _trials_url(experiment, record, verdict, entry)
    rank = verdict.finished.index(entry) + 1
    chosen = {"best_dim": "dim", "best_iteration": "iterations"}
    tags = {
        "kind": "result",
        "study": record.id,
        "task": verdict.task,
        "protocol": verdict.protocol_name,
        "method": entry.label,
        "family": entry.family,
        "rank": str(rank),
        "dataset_digest": record.digest,
        "trials": trials,
        DESCRIPTION: f"[Its trials]({trials}) · [The report]({record.url})",
        **{tag: str(entry.params[name]) for tag, name in chosen.items() if name in entry.params},
        **marks,
    }
    setting = [f"{name}={entry.params[name]}" for name in entry.swept]
    name = f"{' '.join([entry.label, *setting])} | {verdict.task}"
    # MLflow lists the newest run first, so this keeps the report's order.
    client, now = experiment.client, int(1000 * record.created.timestamp()) - rank
    run_id = client.create_run(experiment.id, now, tags, name).info.run_id
    metrics = [
        Metric(key, value, now, step) for key, step, value in _points(verdict, entry) if isfinite(value)
    ]
    params = [Param(key, str(value)) for key, value in {"method": entry.method, **entry.params}.items()]
    client.log_batch(run_id, metrics, params)
    client.set_terminated(run_id, end_time=now + int(1000 * entry.seconds))


def _points(verdict: VerdictRecord, entry: EntryRecord) -> list[tuple[str, int, float]]:
    """Each metric's name, step and value."""
    figures = {
        f"validation_{verdict.metric}": entry.validation,
        "seconds": entry.seconds,
        "peak_mb": entry.peak_mb,
    }
    for metric, figure in entry.test.items():
        figures |= {metric: figure.value, f"{metric}_low": figure.low, f"{metric}_high": figure.high}
    curves = [
        (f"{verdict.metric}_by_{parameter}", step, score)
        for parameter, curve in entry.curves.items()
        for step, score in curve.items()
    ]
    return [*((name, 0, value) for name, value in figures.items()), *curves]


def _trials_url(
    experiment: Experiment, record: StudyRecord, verdict: VerdictRecord, entry: EntryRecord
) -> str:
    graph = {"graph": record.graph_digest} if record.graph_digest else {"dataset_digest": record.digest}
    # A filter has no escapes, and the entry of a first-format record may be named freely.
    method = {"method": entry.method} if re.fullmatch(r"[\w.-]+", entry.method) else {}
    return experiment.url(kind="trial", task=verdict.task, **method, **graph)
