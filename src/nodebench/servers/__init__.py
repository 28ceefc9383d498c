"""Starting, stopping and calling Airflow and MLflow."""

from pathlib import Path


def bundled(folder: str) -> Path:
    """dags/, plugins/ or mlflow/: inside the package in a wheel, beside src/ in a checkout."""
    package = Path(__file__).parents[1]
    in_wheel = package / "bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parents[1] / folder
