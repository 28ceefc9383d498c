"""Finding methods by name. A built-in method is the file of that name, imported only when asked for."""

import difflib
import importlib
import pkgutil
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nodebench.errors import NodebenchError
from nodebench.methods.contract import Answer, Method, method_in

ENTRY_POINTS = "nodebench.methods"


@cache
def _built_in() -> dict[str, list[str]]:
    """Each name's modules. Methods that give different answers may share a name, as the two `stack`s do."""
    modules: dict[str, list[str]] = {}
    folder = Path(__file__).parent
    for family in (found.name for found in pkgutil.iter_modules([str(folder)]) if found.ispkg):
        for name in (found.name for found in pkgutil.iter_modules([str(folder / family)])):
            if not name.startswith("_"):
                modules.setdefault(name.replace("_", "-"), []).append(f"{__package__}.{family}.{name}")
    return modules


@cache
def _installed() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=ENTRY_POINTS)}


def names() -> list[str]:
    return list(_built_in() | _installed())


def find(reference: str, answering: Collection[Answer] = ()) -> type[Method]:
    """Among methods of one name, the first that gives one of these answers, or else the first."""
    kinds = variants(reference)
    return next((kind for kind in kinds if set(kind.answers) & set(answering)), kinds[0])


def variants(reference: str) -> list[type[Method]]:
    """The methods with this name, or the one in this Python file or these precomputed vectors."""
    if reference in _built_in():
        return [method_in(importlib.import_module(module)) for module in _built_in()[reference]]
    if point := _installed().get(reference):
        return [point.load()]
    if Path(reference).expanduser().exists():
        from nodebench.methods import external

        return [external.load(Path(reference).expanduser(), names())]
    close = difflib.get_close_matches(reference.lower(), names(), n=1)
    hint = f"Did you mean {close[0]}?" if close else "`nodebench methods` lists them."
    raise NodebenchError(f"There is no method or file named {reference!r}. {hint}")


def configure(kind: type[Method], params: Mapping[str, Any]) -> Method:
    """A method at one setting. Values may be text, as they come from the command line."""
    if unknown := sorted(set(params) - set(kind.model_fields)):
        known = ", ".join(kind.model_fields)
        raise NodebenchError(f"{kind.name} has no parameter {unknown[0]!r}. It has: {known}.")
    try:
        return kind(**params)
    except ValidationError as error:
        problem = error.errors()[0]
        where = f"{problem['loc'][0]}={problem['input']}: " if problem["loc"] else ""
        raise NodebenchError(f"{kind.name}: {where}{problem['msg'].removeprefix('Value error, ')}.") from None


def create(reference: str, **params: Any) -> Method:
    return configure(find(reference), params)
