"""Dataset names: the source registered under each, and its list of versions.

datasets/NAME/source.json
datasets/NAME/versions/NUMBER-DIGEST.json
datasets/NAME/problem.json
"""

import json
import re
import unicodedata
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from nodebench.datasets import addresses, catalogue, fetching, files, stored
from nodebench.datasets.options import Source, source_of
from nodebench.datasets.records import quoted
from nodebench.digests import digest
from nodebench.errors import NodebenchError
from nodebench.store import check_format, open_store

# Safe in a store key, an Airflow run id or partition key, and an MLflow experiment or model name.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
STEM_LENGTH = 48


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Version:
    """`origin` is a hash of where it was read from, and `created` an ISO time.

    `reading` is a hash of its options as well, and `checked` holds one of each table that passed validation.
    """

    name: str
    digest: str
    summary: dict[str, Any]
    docs_key: str
    origin: str = ""
    created: str = field(default_factory=_now)
    reading: str = ""
    checked: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Problem:
    """Why the latest attempt to ingest a dataset gave no version. `docs_key` is that of its validation page."""

    kind: Literal["refused", "missing", "unreadable"]
    reason: str
    docs_key: str | None = None
    when: str = field(default_factory=_now)


def is_name(text: str) -> bool:
    return NAME.fullmatch(text) is not None


def _write(key: str, record: dict[str, Any]) -> None:
    open_store().write(key, json.dumps({"format": stored.FORMAT, **record}, indent=1).encode())


def _read(key: str) -> dict[str, Any]:
    record = json.loads(open_store().read(key))
    check_format(record["format"], stored.FORMAT, key)
    return record


def _fields(key: str) -> dict[str, Any]:
    return {name: value for name, value in _read(key).items() if name != "format"}


def _source(key: str) -> Source:
    record = _read(key)
    if record.pop("format") == 1 and re.search(r"\.(gml|graphml|gexf|xml|zip)\b", record["location"], re.I):
        record["ids"] = "as-registered"
    return Source(**record)


def _write_source(name: str, source: Source) -> None:
    _write(f"datasets/{name}/source.json", source.without_secrets().given())


def _registered_as(name: str) -> Source | None:
    try:
        return _source(f"datasets/{name}/source.json") if is_name(name) else None
    except FileNotFoundError:
        return None


def registered() -> dict[str, Source]:
    keys = (key for key in open_store().keys("datasets") if key.endswith("/source.json"))
    return {key.split("/")[1]: _source(key) for key in keys}


def _version_keys(name: str) -> list[str]:
    return open_store().keys(f"datasets/{name}/versions") if is_name(name) else []


def history(name: str) -> list[Version]:
    """Oldest first."""
    return [Version(**_fields(key)) for key in _version_keys(name)]


def latest(name: str) -> Version | None:
    keys = _version_keys(name)
    return Version(**_fields(keys[-1])) if keys else None


def append(version: Version) -> None:
    # With the digest in the key, two writers at once neither lose a version nor record the same one twice.
    keys = _version_keys(version.name)
    if keys and keys[-1].endswith(f"-{version.digest}.json"):
        return
    _write(f"datasets/{version.name}/versions/{len(keys) + 1:06d}-{version.digest}.json", asdict(version))


def names() -> list[str]:
    """Every dataset that has a version, a registration or a problem."""
    return sorted({key.split("/")[1] for key in open_store().keys("datasets")})


def problem(name: str) -> Problem | None:
    try:
        return Problem(**_fields(f"datasets/{name}/problem.json")) if is_name(name) else None
    except FileNotFoundError:
        return None


def set_problem(name: str, found: Problem | None) -> None:
    if found is None:
        open_store().delete(f"datasets/{name}/problem.json")
    else:
        _write(f"datasets/{name}/problem.json", asdict(found))


def reading(source: Source) -> str:
    return digest(source.without_secrets().given())


def is_usual_reading(name: str, source: Source) -> bool:
    """Whether a dataset is registered so or was last read so, and not with an option that is being tried out."""
    registration, version = _registered_as(name), latest(name)
    if registration and reading(registration) == reading(source):
        return True
    return version is not None and version.reading in ("", reading(source))


def origin(source: Source) -> str:
    """What makes two sources the same dataset: one file, one table or query, or one catalogue graph read one way."""
    if source.location in catalogue.names():
        return reading(source)
    location = source.copy_of or source.location
    address = addresses.shown(location) if _is_signed(location) else addresses.without_secrets(location)
    return digest(address, *filter(None, (source.table, source.query)))


