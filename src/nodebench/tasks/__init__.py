"""The tasks. Each is one folder, whose `task.py` defines `TASK`, and one line below."""

import importlib
from typing import TYPE_CHECKING

from nodebench.errors import NodebenchError

if TYPE_CHECKING:
    from nodebench.methods import Method
    from nodebench.tasks.task import Task

FOLDERS = {
    "similarity": f"{__name__}.similarity",
    "links": f"{__name__}.links",
    "classify": f"{__name__}.classify",
}


def names() -> list[str]:
    return list(FOLDERS)


def find(name: str) -> Task:
    if name not in FOLDERS:
        raise NodebenchError(f"There is no task {name!r}. The tasks are {', '.join(FOLDERS)}.")
    return importlib.import_module(f"{FOLDERS[name]}.task").TASK


def every() -> list[Task]:
    return [find(name) for name in FOLDERS]


def entered_by(kind: type[Method]) -> list[str]:
    return [task.name for task in every() if task.admits(kind)]
