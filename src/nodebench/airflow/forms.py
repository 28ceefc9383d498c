"""The DAGs' forms in Airflow's UI. The REST API and `nodebench backfill` fill in the same fields."""

import logging
import re
from collections.abc import Callable
from typing import Any

from airflow.sdk import Param, get_parsing_context

from nodebench import settings, tasks

Form = dict[str, Param]

_STUDY = "What to run"
_ADVANCED = "Advanced"

log = logging.getLogger(__name__)


def dataset_names() -> list[str]:
    from nodebench.datasets import catalogue, versions

    return list(dict.fromkeys([*versions.names(), *catalogue.names()]))


def method_names() -> list[str]:
    from nodebench.methods import registry

    return sorted(registry.names())


def suite_names() -> list[str]:
    from nodebench.study.plan import suite

    return suite.shipped()


def _offered(names: Callable[[], list[str]]) -> list[str]:
    """Suggestions only: they change neither the DAG's shape nor what a field accepts."""
    if get_parsing_context().dag_id:  # a task is starting, and shows no form
        return []
    try:
        return names()
    except Exception as error:  # a store that is away must not take the DAGs with it
        log.warning("The form will suggest less: %s", error)
        return []


def _text(description: str, default: str | None = None, *, also: str = "", **schema: Any) -> Param:
    """A line of text that may be emptied. The REST API can give the type `also` in its place."""
    return Param(default, description, type=["null", "string", *filter(None, [also])], **schema)


def _json(description: str) -> Param:
    return Param(None, description, type=["null", "object"], section=_ADVANCED)


def _budget(description: str, default: str | None = None) -> Param:
    return _text(description, default, also="number", examples=["90s", "10m", "2h"], section=_STUDY)


def _study_fields() -> Form:
    methods = _offered(method_names)
    return {
        "budget": _budget("How long the study may take. Waiting for another run is not counted."),
        "suite": _text(
            "A suite's name, or a YAML file.", "quick", examples=_offered(suite_names), section=_STUDY
        ),
        "tasks": Param(
            None,
            "By default, all that the dataset supports.",
            type=["null", "array", "string"],
            examples=tasks.names(),
            section=_STUDY,
        ),
        "methods": _text(
            "In place of the suite's, as in `cn, netmf`; `+ppr` joins them. A method's file, or any of: "
            f"{', '.join(methods)}.",
            also="array",
            examples=methods,
            section=_STUDY,
        ),
        "force": Param(False, "Run finished trials again.", type="boolean", section=_STUDY),
        "options": _json(
            'More options, such as {"seeds": 3, "params": {"dim": [32, 64]}, "time_limit": 600}.'
        ),
        "settings": _json('NODEBENCH_* settings to change for this run, such as {"MEMORY_GB": "8"}.'),
    }


def ingest_form() -> Form:
    return {
        "source": _text(
            "A dataset's name, an absolute path or a URL. Airflow keeps what is typed here, so write *** "
            "for a password: the workers read it from their environment.",
            "demo",
            examples=_offered(dataset_names),
        ),
        "labels": _text("A file of node,label rows."),
        "features": _text("A file with a row of features for each node."),
        "name": _text("What to register it as. By default, the file's name."),
        "direction": Param(
            "as the file says",
            enum=["as the file says", "directed", "undirected", None],
            values_display={"None": "(empty)"},
        ),
        "accept_changes": Param(False, "Take a version that differs greatly from the last.", type="boolean"),
        "inspect_only": Param(False, "Log what is read. Store and run nothing.", type="boolean"),
        **_study_fields(),
        "read_options": _json('How to read the file, such as {"separator": ";", "weight_column": "count"}.'),
    }


def benchmark_form() -> Form:
    return {
        "dataset": _text("Its latest version is used.", "demo", examples=_offered(dataset_names)),
        **_study_fields(),
    }


def refresh_form() -> Form:
    default = settings.setting("SCHEDULE_BUDGET") or None
    return {"budget": _budget("For each dataset. By default, that of its main study.", default)}


_FLAG = re.compile(r"(?<![\w'\"-])(pass |run with )?--([a-z]+(?:-[a-z]+)*)")
_RENAMED = {"task": "tasks", "param": "params", "directed": "direction", "undirected": "direction"}


def naming_fields(message: str) -> str:
    """The pipeline's messages name the command line's flags. Name the forms' fields instead."""
    if "--" not in message:
        return message
    from nodebench.datasets.options import ReadOptions
    from nodebench.study.plan.request import Options

    fields = {
        **{name: f"read_options.{name}" for name in ReadOptions.model_fields},
        **{name: f"options.{name}" for name in Options.model_fields},
        **{name: name for name in ingest_form()},
    }

    def reworded(flag: re.Match[str]) -> str:
        name = flag[2].removeprefix("no-").replace("-", "_")
        field = fields.get(_RENAMED.get(name, name))
        return f"{'set ' if flag[1] else ''}{field}" if field else flag[0]

    return _FLAG.sub(reworded, message)
