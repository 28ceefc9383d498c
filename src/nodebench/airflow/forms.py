"""The DAGs' forms in Airflow's UI. The REST API and `nodebench backfill` fill in the same fields."""

from collections.abc import Mapping
from typing import Any

from airflow.sdk import Param

from nodebench import tasks
from nodebench.errors import NodebenchError

_TEXT = ["null", "string"]
_STUDY = "What to run"
_ADVANCED = "Advanced"


def _study_fields() -> dict[str, Param]:
    return {
        "suite": Param(
            "quick", type="string", description="quick, full, paper or a YAML file.", section=_STUDY
        ),
        "tasks": Param(
            None,
            type=["null", "array"],
            examples=tasks.names(),
            description="By default, all that the dataset supports.",
            section=_STUDY,
        ),
        "methods": Param(
            None, type=["null", "array"], description="One a line, in place of the suite's.", section=_STUDY
        ),
        "force": Param(False, type="boolean", description="Run finished trials again.", section=_STUDY),
        "options": Param(
            None,
            type=["null", "object"],
            description='More options, such as {"seeds": 3, "params": {"dim": [32, 64]}, "time_limit": 600}.',
            section=_ADVANCED,
        ),
        "settings": Param(
            None,
            type=["null", "object"],
            description='NODEBENCH_* settings for this run, such as {"MEMORY_GB": "8"}.',
            section=_ADVANCED,
        ),
    }


def ingest_form() -> dict[str, Param]:
    return {
        "source": Param(
            "demo",
            type="string",
            description="A catalogue name, a registered name, an absolute path or a URL.",
        ),
        "labels": Param(None, type=_TEXT, description="A file of node,label rows."),
        "name": Param(None, type=_TEXT, description="What to register it as. By default, the file's name."),
        "direction": Param("as the file says", enum=["as the file says", "directed", "undirected"]),
        "accept_changes": Param(
            False, type="boolean", description="Take a version that differs greatly from the last."
        ),
        **_study_fields(),
        "read_options": Param(
            None,
            type=["null", "object"],
            description='How to read the file, such as {"separator": ";", "weight_column": "count"}.',
            section=_ADVANCED,
        ),
    }


def benchmark_form() -> dict[str, Param]:
    return {
        "dataset": Param(
            "demo", type="string", description="A name that was ingested. Its latest version is used."
        ),
        **_study_fields(),
    }


def refuse_unknown(given: Mapping[str, Any], form: Mapping[str, Param]) -> None:
    """Airflow lets a misspelt field pass."""
    if unknown := sorted(set(given) - set(form)):
        raise NodebenchError(f"There is no field {unknown[0]!r}. The fields are {', '.join(form)}.")


def study_options(given: Mapping[str, Any]) -> dict[str, Any]:
    filled_in = {name: given[name] for name in ("suite", "tasks", "methods", "force") if given[name]}
    return filled_in | (given["options"] or {})


def read_options(given: Mapping[str, Any]) -> dict[str, Any]:
    directed = {"directed": True, "undirected": False}.get(given["direction"])
    chosen = {"labels": given["labels"] or None, "directed": directed} | (given["read_options"] or {})
    return {name: value for name, value in chosen.items() if value is not None}
