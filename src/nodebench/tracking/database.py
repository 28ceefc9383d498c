"""The home's MLflow database: made whole or not at all, upgraded after a backup, and pointed at this home."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from filelock import FileLock

from nodebench import settings
from nodebench.errors import NodebenchError

FILE, LOCK, ARTIFACTS = "mlflow.db", "mlflow.lock", "artifacts"
ADDRESS_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def prepare(uri: str) -> None:
    """Call before MLflow opens `uri`. A server's database is its operator's, and is left alone."""
    if not uri.startswith("sqlite:///"):
        return
    path = Path(uri.removeprefix("sqlite:///"))
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        try:
            _bring_up_to_date(path)
            if path == settings.home() / FILE:
                _follow_move(path)
        except sqlite3.DatabaseError as error:
            raise NodebenchError(f"MLflow's database {path} cannot be read: {error}.") from error


def _bring_up_to_date(path: Path) -> None:
    from mlflow.store.db.utils import _get_latest_schema_revision

    revisions = _column(path, "alembic_version", "version_num")
    if revisions == [_get_latest_schema_revision()]:
        return
    # MLflow adds its first experiment once the schema is whole, so without one there is nothing to lose.
    if _column(path, "experiments", "name"):
        _upgrade(path, "-".join(revisions))
    else:
        with _scratch(path) as fresh:
            _migrate(fresh)
            fresh.replace(path)


def _upgrade(path: Path, revision: str) -> None:
    """MLflow's migrations are no transaction, so they run on a copy."""
    from alembic.util import CommandError

    with _scratch(path) as copy:
        _copy(path, copy)
        try:
            _migrate(copy)
        except CommandError as error:
            raise NodebenchError(
                f"This MLflow cannot upgrade {path}, which a newer one may have written: {error}. It is unchanged."
            ) from error
        _copy(path, path.with_name(f"{path.name}.backup-{revision}"))
        _copy(copy, path)


def _migrate(path: Path) -> None:
    """As `mlflow db upgrade`, which also fills an empty database."""
    from mlflow.db import upgrade

    upgrade.callback(f"sqlite:///{path}")


@contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=beside.parent, prefix=".partial-") as folder:
        yield Path(folder, FILE)


def _copy(source: Path, target: Path) -> None:
    """In one transaction, and into the same file that a running server has open."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def _column(path: Path, table: str, column: str) -> list[str]:
    if not path.exists():
        return []
    with closing(sqlite3.connect(path, timeout=60)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
            return []
        return [value for (value,) in database.execute(f"SELECT {column} FROM {table}")]


def _follow_move(path: Path) -> None:
    """MLflow keeps absolute addresses, which in a moved or copied home still name the original."""
    here = path.with_name(ARTIFACTS).as_uri()
    locations = _column(path, "experiments", "artifact_location")
    roots = {
        location.rpartition("/")[0] for location in locations if _is_in_another_home(location, path.parent)
    }
    if not roots:
        return
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        for root in roots:
            for table, column in ADDRESS_COLUMNS:
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": f"{root}/", "new": f"{here}/"},
                )


def _is_in_another_home(location: str | None, home: Path) -> bool:
    if not location or not location.startswith("file:"):
        return False
    folder = Path(url2pathname(urlparse(location).path))
    root = folder.parent
    chosen = settings.setting("ARTIFACT_ROOT").rstrip("/") in (root.as_uri(), str(root))
    if root.name != ARTIFACTS or root.parent == home or chosen:
        return False
    # The lock file tells a home of ours from any other folder of artifacts.
    came_along = (home / ARTIFACTS / folder.name).exists()
    return came_along or root.with_name(LOCK).exists()