def _is_signed(location: str) -> bool:
    """A presigned URL names the same file each time that it is signed."""
    return (
        re.search(r"[?&](x-amz-signature|x-goog-signature|signature|sig|token)=", location, re.I) is not None
    )


def _default_name(source: Source) -> str:
    """From the file's name. A catalogue name is kept for the graph as published."""
    location = addresses.shown(source.location)
    table = re.search(r"#([\w.]+)$", source.location) if addresses.is_database(location) else None
    stem = (source.table or (table[1] if table else "")).rpartition(".")[2]
    path = PurePosixPath(stem or (location if Path(location).exists() else fetching.root(location)))
    stem = (path.with_suffix("") if path.suffix.lower() in (*files.COMPRESSIONS, ".zip") else path).stem
    plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9_]+", "-", plain).strip("-_")[:STEM_LENGTH] or "graph"
    return name if name not in catalogue.names() or source == Source(location=name) else _marked(name, source)


def _marked(name: str, source: Source) -> str:
    return f"{name[:STEM_LENGTH]}-{origin(source)[:8]}"


def resolve(source: Source) -> tuple[str, Source]:
    """The name and the full source behind a catalogue name, a registered name or a path."""
    name, source = source.location, source.with_absolute_files()
    if not name:
        raise NodebenchError("Give a graph: a dataset's name, a path or a URL.")
    if name not in catalogue.names():
        if known := _registered_as(name):
            return name, source.overriding(known)
        if latest(name) and not Path(name).is_file():
            return name, source.model_copy(update={"location": ""})
        source = source.model_copy(update={"location": addresses.absolute(name)})
    return _default_name(source), source


def _owner(name: str) -> str | None:
    """The origin that holds a name."""
    if name in catalogue.names():
        return origin(Source(location=name))
    if source := _registered_as(name):
        return origin(source)
    version = latest(name)
    return version.origin if version else None


def claim(source: Source, suggested: str, name: str | None) -> str:
    """The name for a resolved source: the one asked for, the one that it has, or one that is free."""
    if name is not None:
        require_name(name)
        if _owner(name) not in (None, origin(source)):
            raise NodebenchError(
                f"The name {name} belongs to another dataset. Choose another name. If this file replaces that "
                "dataset's file, pass --accept-changes."
            )
        return name
    if _owner(suggested) == origin(source) or (not source.location and latest(suggested)):
        return suggested
    if source.location:
        for known, other in registered().items():
            if origin(other) == origin(source):
                return known
    return suggested if _owner(suggested) is None else _marked(suggested, source)


def require_name(name: str) -> None:
    if not is_name(name):
        raise NodebenchError(
            f"{quoted(name)} cannot name a dataset. Use at most 64 ASCII letters, digits, - and _, "
            "starting with a letter or digit."
        )


def settle(
    source: Source | str | PathLike[str], name: str | None, *, take_over: bool = False
) -> tuple[str, Source]:
    """A source's name, and the source with the labels and options that it was registered with before.

    With `take_over`, a file may have the name of another, and inherits nothing from it.
    """
    source = source if isinstance(source, Source) else source_of(source)
    if not source.location and (name or source.objects):
        return claim(source, name or "graph", name), source
    suggested, resolved = resolve(source)
    if name in (None, suggested) and suggested == source.location and _registered_as(suggested):
        return suggested, resolved
    source = resolved
    if take_over and name is not None and is_anothers(name, source):
        return name, source
    name = claim(source, suggested, name)
    if earlier := _registered_as(name):
        place = {"location": source.location, "copy_of": source.copy_of}
        return name, source.overriding(earlier).model_copy(update=place)
    return name, source


def is_anothers(name: str, source: Source) -> bool:
    return (
        bool(source.location) and name not in catalogue.names() and _owner(name) not in (None, origin(source))
    )


def hand_over(name: str, source: Source) -> None:
    """Make a name follow the source that its latest version was read from."""
    if is_anothers(name, source):
        _write_source(name, source)


def register(source: Source | str | PathLike[str], name: str | None = None) -> str:
    """Remember a source for backfills and scheduled runs, without reading it. Returns its name."""
    name, source = settle(source, name)
    _write_source(name, source)
    return name
