"""How names and numbers are written."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from nodebench import tasks
from nodebench.addresses import mlflow_runs
from nodebench.blocks import Cell, Span, Tone, number
from nodebench.study.judge.statistics import Estimate
from nodebench.study.records.record import Figure


def heading(name: str) -> str:
    """A metric's or a field's name as a reader would write it."""
    titles = (task.metric_titles[name] for task in tasks.every() if name in task.metric_titles)
    return next(titles, name.replace("_", " ").capitalize())


def protocol_title(task: str, protocol_name: str) -> str:
    return tasks.find(task).protocol_title(protocol_name)


def contest_name(task: str, protocol_name: str) -> str:
    return f"{tasks.find(task).title}, {protocol_title(task, protocol_name)}"


def setting(params: Mapping[str, Any], names: Iterable[str] | None = None) -> str:
    return ", ".join(f"{name}={plain(params[name])}" for name in (params if names is None else names))


def plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def amount(value: float) -> Cell:
    """Seconds or megabytes, to about three digits."""
    return number(
        value, ",.0f" if value >= 100 else ".1f" if value >= 10 else ".2f" if value >= 0.1 else ".3f"
    )


def interval(figure: Estimate | Figure, form: str = ".3f", tone: Tone = "") -> list[Cell]:
    return [
        number(figure.value, form, tone),
        number(figure.low, form, "muted"),
        number(figure.high, form, "muted"),
    ]


def span(figure: Estimate, among: Iterable[Estimate], tone: Tone) -> Span:
    ends = [end for each in among for end in (each.low, each.high)]
    start, width = min(ends), max(ends) - min(ends) or 1.0
    return Span(
        (figure.low - start) / width, (figure.value - start) / width, (figure.high - start) / width, tone
    )


def mlflow_link(experiment_id: str, run_id: str | None = None, *, study: str = "") -> str:
    """The experiment's runs, a study's, or one. Empty for results that MLflow does not hold."""
    if not experiment_id or run_id == "":
        return ""
    if study:
        return mlflow_runs(experiment_id, searchFilter=f"tags.study = '{study}'")
    return mlflow_runs(experiment_id, run_id) if run_id else mlflow_runs(experiment_id)
