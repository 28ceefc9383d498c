"""Which modules a model needs: those that it imports as it answers, and all that these import at their top."""

import ast
import builtins
import importlib
import importlib.util
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

_WATCHING = threading.Lock()


def root_of(module: str) -> str:
    return module.partition(".")[0]


@contextmanager
def watched() -> Iterator[set[tuple[str, str]]]:
    """Collects (importer, module) for each import that this thread runs, also of modules that are loaded already."""
    seen: set[tuple[str, str]] = set()
    thread = threading.get_ident()

    def note(name: str, names: Sequence[str] | None, package: str | None) -> None:
        if threading.get_ident() == thread:
            importer = sys._getframe(2).f_globals.get("__name__", "")
            modules = _named(importlib.util.resolve_name(name, package), names or ())
            seen.update((importer, module) for module in modules)

    def statement(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        module = real_statement(name, globals, locals, fromlist, level)
        note(module.__name__ if level else name, fromlist, None)
        return module

    def call(name: str, package: str | None = None) -> Any:
        module = real_call(name, package)
        note(name, (), package)
        return module

    with _WATCHING:
        real_statement, real_call = builtins.__import__, importlib.import_module
        builtins.__import__, importlib.import_module = statement, call
        try:
            yield seen
        finally:
            builtins.__import__, importlib.import_module = real_statement, real_call


def _named(module: str, names: Iterable[str]) -> set[str]:
    """The modules that `from module import names` uses. A package that it only passes through is not one."""
    members = [f"{module}.{name}" for name in names]
    return {member if member in sys.modules else module for member in members} or {module}


def reached(modules: Iterable[str], is_followed: Callable[[str], bool]) -> set[str]:
    """These loaded modules, and all that the followed ones import at their top."""
    found: set[str] = set()
    waiting = set(modules)
    while waiting:
        module = waiting.pop()
        if module in found or module not in sys.modules:
            continue
        found.add(module)
        if is_followed(module) and (file := source_file(module)):
            package = sys.modules[module].__package__
            for name, names in _top_imports(file):
                waiting |= _named(importlib.util.resolve_name(name, package), names)
    return found


def source_file(module: str) -> Path | None:
    file = getattr(sys.modules[module], "__file__", None)
    return Path(file) if file and file.endswith(".py") else None


@cache
def _top_imports(file: Path) -> list[tuple[str, list[str]]]:
    return list(_imports_in(ast.parse(file.read_bytes()).body))


def _imports_in(statements: Iterable[ast.AST]) -> Iterator[tuple[str, list[str]]]:
    for statement in statements:
        match statement:
            case ast.Import(names):
                yield from ((alias.name, []) for alias in names)
            case ast.ImportFrom(module, names, level):
                yield "." * level + (module or ""), [alias.name for alias in names]
            case ast.If(ast.Name("TYPE_CHECKING")):
                pass
            case ast.If() | ast.Try() | ast.With() | ast.ExceptHandler():
                yield from _imports_in(ast.iter_child_nodes(statement))
