"""A form as people fill it in, with stray spaces, commas and capitals, turned into the pipeline's options."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodebench import tasks
from nodebench.airflow import forms, jobs
from nodebench.errors import NodebenchError

if TYPE_CHECKING:
    from nodebench.datasets.options import Source
    from nodebench.study.plan.request import Options

Answers = dict[str, Any]
EMPTIED = "emptied fields"


def read(form: forms.Form, given: Mapping[str, Any]) -> Answers:
    """A field that was left out has its default. One that was emptied is None."""
    if unknown := sorted(set(given) - {*form, jobs.SENT_FROM}):  # Airflow lets a misspelt field pass
        raise NodebenchError(f"There is no field {unknown[0]!r}. The fields are {', '.join(form)}.")
    answers = {name: field.value for name, field in form.items()} | dict(given)
    for name, value in given.items():
        if isinstance(value, str):
            answers[name] = value.strip() or None
    return answers | {EMPTIED: {name for name in given if answers[name] is None}}


def required(answers: Answers, field: str) -> str:
    if not answers[field]:
        raise NodebenchError(f"The field {field} is empty.")
    return answers[field]


def spelled(word: str, names: Iterable[str]) -> str:
    """The name that this is but for letter case, or else the word itself."""
    names = list(names)
    return word if word in names else next((name for name in names if name.lower() == word.lower()), word)


def _words(typed: str | list[str] | None) -> list[str]:
    """Apart by commas, lines or spaces. A file's path may hold spaces."""
    words: list[str] = []
    for line in [typed] if isinstance(typed, str) else typed or []:
        for part in re.split(r"[,;\n]", re.sub(r"\+\s+", "+", str(line))):
            path = part.strip().removeprefix("+")
            is_file = "/" in path and Path(path).expanduser().exists()
            words += [part.strip()] if is_file else part.split()
    return words


def _method(word: str) -> str:
    name = word.removeprefix("+")
    return word.removesuffix(name) + spelled(name, forms.method_names())


def study_options(answers: Answers) -> Options:
    from nodebench.study.plan.request import checked_options, prepare

    fields = {
        "suite": answers["suite"] and spelled(answers["suite"], forms.suite_names()),
        "tasks": [spelled(word, tasks.names()) for word in _words(answers["tasks"])],
        "methods": [_method(word) for word in _words(answers["methods"])],
        "force": answers["force"],
        "budget": answers["budget"],
    }
    filled_in = {name: value for name, value in fields.items() if value not in (None, [])}
    return prepare(checked_options(**filled_in | (answers["options"] or {})))


def source(answers: Answers) -> Source:
    from nodebench.datasets import versions

    fields = {
        "labels": answers["labels"],
        "features": answers["features"],
        "directed": {"directed": True, "undirected": False}.get(answers["direction"]),
    }
    location = spelled(required(answers, "source"), forms.dataset_names())
    emptied = _emptied_files(location, answers)
    reading: dict[str, Any] = fields | emptied | (answers["read_options"] or {})
    return versions.source_of(location, **reading)


def _emptied_files(location: str, answers: Answers) -> dict[str, str]:
    """A file is read with the labels and features that it was registered with, unless their field is empty.

    A dataset's name stands for all of its files.
    """
    from nodebench.datasets import options, versions

    if location in forms.dataset_names():
        return {}
    same = (
        one
        for name, one in versions.registered().items()
        if answers["name"] == name or one.location == location
    )
    earlier = next(same, None)
    fields = answers[EMPTIED] & {"labels", "features"}
    return {field: options.NONE for field in fields if earlier and getattr(earlier, field)}
