"""What a study covers, and so whether it replaces the dataset's main study or stands beside it."""

from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from nodebench.errors import NodebenchError
from nodebench.methods import registry
from nodebench.study.plan import suite
from nodebench.study.plan.request import ADD, EVERY_METHOD, Options
from nodebench.study.records.record import ONE_OFF, StudyRecord

MOST_NAMED = 4


def standing_options(record: StudyRecord) -> Options:
    """The options that repeat a study. A shipped suite is taken as it is today."""
    fields = {name: value for name, value in record.request["options"].items() if name not in ONE_OFF}
    try:
        return Options(**fields | ({"suite": record.suite} if record.shipped_suite else {}))
    except ValidationError as error:
        raise NodebenchError(
            f"Study {record.id} of {record.dataset} cannot be repeated: {suite.first_problem(error)}"
        ) from None


def side_reason(study: StudyRecord, main: StudyRecord | None) -> str:
    """Why `study` must not replace `main`, to follow "since". Empty if it may."""
    if main is None or study.request["options"].get("main"):
        return ""
    if study.cut_short:
        return "it was cut short"
    if study.paper and not main.paper:
        return "its suite selects on the reported data"
    try:
        ours, theirs = standing_options(study), standing_options(main)
    except NodebenchError:  # a main study that cannot be repeated gives way
        return ""
    if main.paper and not study.paper:
        theirs = Options()
    return (
        _narrowing(ours, theirs, list(main.decisive))
        or _lost_verdicts(study, main)
        or _stopped(study, main, ours, theirs)
    )


def _narrowing(ours: Options, theirs: Options, decided: list[str]) -> str:
    if tasks := [task for task in decided if task not in _tasks(ours)]:
        return f"it leaves out {_some(tasks)}"
    if methods := [
        name for task in decided for name in sorted(_methods(theirs, task) - _methods(ours, task))
    ]:
        return f"it leaves out {_some(methods)}"
    fixed = [name for name, value in ours.params.items() if not _includes(value, theirs.params.get(name))]
    return f"it fixes {_some(fixed)}" if fixed else ""


def _lost_verdicts(study: StudyRecord, main: StudyRecord) -> str:
    """A task that the data no longer support has no verdict at all, and is no loss."""
    tried = {verdict.task for verdict in study.verdicts}
    lost = [task for task in main.decisive if task in tried and task not in study.decisive]
    return f"it has no result for {_some(lost)}" if lost else ""


def _stopped(study: StudyRecord, main: StudyRecord, ours: Options, theirs: Options) -> str:
    """Tighter limits on a trial narrow a study if they cost it results. A budget for the whole study does not."""
    if ours.time_budget() >= theirs.time_budget() and ours.memory_budget() >= theirs.memory_budget():
        return ""
    had = {(verdict.task, entry.label) for verdict in main.verdicts for entry in verdict.finished}
    lost = [
        entry.label
        for verdict in study.verdicts
        for entry in verdict.entries
        if not entry.test and (verdict.task, entry.label) in had
    ]
    return f"its limits stopped {_some(lost)}" if lost else ""


def _tasks(options: Options) -> list[str]:
    return options.tasks or list(options.loaded_suite().tasks)


def _methods(options: Options, task: str) -> set[str]:
    """Those asked for, whether or not the graph or the budget let them run."""
    asked = [name.removeprefix(ADD) for name in options.methods]
    if all(name.startswith(ADD) for name in options.methods):
        whole = options.loaded_suite()
        own = whole.tasks[task].methods if task in whole.tasks else None
        entries = whole.methods if own is None else own
        asked += [entry.method for entry in entries if entry.tasks is None or task in entry.tasks]
    if EVERY_METHOD in asked:
        asked += registry.names()
    # A user's file keeps its name, but not its folder in the store, when it is edited.
    return {PurePosixPath(name).name for name in asked if name != EVERY_METHOD}


def _includes(ours: Any, theirs: Any) -> bool:
    """Whether our values of a parameter hold all of theirs."""
    ours, theirs = (value if isinstance(value, list) else [value] for value in (ours, theirs))
    return all(value in ours for value in theirs)


def _some(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - MOST_NAMED
    return ", ".join(distinct[:MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
