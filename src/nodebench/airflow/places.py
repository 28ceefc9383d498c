"""Whether two processes use the same store and the same MLflow.

Equal settings prove nothing, since every machine has a ~/.nodebench. So each place holds a random mark.
"""

import secrets
import socket
from collections.abc import Mapping
from pathlib import Path

from nodebench import settings
from nodebench.errors import NodebenchError
from nodebench.store import FolderStore, Store, open_store

SQLITE = "sqlite:///"
REMEDIES = {
    "store": "Set NODEBENCH_STORE to the same shared folder or s3:// address",
    "MLflow": "Set NODEBENCH_TRACKING_URI to the address of the same tracking server",
}


def _holders() -> dict[str, tuple[Store, str]]:
    """Each place's store and folder of marks. An MLflow server needs none, and has many addresses."""
    holders: dict[str, tuple[Store, str]] = {"store": (open_store(), "marks")}
    if (tracking := settings.tracking_uri()).startswith(SQLITE):
        database = Path(tracking.removeprefix(SQLITE))
        holders["MLflow"] = FolderStore(database.parent), f"{database.name}-marks"
    return holders


def _mark(store: Store, folder: str) -> str:
    """Two machines may each leave one at once. Either will do."""
    if existing := store.keys(folder):
        return existing[0]
    store.write(key := f"{folder}/{secrets.token_hex(8)}", b"")
    return key


def here() -> dict[str, str]:
    return {place: _mark(store, folder) for place, (store, folder) in _holders().items()}


def store_here() -> dict[str, str]:
    """For those who only hand files over."""
    return {"store": _mark(*_holders()["store"])}


def require(marks: Mapping[str, str]) -> None:
    holders = _holders()
    for place, mark in marks.items():
        if place not in holders or not holders[place][0].exists(mark):
            raise NodebenchError(
                f"This task, on {socket.gethostname()}, does not share the {place} that the run began in. "
                f"{REMEDIES[place]} for every worker, the API server and `nodebench backfill`."
            )
