"""Users' method and vector files travel through the store, so that tasks pass keys and never local paths."""

from functools import cache
from pathlib import Path

from nodebench import settings, tasks
from nodebench.digests import digest
from nodebench.methods import Method, registry
from nodebench.store import open_store, write_atomically

PREFIX = "store:"


def contents(path: Path) -> dict[str, bytes]:
    """A file, or the files of a folder, by their paths from its parent."""
    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    return {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in files}


def attach(reference: str) -> str:
    """A reference to the same method that holds on every worker."""
    if reference.startswith(PREFIX) or reference in registry.names():
        return reference
    registry.find(reference)
    path = Path(reference).expanduser().absolute()
    files = contents(path)
    folder = f"attachments/{digest(list(files), *files.values())}"
    store = open_store()
    for name, data in files.items():
        if not store.exists(f"{folder}/{name}"):
            store.write(f"{folder}/{name}", data)
    return f"{PREFIX}{folder}/{path.name}"


def local_reference(reference: str) -> str:
    """What `registry.find` takes on this machine."""
    return (
        _fetch(reference.removeprefix(PREFIX), settings.home()) if reference.startswith(PREFIX) else reference
    )


@cache
def _fetch(key: str, home: Path) -> str:
    store = open_store()
    for member in store.keys(key.rpartition("/")[0]):
        if not (home / member).exists():
            write_atomically(home / member, store.read(member))
    return str(home / key)


def find(reference: str, task: str) -> type[Method]:
    """The method of this name that enters the task."""
    return registry.find(local_reference(reference), tasks.find(task).asks)
