"""The `airflow` command as nodebench runs it, embedded or in a cluster.

python -m nodebench.servers.airflow_main scheduler
"""

import importlib
import json
import os
import sys
from pathlib import Path

from nodebench import settings
from nodebench.servers import bundled
from nodebench.store import write_atomically

COMMAND = (sys.executable, "-m", "nodebench.servers.airflow_main")

CONFIGURATION = {
    "CORE__DAGS_FOLDER": str(bundled("dags")),
    "CORE__PLUGINS_FOLDER": str(bundled("plugins")),
    "CORE__LOAD_EXAMPLES": "false",
    "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
    "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{settings.AIRFLOW_USER}:admin",
    "CORE__MAX_ACTIVE_TASKS_PER_DAG": "1024",  # the pool, or the number of workers, is the limit
    "CORE__MP_START_METHOD": "fork",  # so that tasks inherit the libraries below
    "CORE__DAGBAG_IMPORT_TIMEOUT": "300",
    "API__INSTANCE_NAME": "nodebench",
    "LOGGING__COLORED_CONSOLE_LOG": "false",
    "LOGGING__NAMESPACE_LEVELS": "http.access=WARNING httpx=WARNING airflow.jobs=WARNING",
    # A task that ends is noticed within a second, and a lost one within a minute or two.
    "WORKERS__MIN_HEARTBEAT_INTERVAL": "2",
    "WORKERS__EXECUTION_API_TIMEOUT": "60",
    "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.4",
    "SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "90",
    "SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "10",
    # The DAG files are parsed again only so that the forms offer new datasets.
    "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "60",
    "DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "300",
    "DAG_PROCESSOR__PRINT_STATS_INTERVAL": "0",
}

# Tasks are forked from the scheduler or the Celery worker, and trials from their tasks, so what it imports
# once costs them nothing. Nodebench's own code stays out: a method that was added or edited needs no restart.
INHERITED_BY_TASKS = (
    "airflow.providers.standard.operators.empty",
    "airflow.providers.standard.operators.python",
    "filelock",
    "great_expectations",
    "jinja2",
    "mlflow.pyfunc",
    "lightgbm",
    "pandas",
    "pyarrow.parquet",
    "scipy.optimize",
    "scipy.sparse.csgraph",
    "scipy.special",
    "sklearn.ensemble",
    "sklearn.neural_network",
    "torch._dynamo",
)


def _load_what_tasks_inherit() -> None:
    from airflow.plugins_manager import ensure_plugins_loaded
    from numba.core.registry import cpu_target

    ensure_plugins_loaded()
    for module in INHERITED_BY_TASKS:
        importlib.import_module(module)
    # Numba would fill these registries before the first kernel of every trial's process.
    cpu_target.typing_context.refresh()
    cpu_target.target_context.refresh()


def _write_password(password: str) -> None:
    """Left to itself, Airflow would make one up and write it to its log."""
    file = Path(os.environ["AIRFLOW_HOME"], "simple_auth_manager_passwords.json.generated")
    write_atomically(file, json.dumps({settings.AIRFLOW_USER: password}).encode())
    file.chmod(0o600)


def main() -> None:
    for key, value in CONFIGURATION.items():
        os.environ.setdefault(f"AIRFLOW__{key}", value)
    if sys.argv[1:2] == ["api-server"]:
        _write_password(settings.airflow_password())

    from airflow.__main__ import main as airflow

    if sys.argv[1:2] == ["scheduler"] or sys.argv[1:3] == ["celery", "worker"]:
        _load_what_tasks_inherit()
    sys.argv[0] = "airflow"
    airflow()


if __name__ == "__main__":
    main()
