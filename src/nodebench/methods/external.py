"""Methods from outside the package: a Python file, or precomputed vectors."""

import importlib.util
import re
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from nodebench import vector_files
from nodebench.digests import digest
from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.methods.contract import Answer, Fitted, Method, method_in
from nodebench.methods.vectors import Embedding

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


def graph_file_stem(graph: Graph) -> str:
    """What an exported training graph, and the vectors fitted on it, are called."""
    return f"graph-{graph.digest[:12]}"


def load(path: Path, taken_names: Sequence[str]) -> type[Method]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    changed = tuple((file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    return _load(path.absolute(), tuple(taken_names), changed)


@lru_cache(maxsize=64)
def _load(path: Path, taken_names: tuple[str, ...], _changed: object) -> type[Method]:
    kind = _from_source(path) if path.suffix == ".py" else _precomputed(path, taken_names)
    if not NAME.fullmatch(kind.name):
        raise NodebenchError(
            f"{path.name}: a method's name has only letters, digits and `_.-`, unlike {kind.name!r}."
        )
    if kind.name in taken_names:
        raise NodebenchError(f"{path.name}: the name {kind.name!r} is taken by a registered method.")
    return kind


def _from_source(path: Path) -> type[Method]:
    version = digest(path.read_bytes())[:12]
    spec = importlib.util.spec_from_file_location(f"nodebench_external_{version}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise NodebenchError(f"{path.name} could not be imported: {type(error).__name__}: {error}") from error
    kind = method_in(module)
    kind.version = version  # so that an edit to the file reruns its trials
    return kind


def _precomputed(path: Path, taken_names: Sequence[str]) -> type[Method]:
    """One file holds vectors of the whole graph. A folder holds one file per exported training graph."""
    files = [
        file for file in (path.iterdir() if path.is_dir() else [path]) if file.suffix in vector_files.SUFFIXES
    ]
    if not files:
        raise NodebenchError(
            f"{path} is neither a .py file nor vectors ({', '.join(vector_files.SUFFIXES)})."
        )
    by_stem = {file.stem: file for file in sorted(files)}

    class Precomputed(Method):
        """Vectors computed elsewhere, compared by cosine."""

        name = re.sub(r"[^A-Za-z0-9_.-]+", "-", path.stem).strip("-_.") or "vectors"
        family = "precomputed"
        version = digest(list(by_stem), *(file.read_bytes() for file in by_stem.values()))[:12]
        answers = ("similar", "new_links", "vectors")
        grid: ClassVar[Mapping[str, Sequence[Any]]] = {}

        @classmethod
        def obstacle(cls, graph: Graph, answer: Answer) -> str | None:
            return (
                "its vectors have seen the hidden edges" if answer == "new_links" and path.is_file() else None
            )

        def fit(self, graph: Graph, seed: int) -> Fitted:
            file = by_stem.get(graph_file_stem(graph)) if path.is_dir() else path
            if file is None:
                raise NodebenchError(
                    f"{path.name} has no vectors for {graph_file_stem(graph)}.csv. "
                    "Export the training graphs with `nodebench split`, using this run's options."
                )
            return Embedding(vector_files.read(file, graph))

    if Precomputed.name in taken_names:
        Precomputed.name += "-precomputed"
    return Precomputed
