"""Turning a command line into the ingest DAG's form, which must make sense in another folder or on another host."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nodebench import datasets, settings
from nodebench.airflow import jobs
from nodebench.datasets import catalogue, limits, versions
from nodebench.datasets.options import Source, absolute, is_url
from nodebench.digests import digest
from nodebench.store import open_store
from nodebench.study.plan.request import Options, prepare


def ingest_fields(
    graph: str, reading: Mapping[str, Any], options: Options, name: str | None, accept_changes: bool
) -> dict[str, Any]:
    source = versions.source_of(graph, **reading).with_absolute_files()
    if not _is_known(graph):
        if not is_url(graph) and not Path(graph).expanduser().exists():
            datasets.load(
                source
            )  # says what is wrong before any server starts, unless it is a path into a zip
        source = source.model_copy(update={"location": absolute(graph)})
    if settings.setting("AIRFLOW_API"):
        source = _uploaded(source)
    read_options = source.given()
    return {
        "source": read_options.pop("location"),
        "name": name,
        "read_options": read_options,
        "accept_changes": accept_changes,
        "options": prepare(options).model_dump(mode="json"),
        "settings": jobs.portable_settings(),
    }


def _is_known(name: str) -> bool:
    stored_only = versions.latest(name) is not None and not Path(name).is_file()
    return name in catalogue.names() or name in versions.registered() or stored_only


def _uploaded(source: Source) -> Source:
    single = {field: _upload(getattr(source, field) or "") or None for field in ("location", "labels")}
    several = {
        field: tuple(map(_upload, getattr(source, field))) for field in ("test_edges", "test_non_edges")
    }
    return source.model_copy(update=single | several)


def _upload(location: str) -> str:
    """Where workers on other hosts find a local file or folder. One path always goes to the same place."""
    wanted = Path(location)
    if not wanted.is_absolute():
        return location
    path = next((archive for archive in wanted.parents if archive.is_file()), wanted)
    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    limits.check_size(location, sum(file.stat().st_size for file in files))
    name, data = (f"{path.name}.zip", _zipped(files)) if path.is_dir() else (path.name, path.read_bytes())
    open_store().write(key := f"uploads/{digest(str(path))}/{name}", data)
    return f"{settings.store_location().rstrip('/')}/{key}{location.removeprefix(str(path))}"


def _zipped(files: list[Path]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for file in files:
            archive.writestr(file.name, file.read_bytes())
    return packed.getvalue()
