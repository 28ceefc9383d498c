"""What the DAGs, their tasks and the command line agree on. DAG files import this, so it stays light."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from nodebench.errors import NodebenchError
from nodebench.settings import setting

INGEST, BENCHMARK, REFRESH = DAGS = tuple(
    setting("DAG_PREFIX") + name for name in ("ingest", "benchmark", "refresh")
)
EMBEDDED_POOL = "trials"
PAGES = "/nodebench"
OPERATOR = "nodebench"
FAILED = "Failed: "
"""Begins the note of a run that failed."""

SENT_FROM = "sent_from"
"""Beside a form's fields, programs that hand files over give the marks of their store under this key."""

# XCom keys
JOB = "job"
SUMMARY = "summary"
VALIDATION_PAGE = "validation_page"
PROBLEM = "problem"
PROBLEM_WITH_FLAGS = "problem_with_flags"

# A run may set these NODEBENCH_* settings. All others belong to the servers, and may hold secrets.
PORTABLE = ("MIRROR", "MEMORY_GB", "MAX_FILE_GB")
_PREFIX = "NODEBENCH_"


class Job(TypedDict):
    """A study on its way from task to task."""

    request: dict[str, Any]
    settings: dict[str, str]
    url: str
    """Of its MLflow runs."""
    stages: list[str]
    """Those that can have work. The others' tasks end before they import the pipeline."""
    places: dict[str, str]
    """The store and the MLflow that it began in."""
    spent: float
    """Seconds of its budget that went before it waited for its turn."""


def folder_of(dataset: str) -> str:
    """Where the store holds what only the DAGs need."""
    return f"airflow/{dataset}"


def absolute(location: str) -> str:
    return location if "://" in location else str(Path(location).expanduser().absolute())


def portable_settings() -> dict[str, str]:
    """This process's settings that may differ from job to job."""
    found = {name: value for name in PORTABLE if (value := setting(name))}
    return found | ({"MIRROR": absolute(found["MIRROR"])} if "MIRROR" in found else {})


def adopt_settings(chosen: Mapping[str, object]) -> dict[str, str]:
    """In a task: change the settings that are named, an empty one to its default. Returns them, tidied."""
    tidied = {
        name.strip().upper().removeprefix(_PREFIX): "" if value is None else str(value).strip()
        for name, value in chosen.items()
    }
    if refused := [name for name in tidied if name not in PORTABLE]:
        raise NodebenchError(f"A run cannot set {_PREFIX}{refused[0]}. It can set {', '.join(PORTABLE)}.")
    os.environ.update({_PREFIX + name: value for name, value in tidied.items()})
    return tidied


def schedule() -> str:
    return setting("SCHEDULE", "@weekly")


def pool() -> str | None:
    """Without one, the tasks run in Airflow's default pool."""
    return setting("POOL") or None


def slots() -> int:
    """How many trials this machine runs at a time."""
    if chosen := setting("SLOTS"):
        return int(chosen)
    from nodebench.kernels.threads import cores

    return cores()
