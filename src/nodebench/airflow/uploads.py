"""Users' files, copied into the store for workers that share no disk with them."""

import hashlib
import re
from pathlib import Path

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.store import open_store

LONGEST_NAME = 60


def _store() -> str:
    return jobs.absolute(settings.store_location()).rstrip("/")


def _content(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _stored(name: str, files: dict[str, Path]) -> str:
    """`files` are given by what follows the name in their keys. Keyed by content, so none replaces another."""
    from nodebench.digests import digest

    # Readers go by the name's ending, and messages quote it.
    plain = re.sub(r"[^\w.-]", "_", name[-LONGEST_NAME:]).lstrip(".") or "file"
    content = digest({ending: _content(file) for ending, file in files.items()})
    store, key = open_store(), f"uploads/{content}/{plain}"
    for ending, file in files.items():
        if not store.exists(key + ending):
            store.write_file(key + ending, file)
    return f"{_store()}/{key}"


def keep(file: Path, name: str) -> str:
    """Returns where workers find the copy."""
    return _stored(name, {"": file})


def keep_folder(folder: Path, files: list[Path]) -> str:
    return _stored(folder.name, {f"/{file.relative_to(folder).as_posix()}": file for file in files})


def by_their_names(message: str) -> str:
    """A message about uploads, without the store's folders that their owner never chose."""
    return re.sub(rf"{re.escape(_store())}/uploads/[0-9a-f]+/", "", message)
