"""A background service, and every process that descends from it.

Processes are known by a mark in their environment, which children inherit. A stored pid alone proves
nothing, since the system hands it out again.
"""

import os
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MARK = "NODEBENCH_SERVICE"
GRACE_SECONDS = 5
LOG_BYTES = 20 << 20


@dataclass(frozen=True)
class Service:
    name: str
    folder: Path

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    @property
    def _pid_file(self) -> Path:
        return self.folder / f"{self.name}.pid"

    @property
    def _mark(self) -> str:
        return str(self.folder.resolve() / self.name)

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.log.exists() and self.log.stat().st_size > LOG_BYTES:
            self.log.replace(self.log.with_suffix(".log.1"))
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                command,
                # Without SPT_NOENV, Airflow's process titles overwrite the environment that others can see.
                env={**environment, MARK: self._mark, "SPT_NOENV": "1"},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._pid_file.write_text(str(process.pid))
        return process

    def _started_pid(self) -> int | None:
        with suppress(FileNotFoundError, ValueError):
            return int(self._pid_file.read_text())
        return None

    def pid(self) -> int | None:
        """The main process, if it is alive."""
        pid = self._started_pid()
        with suppress(psutil.Error):
            if pid and psutil.Process(pid).environ().get(MARK) == self._mark:
                return pid
        return None

    def _owns(self, process: psutil.Process) -> bool:
        try:
            return process.environ().get(MARK) == self._mark
        except psutil.AccessDenied:
            # Airflow's workers hide their environment, but they stay in the session that we opened.
            return os.getsid(process.pid) == self._started_pid() and "airflow" in " ".join(process.cmdline())

    def processes(self) -> list[psutil.Process]:
        """Orphans of a crashed main process included."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if self._owns(process := psutil.Process(pid)):
                    found.append(process)
        return found

    def log_tail(self, lines: int = 15) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-lines:])


def stop(services: Iterable[Service], *, ask_first: bool = True) -> None:
    """Ask once, then kill whatever is left or was forked meanwhile.

    Parents go first: a task that saw its trial die would record the method as failed.
    """
    services = list(services)
    deadline = time.monotonic() + GRACE_SECONDS * ask_first
    asked: set[int] = set()
    while left := {process.pid: process for service in services for process in service.processes()}:
        for process in left.values():
            with suppress(psutil.NoSuchProcess):
                if process.ppid() in left:
                    continue
                if time.monotonic() >= deadline:
                    process.kill()
                elif process.pid not in asked:
                    asked.add(process.pid)
                    process.terminate()
        time.sleep(0.2)
    for service in services:
        service._pid_file.unlink(missing_ok=True)
