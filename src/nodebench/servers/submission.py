"""Turning a command line into a DAG's form, which must make sense in another folder or on another host."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nodebench import datasets, settings
from nodebench.airflow import jobs, places, uploads
from nodebench.datasets import catalogue, fetching, limits, versions
from nodebench.datasets.addresses import absolute, is_url
from nodebench.datasets.options import Source
from nodebench.study.plan.request import Options, prepare


@dataclass(frozen=True)
class Submission:
    dag: str
    form: dict[str, Any]


def submission_of(
    graph: str, reading: Mapping[str, Any], options: Options, name: str | None, accept_changes: bool
) -> Submission:
    source = versions.source_of(graph, **reading).with_absolute_files()
    if not _is_known(graph):
        if not is_url(graph) and not Path(graph).expanduser().exists():
            datasets.load(
                source
            )  # says what is wrong before any server starts, unless the path is into a zip
        source = source.model_copy(update={"location": absolute(graph)})
    study = {
        "options": prepare(options).model_dump(mode="json"),
        "settings": jobs.portable_settings(),
        jobs.SENT_FROM: places.store_here(),
    }
    if source.secrets():
        return Submission(jobs.BENCHMARK, study | {"dataset": _ingested_here(source, name, accept_changes)})
    if settings.setting("AIRFLOW_API"):
        source = _uploaded(source)
    read_options = source.given()
    fields = {"source": read_options.pop("location"), "name": name, "accept_changes": accept_changes}
    return Submission(jobs.INGEST, study | fields | {"read_options": read_options})


def _is_known(name: str) -> bool:
    stored_only = versions.latest(name) is not None and not Path(name).is_file()
    return name in catalogue.names() or name in versions.registered() or stored_only


def _ingested_here(source: Source, name: str | None, accept_changes: bool) -> str:
    """Airflow keeps and shows every form, so a password or a signed URL must not go into one."""
    from nodebench.pipeline import steps

    return versions.register(source, steps.ingest(source, name, accept_changes).name)


def _uploaded(source: Source) -> Source:
    """A changed file has another key in the store. Where it came from keeps it the same dataset."""
    copy = source.with_files(_upload)
    if copy.location == source.location:
        return copy
    uploader = settings.setting("UPLOADER") or socket.gethostname()
    return copy.model_copy(update={"copy_of": f"{uploader}:{source.location}"})


def _upload(location: str) -> str:
    """Where workers on other hosts find a local file, a folder's or a pattern's files, or a member of an archive."""
    wanted = Path(location)
    if not wanted.is_absolute():
        return location
    if members := fetching.members(location):
        files = [Path(member) for member in members if Path(member).is_file()]
        return uploads.keep_folder(Path(fetching.root(location)), files)
    file = next((archive for archive in wanted.parents if archive.is_file()), wanted)
    limits.check_size(location, file.stat().st_size)
    return uploads.keep(file, file.name) + location.removeprefix(str(file))
