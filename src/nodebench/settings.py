"""Settings from NODEBENCH_* environment variables, read at each call so that tests and tasks can set them."""

import json
import os
from pathlib import Path

VERSION = "0.1.0"

NO_TELEMETRY = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "DO_NOT_TRACK": "true",
    "GX_ANALYTICS_ENABLED": "false",
}

DEFAULT_PORTS = {"AIRFLOW_PORT": 8080, "MLFLOW_PORT": 5000}
AIRFLOW_USER = "admin"


def setting(name: str, default: str = "") -> str:
    return os.environ.get(f"NODEBENCH_{name}") or default


def home() -> Path:
    """The folder for all state. It is private, since it holds passwords and users' graphs."""
    folder = Path(setting("HOME", "~/.nodebench")).expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def store_location() -> str:
    return setting("STORE") or str(home() / "store")


def tracking_uri() -> str:
    return setting("TRACKING_URI") or f"sqlite:///{home() / 'mlflow.db'}"


def tracking_is_remote() -> bool:
    return tracking_uri().startswith(("http://", "https://"))


def artifact_root() -> str:
    """Where new experiments keep artifacts. Empty leaves that to the tracking server.

    A home's own are in a folder, which reads the same with the embedded server up or down.
    """
    return setting("ARTIFACT_ROOT") or ("" if tracking_is_remote() else (home() / "artifacts").as_uri())


def servers_file() -> Path:
    """Holds the settings that the embedded servers were started with, until they are stopped."""
    return home() / "servers" / "settings.json"


def _loopback_url(name: str) -> str:
    try:
        port = json.loads(servers_file().read_bytes())[name]
    except FileNotFoundError:
        port = setting(name, str(DEFAULT_PORTS[name]))
    return f"http://127.0.0.1:{port}"


def mlflow_url() -> str:
    """MLflow's UI as a browser reaches it."""
    server = tracking_uri() if tracking_is_remote() else ""
    return (setting("MLFLOW_URL") or server or _loopback_url("MLFLOW_PORT")).rstrip("/")


def airflow_url() -> str:
    """Airflow's UI as a browser reaches it."""
    return (setting("AIRFLOW_URL") or _loopback_url("AIRFLOW_PORT")).rstrip("/")


def password_file() -> Path:
    return home() / "servers" / "password"


def airflow_password() -> str:
    return setting("AIRFLOW_PASSWORD") or password_file().read_text().strip()
