"""The pipeline's steps. The DAGs call them one task at a time; `local.run` calls them in a row."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from nodebench import settings
from nodebench.datasets import Loaded, versions
from nodebench.pipeline import Stage, publishing, reporting
from nodebench.pipeline.reporting import Finished, overview, reports
from nodebench.pipeline.state import StudyState
from nodebench.store import open_store
from nodebench.study.judge.results import Study
from nodebench.study.plan.request import Options, Request, prepare
from nodebench.study.plan.trial import Trial, distinct_trials
from nodebench.study.run.groups import Group, GroupResult, run_group
from nodebench.tracking import Experiment

__all__ = [
    "Finished",
    "Group",
    "GroupResult",
    "Options",
    "Request",
    "overview",
    "prepare",
    "reports",
    "run_group",
]


def dataset_lock(name: str) -> FileLock:
    """Held while a dataset is benchmarked on this machine, so that two runs do not duplicate work."""
    return FileLock(settings.home() / "locks" / f"{name}.lock")


def ingest(source: Any, name: str | None = None, accept_changes: bool = False) -> versions.Version:
    """Read, validate and store a dataset, and keep its Data Docs in MLflow."""
    try:
        version = versions.ingest(source, name, accept_changes=accept_changes)
    except versions.ValidationFailed as refusal:
        if refusal.name and refusal.docs_key:
            _log_validation(refusal.name, refusal.docs_key, problem=str(refusal))
        raise
    if not any(Experiment(version.name).runs("FINISHED", kind="ingest", dataset_digest=version.digest)):
        _log_validation(version.name, version.docs_key, version)
    return version


def _log_validation(
    name: str, docs_key: str, version: versions.Version | None = None, problem: str = ""
) -> None:
    with zipfile.ZipFile(io.BytesIO(open_store().read(docs_key))) as docs:
        files = {
            f"data_docs/{item.filename}": docs.read(item) for item in docs.infolist() if not item.is_dir()
        }
    summary = version.summary if version else {}
    Experiment(name).log(
        "ingest",
        {"kind": "ingest"} | ({"message": problem[:1000]} if problem else {}),
        dataset_digest=version.digest if version else "",
        params={key: value for key, value in summary.items() if isinstance(value, int | str)},
        artifacts=files,
        failed=version is None,
    )


def plan(request: Request, stage: Stage) -> list[Group]:
    if stage == "extension" and not request.options.loaded_suite().extend_dim:
        return []
    state = StudyState(request)
    state.trial_log.experiment.close_abandoned()
    return state.groups(stage)


def load_study(request: Request) -> Study:
    return StudyState(request).study


def conclude(state: StudyState, *, publish: bool = True) -> tuple[Finished, list[str]]:
    """Judge, record, report and publish. Also says what happened to each task's model."""
    state.trial_log.experiment.close_abandoned()
    finished = reporting.finish(state)
    return finished, publishing.publish(state) if publish else []


@dataclass(frozen=True)
class Preview:
    dataset: str
    budget: float
    missing: list[tuple[Trial, int]]
    """Each trial left to run, with its estimated bytes."""
    settled: int
    notes: list[str]


def preview(loaded: Loaded, options: Options, name: str | None = None) -> Preview:
    """What a run would do. Nothing is stored."""
    options = prepare(options, attach=False)
    request = Request(dataset=name or loaded.name, digest=loaded.dataset.digest, options=options)
    state = StudyState(request, loaded.dataset)
    trials = distinct_trials(state.entries)
    missing = [
        (one, one.memory(loaded.dataset.graph)) for one in trials if not state.trial_log.is_settled(one)
    ]
    return Preview(
        request.dataset,
        options.memory_budget(),
        missing,
        len(trials) - len(missing),
        [*state.plan.warnings, *state.plan.notes],
    )
