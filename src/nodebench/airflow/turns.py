"""Taking turns: between the runs of Airflow, and between the tasks on one machine."""

import fcntl
import json
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nodebench import resources, settings
from nodebench.airflow import jobs
from nodebench.store import open_store

TURNS = "airflow-turns"
ENDED = ["success", "failed", "skipped", "upstream_failed"]


@dataclass(frozen=True)
class Turn:
    dataset: str
    budgeted: bool
    dag: str
    run: str
    last_task: str

    def excludes(self, other: Turn) -> bool:
        """A study with a budget runs alone, or the other's trials would spend its time."""
        return self.dataset == other.dataset or self.budgeted or other.budgeted

    def goes_on(self, airflow: Any) -> bool:
        """`airflow` is any task instance, through which to ask."""
        active = airflow.get_dr_count(self.dag, run_ids=[self.run], states=["queued", "running"])
        return bool(active) and not airflow.get_ti_count(
            self.dag, run_ids=[self.run], task_ids=[self.last_task], states=ENDED
        )


def take(turn: Turn, airflow: Any) -> Turn | None:
    """Take the turn, or return the one to wait for."""
    store = open_store()
    for key in store.keys(TURNS):
        with suppress(FileNotFoundError):
            other = Turn(**json.loads(store.read(key)))
            if other != turn and other.excludes(turn):
                if other.goes_on(airflow):
                    return other
                store.delete(key)
    store.write(f"{TURNS}/{turn.dataset}.json", json.dumps(asdict(turn)).encode())
    return None


@contextmanager
def shared_with_tasks(lock: FileLock, *, wait: bool = True) -> Iterator[None]:
    """Tasks share the lock that `nodebench run` holds alone, so the two take turns."""
    file = Path(lock.lock_file)
    file.parent.mkdir(exist_ok=True)
    with file.open("a") as opened:
        fcntl.flock(opened, fcntl.LOCK_SH if wait else fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield


def held_by_a_command(lock: FileLock) -> bool:
    with suppress(BlockingIOError), shared_with_tasks(lock, wait=False):
        return False
    return True


@contextmanager
def slots_for(memory: float) -> Iterator[int]:
    """Hold enough of this machine's slots for this many bytes, so that what runs together fits together.

    Airflow cannot do it: its slots are fixed when a DAG is parsed, and know nothing of the worker.
    """
    total = jobs.slots()
    needed = resources.slots_for(memory, total)
    folder = settings.home() / "locks" / f"slots-of-{socket.gethostname()}"
    slots = [FileLock(folder / str(number)) for number in range(total)]
    with ExitStack() as held:
        # One task gathers at a time, or two could each hold half of what they need.
        with FileLock(folder / "queue"):
            while (gathered := sum(slot.is_locked for slot in slots)) < needed:
                if not any(_tried(slot, held) for slot in slots if not slot.is_locked):
                    time.sleep(0.1)
        yield gathered


def _tried(slot: FileLock, held: ExitStack) -> bool:
    with suppress(Timeout):
        held.enter_context(slot.acquire(blocking=False))
    return slot.is_locked
