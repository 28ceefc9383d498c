"""The settings of the embedded servers: those fixed when they start, and the environment that they get."""

import json
import os
import socket
from collections.abc import Mapping
from pathlib import Path

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.errors import NodebenchError
from nodebench.servers import bundled
from nodebench.settings import DEFAULT_PORTS, setting

LOOPBACK = "127.0.0.1"

Fixed = dict[str, str]
"""NODEBENCH_* settings, without the prefix, that only a restart changes."""


def _places() -> Fixed:
    """Where state lives. The servers have another working folder, so paths become absolute."""
    tracking = settings.tracking_uri()
    if tracking.startswith("sqlite:///"):
        tracking = f"sqlite:///{jobs.absolute(tracking.removeprefix('sqlite:///'))}"
    return {
        "STORE": jobs.absolute(settings.store_location()),
        "ARTIFACT_ROOT": settings.artifact_root() and jobs.absolute(settings.artifact_root()),
        "TRACKING_URI": tracking,
    }


def _asked(options: Mapping[str, object]) -> Fixed:
    names = (*DEFAULT_PORTS, "SCHEDULE", "SCHEDULE_BUDGET", "SLOTS")
    asked = {name: str(value) for name in names if (value := options.get(name) or setting(name))}
    for name, highest in (*((name, 65535) for name in DEFAULT_PORTS), ("SLOTS", 1024)):
        if name in asked and not (asked[name].isdecimal() and 0 < int(asked[name]) <= highest):
            raise NodebenchError(f"NODEBENCH_{name} must be from 1 to {highest}, not {asked[name]!r}.")
    if asked.get("SCHEDULE", "off") != "off":
        from croniter import croniter

        if not croniter.is_valid(asked["SCHEDULE"]):
            raise NodebenchError(
                f"{asked['SCHEDULE']!r} is not a schedule. Give a cron line such as '0 3 * * 1', '@daily' or 'off'."
            )
    if "SCHEDULE_BUDGET" in asked:
        from nodebench.study.plan.request import checked_options

        checked_options(budget=asked["SCHEDULE_BUDGET"])
    return asked


def _bind(port: int) -> int | None:
    """The port if it is free; for 0, any free one."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return probe.getsockname()[1]
    except OSError:
        return None


def _port(name: str, asked: Fixed) -> str:
    """A port that was asked for must be free. A busy default gives way to any free port."""
    if name not in asked:
        return str(_bind(DEFAULT_PORTS[name]) or _bind(0))
    if not _bind(int(asked[name])):
        flag = f"--{name.lower().replace('_', '-')}"
        raise NodebenchError(f"Port {asked[name]} is in use. Choose another with {flag} or NODEBENCH_{name}.")
    return asked[name]


def choose(options: Mapping[str, object]) -> Fixed:
    asked = _asked(options)
    ports = {name: _port(name, asked) for name in DEFAULT_PORTS}
    if len(set(ports.values())) < len(ports):
        raise NodebenchError(f"Airflow and MLflow cannot share port {ports['AIRFLOW_PORT']}.")
    return {"SCHEDULE": jobs.schedule(), "SLOTS": str(jobs.slots()), **asked, **ports, **_places()}


def running() -> Fixed | None:
    try:
        return json.loads(settings.servers_file().read_bytes())
    except FileNotFoundError:
        return None


def refuse_changes(fixed: Fixed, options: Mapping[str, object]) -> None:
    for name, value in {**_asked(options), **_places()}.items():
        if (now := fixed.get(name, "")) != value:
            shown = "another value" if "@" in now[1:] or not now else now  # a URI can hold a password
            raise NodebenchError(
                f"The servers are running with NODEBENCH_{name} at {shown}. To change it, run `nodebench down` first."
            )


def _inherited() -> dict[str, str]:
    """The user's environment, less what would point us at their own Airflow or MLflow."""
    foreign = ("AIRFLOW", "_AIRFLOW", "MLFLOW_", "_MLFLOW_", "UVICORN_")
    logins = tuple(f"MLFLOW_TRACKING_{name}" for name in ("USERNAME", "PASSWORD", "TOKEN"))
    needed = (*logins, "MLFLOW_S3_ENDPOINT_URL", "MLFLOW_S3_IGNORE_TLS")
    kept = {k: v for k, v in os.environ.items() if k in needed or not k.startswith(foreign)}
    direct = ",".join(filter(None, [LOOPBACK, kept.get("no_proxy") or kept.get("NO_PROXY")]))
    return {**kept, **settings.NO_TELEMETRY, "no_proxy": direct, "NO_PROXY": direct}


def read_env_file(path: Path) -> dict[str, str]:
    lines = (line.partition("=") for line in path.read_text().splitlines() if not line.startswith("#"))
    return {name: value for name, _, value in lines if name}


def mlflow_environment(fixed: Fixed) -> dict[str, str]:
    return {
        **_inherited(),
        **read_env_file(bundled("mlflow") / "server.env"),
        "NODEBENCH_HOME": str(settings.home()),
        **{f"NODEBENCH_{name}": value for name, value in fixed.items()},
        "MLFLOW_HOST": LOOPBACK,
        "MLFLOW_PORT": fixed["MLFLOW_PORT"],
        "MLFLOW_BACKEND_STORE_URI": fixed["TRACKING_URI"],
        # Clients write artifacts themselves, so that a run reads the same with the server up or down.
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": fixed["ARTIFACT_ROOT"],
        "MLFLOW_SERVE_ARTIFACTS": "false",
    }


def signing_key_file() -> Path:
    return settings.servers_file().with_name("signing-key")


def airflow_environment(fixed: Fixed, server: str) -> dict[str, str]:
    airflow = f"http://{LOOPBACK}:{fixed['AIRFLOW_PORT']}"
    mlflow = (
        fixed["TRACKING_URI"]
        if settings.tracking_is_remote()
        else f"http://{LOOPBACK}:{fixed['MLFLOW_PORT']}"
    )
    own = {**jobs.portable_settings(), **fixed, "HOME": str(settings.home()), "TRACKING_URI": mlflow}
    own["POOL"] = jobs.EMBEDDED_POOL
    if server == "api-server" and not settings.setting("TRACKING_URI"):
        del own["TRACKING_URI"]  # the Reports page then reads the home, and works while MLflow is away
    return {
        **_inherited(),
        **{f"NODEBENCH_{name}": value for name, value in own.items()},
        "AIRFLOW_HOME": str(settings.home() / "airflow"),
        "AIRFLOW__API__HOST": LOOPBACK,
        "AIRFLOW__API__PORT": fixed["AIRFLOW_PORT"],
        "AIRFLOW__API__BASE_URL": settings.airflow_url(),
        "AIRFLOW__API_AUTH__JWT_SECRET": signing_key_file().read_text().strip(),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{airflow}/execution/",
        # Room beside the trials for the tasks that read, plan and report.
        "AIRFLOW__CORE__PARALLELISM": str(int(fixed["SLOTS"]) + 3),
    }
