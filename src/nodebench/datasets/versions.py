"""Immutable dataset versions, validated on their way into the store, and the sources that they come from."""

import io
import zipfile
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

from filelock import FileLock

from nodebench import settings
from nodebench.datasets import registry, stored
from nodebench.datasets.differences import changes, size_check
from nodebench.datasets.fetching import Missing
from nodebench.datasets.options import Source, source_of
from nodebench.datasets.records import quoted
from nodebench.datasets.registry import (
    Problem,
    Version,
    history,
    latest,
    names,
    problem,
    register,
    registered,
)
from nodebench.datasets.rules import ValidationFailed
from nodebench.datasets.stored import open_dataset
from nodebench.digests import digest
from nodebench.errors import NodebenchError
from nodebench.store import open_store

if TYPE_CHECKING:
    from nodebench.datasets.gate import Gate
    from nodebench.datasets.loading import Loaded

__all__ = [
    "Problem",
    "Source",
    "ValidationFailed",
    "Version",
    "changes",
    "history",
    "ingest",
    "latest",
    "names",
    "open_dataset",
    "problem",
    "register",
    "registered",
    "remove",
    "source_of",
    "validation_page",
]


def ingest(
    source: Source | Loaded | str | PathLike[str], name: str | None = None, *, accept_changes: bool = False
) -> Version:
    """Read, validate and store a dataset, and make it its name's latest version. It is not registered.

    Raises ValidationFailed, and stores no version, if a rule is broken or if the dataset has lost much of what
    the previous version held. `accept_changes` allows that loss, and lets `name` pass from another file to this one.
    """
    from nodebench.datasets.gate import Gate
    from nodebench.datasets.loading import Loaded, read

    if isinstance(source, Loaded):
        wanted = resolved = source.source
        settled = registry.claim(resolved, source.name, name)
    else:
        wanted = source if isinstance(source, Source) else source_of(source)
        settled, resolved = registry.settle(wanted, name, take_over=accept_changes)
    previous = latest(settled)
    gate = Gate(previous.checked if previous else ())
    try:
        if isinstance(source, Loaded):
            loaded = source
            for check in loaded.checks:
                gate(check)
        else:
            loaded = read(settled, resolved, wanted.location, gate)
        # Another file of the same base name may have taken the name while this one was read.
        with FileLock(settings.home() / "locks" / "dataset names.lock"):
            takes_over = bool(name and accept_changes) and registry.is_anothers(settled, resolved)
            if not (takes_over or (wanted.location == settled and settled in registered())):
                settled = registry.claim(loaded.source, name or loaded.name, name)
            version = _keep(settled, loaded, gate, accept_changes)
            if takes_over:
                registry.hand_over(settled, loaded.source)
            return version
    except NodebenchError as failure:
        _record(failure, settled, resolved, gate)
        raise


def _keep(name: str, loaded: Loaded, gate: Gate, accept_changes: bool) -> Version:
    previous, dataset = latest(name), loaded.dataset
    docs_key = f"data-docs/{name}/{dataset.digest}.zip"
    is_new = previous is None or previous.digest != dataset.digest
    if is_new or gate.sections:
        compared = previous.summary if previous and not accept_changes else None
        gate.finish(size_check(name, loaded.summary, compared))
        open_store().write(docs_key, gate.page(name))
    stored.save_dataset(dataset)  # Also puts back a version that was deleted from the store.
    if is_new:
        version = Version(name, dataset.digest, loaded.summary, docs_key, registry.origin(loaded.source))
        registry.append(replace(version, reading=registry.reading(loaded.source), checked=gate.digests))
    registry.set_problem(name, None)
    return history(name)[-1]


def _record(failure: NodebenchError, name: str, source: Source, gate: Gate) -> None:
    """Keep a refusal's page, and the reason with a dataset whose results it leaves out of date."""
    is_refusal = isinstance(failure, ValidationFailed)
    is_its_own = (
        name in names() and not registry.is_anothers(name, source) and "location" not in source.objects
    )
    if not (is_refusal or (is_its_own and registry.is_usual_reading(name, source))):
        return
    docs_key = None
    if not isinstance(failure, Missing):
        docs_key = f"data-docs/{name}/refused-{digest(str(failure))}.zip"
        open_store().write(docs_key, gate.page(name, str(failure)))
    if isinstance(failure, ValidationFailed):
        failure.name, failure.docs_key = name, docs_key
    if is_its_own:
        kind = "refused" if is_refusal else "unreadable" if docs_key else "missing"
        registry.set_problem(name, Problem(kind, str(failure), docs_key))  # type: ignore[arg-type]


def validation_page(docs_key: str) -> str:
    """One page of HTML. For a version of format 1 it is the index of its Data Docs."""
    with zipfile.ZipFile(io.BytesIO(open_store().read(docs_key))) as site:
        return site.read("index.html").decode()


def remove(name: str) -> list[str]:
    """Delete a dataset's registration, its validation pages and the versions that no other dataset has.

    Returns the keys that were deleted. The user's own files are never touched.
    """
    if name not in names():
        raise NodebenchError(
            f"There is no dataset called {quoted(name)}. Datasets: {', '.join(names()) or 'none'}."
        )
    store = open_store()
    shared = {version.digest for other in names() if other != name for version in history(other)}
    own = sorted({version.digest for version in history(name)} - shared)
    # The list of versions goes last, so that a removal that was cut short can be run again.
    keys = [*map(stored.key_of, own), *store.keys(f"data-docs/{name}"), *store.keys(f"datasets/{name}")]
    for key in keys:
        store.delete(key)
    return keys
