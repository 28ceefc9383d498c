"""The papers' graphs, downloaded from pinned addresses and checked against their SHA-256."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from nodebench import settings
from nodebench.datasets.addresses import shown
from nodebench.errors import NodebenchError

DEMO = "demo"
PUBLIC_MIRROR = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Listing:
    credit: str
    directed: bool
    graph: str
    labels: str | None = None
    splits: str | None = None
    test_edges: str | None = None
    features: str | None = None
    node_split: str | None = None
    bipartite: bool = False


@cache
def _contents() -> dict[str, Any]:
    return yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)


def listings() -> dict[str, Listing]:
    """The graphs that are downloaded."""
    return {name: Listing(**fields) for name, fields in _contents()["datasets"].items()}


def names() -> list[str]:
    return [DEMO, *listings()]


def files(start: str) -> list[Path]:
    """Local copies of the catalogue's files whose names start so."""
    return [_fetch(name) for name in _contents()["sha256"] if name.startswith(start)]


def locate(name: str) -> Path:
    """The local path of a file, a folder, or something inside a zip."""
    archive, zipped, _ = name.partition(".zip/")
    files(f"{archive}.zip" if zipped else name)
    return _local(name)


def _local(name: str) -> Path:
    return settings.home() / "downloads" / _address(name)


def _address(name: str) -> str:
    prefix, _, path = name.partition("/")
    return f"{_contents()['prefixes'][prefix]}/{path}"


def _fetch(name: str) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    mirror = settings.setting("MIRROR", PUBLIC_MIRROR).rstrip("/").removeprefix("file://")
    address, local = f"{mirror}/{_address(name)}", _local(name)
    local.parent.mkdir(parents=True, exist_ok=True)
    downloader = None if "://" in mirror else _copy
    try:
        pooch.retrieve(address, _contents()["sha256"][name], local.name, local.parent, downloader=downloader)
    except OSError as error:
        raise NodebenchError(
            f"Could not download {shown(address)}: {error}. Run again, or set NODEBENCH_MIRROR to a folder or URL "
            "that holds a copy."
        ) from error
    except ValueError as error:
        raise NodebenchError(
            f"The download of {shown(address)} is cut short or corrupt: its SHA-256 is not the catalogue's. "
            "It was discarded; run again."
        ) from error
    return local


def _copy(address: str, target: str, _registry: object) -> None:
    shutil.copyfile(Path(address).expanduser(), target)
