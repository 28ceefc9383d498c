"""Records in the store.

reports/DATASET/STUDY/record.json, report.html, results.csv
reports/DATASET/main.json    names the main study's folder
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from nodebench.datasets import registry
from nodebench.store import check_format, open_store
from nodebench.study.records import first_format
from nodebench.study.records.record import FORMAT, RECORD, StudyRecord

ROOT = "reports"


def encode(record: StudyRecord) -> bytes:
    return record.model_dump_json().encode()


def decode(data: bytes) -> StudyRecord:
    fields = json.loads(data)
    check_format(fields["format"], FORMAT, "A study's record")
    return StudyRecord.model_validate(fields)


def save(record: StudyRecord, files: Mapping[str, bytes]) -> None:
    """The record goes last, so that a study is listed only once it is whole."""
    store = open_store()
    for name, data in {**files, RECORD: encode(record)}.items():
        store.write(f"{record.folder}/{name}", data)


def datasets() -> list[str]:
    return sorted({folder.split("/")[1] for folder in _folders(ROOT)})


def studies(dataset: str) -> list[StudyRecord]:
    """Newest first."""
    folders = _folders(f"{ROOT}/{dataset}") if registry.is_name(dataset) else []
    found = [record for folder in folders if (record := _read(folder))]
    return sorted(found, key=lambda record: record.created, reverse=True)


def main(dataset: str) -> StudyRecord | None:
    if not registry.is_name(dataset):
        return None
    with suppress(FileNotFoundError, ValueError, KeyError):
        if record := _read(json.loads(open_store().read(_main_key(dataset)))["folder"]):
            return record
    # Without the pointer, as in a home of the first format: the latest that was written as the main one.
    return min(studies(dataset), key=lambda record: (bool(record.side_reason), record.paper), default=None)


def set_main(record: StudyRecord) -> None:
    pointer = {"format": FORMAT, "folder": record.folder}
    open_store().write(_main_key(record.dataset), json.dumps(pointer).encode())


def _main_key(dataset: str) -> str:
    return f"{ROOT}/{dataset}/main.json"


def _folders(below: str) -> list[str]:
    paths = map(PurePosixPath, open_store().keys(below))
    return sorted({str(path.parent) for path in paths if path.name in (RECORD, first_format.ABOUT)})


def _read(folder: str) -> StudyRecord | None:
    """None if it is damaged. A report of the first format gets its record here, and its files stay as they are."""
    store = open_store()
    with suppress(FileNotFoundError, ValueError, KeyError):
        return decode(store.read(f"{folder}/{RECORD}"))
    with suppress(FileNotFoundError, ValueError, KeyError):
        record = first_format.read(store, folder)
        save(record, {})
        return record
    return None
