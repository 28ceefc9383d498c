"""Airflow and MLflow on this machine: SQLite, local folders, loopback."""

import json
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.metadata import version

import httpx
from filelock import FileLock

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.errors import NodebenchError
from nodebench.servers import configuration, processes
from nodebench.servers.airflow_main import COMMAND as AIRFLOW
from nodebench.servers.client import Airflow, Unreachable
from nodebench.servers.configuration import LOOPBACK, Fixed
from nodebench.servers.processes import Service
from nodebench.store import write_atomically

COMMANDS = {
    "mlflow": (sys.executable, "-m", "mlflow", "server"),
    "api-server": (*AIRFLOW, "api-server"),
    # Airflow's log server would listen on every interface.
    "scheduler": (*AIRFLOW, "scheduler", "--skip-serve-logs"),
    "dag-processor": (*AIRFLOW, "dag-processor"),
}
# Airflow's set-up takes longer, so there is time to spare the first report its wait for the charts' script.
_SETUP = "from nodebench import report, tracking; tracking.prepare(); report.chart_library()"
MLFLOW_SETUP = (sys.executable, "-c", _SETUP)
START_SECONDS = 600

Say = Callable[[str], object]


def service(name: str) -> Service:
    return Service(name, settings.servers_file().parent)


def _servers() -> list[Service]:
    """A tracking server of the user's own takes the place of ours."""
    return [service(name) for name in COMMANDS if name != "mlflow" or not settings.tracking_is_remote()]


def _stop_everything(*, ask_first: bool = True) -> None:
    processes.stop(map(service, [*COMMANDS, "mlflow-setup", "airflow-setup"]), ask_first=ask_first)
    settings.servers_file().unlink(missing_ok=True)


def _lock() -> FileLock:
    settings.servers_file().parent.mkdir(mode=0o700, exist_ok=True)
    return FileLock(settings.servers_file().with_name("lock"))


def client() -> Airflow:
    if (fixed := configuration.running()) is None:
        raise NodebenchError("The servers are not running. `nodebench up` starts them.")
    return Airflow(f"http://{LOOPBACK}:{fixed['AIRFLOW_PORT']}")


def status() -> dict[str, int | None]:
    """Each server's process id, or None if it is not running."""
    return {server.name: server.pid() for server in _servers()}


def _failure(server: Service, what: str) -> NodebenchError:
    return NodebenchError(f"{server.name} {what}. The end of {server.log}:\n{server.log_tail()}")


def _environment(name: str, fixed: Fixed) -> dict[str, str]:
    if name.startswith("mlflow"):
        return configuration.mlflow_environment(fixed)
    return configuration.airflow_environment(fixed, name)


def _set_up(fixed: Fixed) -> None:
    """Create or upgrade both databases, side by side."""
    for file, length in ((settings.password_file(), 12), (configuration.signing_key_file(), 64)):
        if not file.exists():
            write_atomically(file, f"{secrets.token_urlsafe(length)}\n".encode())
            file.chmod(0o600)
    migrated = settings.home() / "airflow" / f"migrated-to-{version('apache-airflow')}"
    migrated.parent.mkdir(mode=0o700, exist_ok=True)
    steps: dict[str, tuple[str, ...]] = {"mlflow-setup": MLFLOW_SETUP}
    if not (migrated.exists() and migrated.with_name("airflow.db").exists()):
        steps["airflow-setup"] = (*AIRFLOW, "db", "migrate")
    started = {
        name: service(name).start(command, _environment(name, fixed)) for name, command in steps.items()
    }
    for name, process in started.items():
        if process.wait():
            raise _failure(service(name), "failed")
    migrated.touch()


def _mlflow_answers(fixed: Fixed) -> bool:
    """It opens its stores at their first request, which takes seconds. `/health` would leave those to a study."""
    api = f"http://{LOOPBACK}:{fixed['MLFLOW_PORT']}/api/2.0/mlflow"
    with suppress(httpx.TransportError):
        return all(
            httpx.get(f"{api}/{store}/search", params={"max_results": 1}, trust_env=False).is_success
            for store in ("experiments", "registered-models")
        )
    return False


def _wait_until_ready(started: Mapping[str, subprocess.Popen[bytes]], fixed: Fixed, since: float) -> None:
    deadline = time.monotonic() + START_SECONDS
    with client() as airflow:
        checks: dict[str, Callable[[], bool]] = {
            "mlflow": lambda: _mlflow_answers(fixed),
            "api-server": lambda: airflow.healthy("metadatabase"),
            "scheduler": lambda: airflow.healthy("scheduler", since),
            "dag-processor": lambda: airflow.has_parsed_dags(since),
        }
        for waited_for in started:
            while not checks[waited_for]():
                for name, process in started.items():
                    if process.poll() is not None:
                        raise _failure(service(name), "stopped while starting")
                if time.monotonic() > deadline:
                    raise _failure(service(waited_for), f"did not start within {START_SECONDS} s")
                time.sleep(0.3)
        airflow.set_pool(jobs.EMBEDDED_POOL, int(fixed["SLOTS"]))


def _start(servers: list[Service], fixed: Fixed) -> None:
    since = time.time()
    started = {s.name: s.start(COMMANDS[s.name], _environment(s.name, fixed)) for s in servers}
    _wait_until_ready(started, fixed, since)


def _restart_dead(fixed: Fixed, say: Say) -> bool:
    if dead := [server for server in _servers() if server.pid() is None]:
        say(f"Restarting {', '.join(server.name for server in dead)}, which had stopped.")
        processes.stop(dead, ask_first=False)
        _start(dead, fixed)
    return bool(dead)


def up(options: Mapping[str, object], say: Say) -> None:
    """Start whatever is not running. `options` are NODEBENCH_* settings, without the prefix."""
    with _lock():
        fixed = configuration.running()
        if fixed and any(service(name).pid() for name in COMMANDS):
            configuration.refuse_changes(fixed, options)
            _restart_dead(fixed, say)
            return
        _stop_everything(ask_first=False)  # what a crash left behind may hold our ports
        fixed = configuration.choose(options)
        say("Starting Airflow and MLflow.")
        write_atomically(settings.servers_file(), json.dumps(fixed).encode())
        try:
            _set_up(fixed)
            _start(_servers(), fixed)
        except BaseException:
            _stop_everything()
            raise


def revive(say: Say) -> bool:
    """Restart the servers that died, unless they were stopped on purpose."""
    with _lock():
        if (fixed := configuration.running()) is None:
            raise NodebenchError("The servers were stopped. Run the same command again to go on from here.")
        return _restart_dead(fixed, say)


def down(say: Say) -> None:
    with _lock():
        # Otherwise these runs would go on unasked at the next start.
        if service("api-server").pid() and configuration.running():
            with suppress(Unreachable), client() as airflow:
                if cancelled := airflow.cancel_active_runs():
                    say(f"Cancelled {cancelled} unfinished run(s). Their finished trials are kept.")
        _stop_everything()
