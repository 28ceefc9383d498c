"""What the DAGs, their tasks and the command line agree on. DAG files import this, so it stays light."""

import os
from collections.abc import Mapping
from pathlib import Path

from nodebench import resources
from nodebench.errors import NodebenchError
from nodebench.settings import setting

INGEST, BENCHMARK, REFRESH = DAGS = ("ingest", "benchmark", "refresh")
POOL = "trials"
PAGES = "/nodebench"
WATCHER = "any_failure"

# XCom keys
MLFLOW_URL = "mlflow_url"
PROBLEM = "problem"

# These NODEBENCH_* settings belong to a deployment. All others travel with a job to its tasks.
_OF_THE_DEPLOYMENT = (
    "HOME",
    "STORE",
    "TRACKING_",
    "ARTIFACT_",
    "AIRFLOW_",
    "MLFLOW_",
    "SCHEDULE",
    "SLOTS",
    "SERVICE",
)
_PREFIX = "NODEBENCH_"


def absolute(location: str) -> str:
    return location if "://" in location else str(Path(location).expanduser().absolute())


def portable_settings() -> dict[str, str]:
    """This process's settings that may differ from job to job, such as MIRROR and MEMORY_GB."""
    ours = {
        name.removeprefix(_PREFIX): value for name, value in os.environ.items() if name.startswith(_PREFIX)
    }
    found = {name: value for name, value in ours.items() if value and not name.startswith(_OF_THE_DEPLOYMENT)}
    return found | ({"MIRROR": absolute(found["MIRROR"])} if "MIRROR" in found else {})


def adopt_settings(chosen: Mapping[str, str] | None) -> None:
    """In a task: use a job's settings in place of those that the servers were started with."""
    if chosen is None:
        return
    if fixed := [name for name in chosen if name.startswith(_OF_THE_DEPLOYMENT)]:
        raise NodebenchError(f"{_PREFIX}{fixed[0]} belongs to the servers, so a run cannot set it.")
    for name in portable_settings():
        del os.environ[_PREFIX + name]
    os.environ.update({_PREFIX + name: str(value) for name, value in chosen.items()})


def schedule() -> str:
    return setting("SCHEDULE", "@weekly")


def slots() -> int:
    """How many trials one machine, or one worker of a cluster, runs at a time."""
    if chosen := setting("SLOTS"):
        return int(chosen)
    from nodebench.kernels.threads import cores

    return cores()


def sizes() -> list[int]:
    """The numbers of slots that a group can take. Airflow fixes slots per task, not per mapped instance."""
    total = slots()
    return sorted({min(2**power, total) for power in range(total.bit_length() + 1)})


def size_for(memory: float) -> int:
    """The fewest slots whose shares of the memory hold this much."""
    needed = resources.slots_for(memory, slots())
    return next(size for size in sizes() if size >= needed)
