"""Starting, stopping and calling Airflow and MLflow."""

import shutil
from pathlib import Path


def bundled(folder: str) -> Path:
    """dags/, plugins/ or mlflow/: inside the package in a wheel, beside src/ in a checkout."""
    package = Path(__file__).parents[1]
    in_wheel = package / "bundled" / folder
    return in_wheel if in_wheel.is_dir() else package.parents[1] / folder


def copy_to_airflow(dags: Path, plugins: Path) -> list[Path]:
    """Every copy's name begins with nodebench_, so it replaces only an earlier copy."""
    copies = {file: dags / f"nodebench_{file.name}" for file in sorted(bundled("dags").glob("*.py"))}
    copies |= {file: plugins / file.name for file in bundled("plugins").glob("*.py")}
    for file, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return list(copies.values())
