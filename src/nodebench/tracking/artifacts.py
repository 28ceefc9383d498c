"""The files of MLflow's runs, through MLflow's own artifact repositories: a folder, a server, S3 and the rest."""

import posixpath
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

from nodebench import settings
from nodebench.errors import NodebenchError, Outage


def local_folder(location: str) -> Path | None:
    return Path(local_file_uri_to_path(location)) if is_local_uri(location, False) else None


class Artifacts:
    """The files below one location, by relative path."""

    def __init__(self, location: str) -> None:
        self.location = location
        with self._explained("keep", NodebenchError):
            self._repository = get_artifact_repository(location, settings.tracking_uri())

    @contextmanager
    def _explained(self, verb: str, kind: type[NodebenchError] = Outage) -> Iterator[None]:
        """Each kind of repository raises its own library's errors."""
        try:
            yield
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise kind(f"Cannot {verb} artifacts at {self.location}: {reason}") from error

    def write(self, folder: str, files: Mapping[str, bytes | Path]) -> None:
        with tempfile.TemporaryDirectory() as scratch, self._explained("write"):
            for name, content in files.items():
                parent, base = posixpath.split(f"{folder}/{name}")
                if isinstance(content, bytes):
                    Path(scratch, base).write_bytes(content)
                file = content if isinstance(content, Path) else Path(scratch, base)
                self._repository.log_artifact(str(file), parent)

    def read(self, path: str) -> bytes:
        """Raises FileNotFoundError only where the file is known to be absent."""
        if folder := local_folder(self.location):
            return (folder / path).read_bytes()
        # A server over S3 answers 500 for an absent file, and MLflow's client would retry that for minutes.
        if path not in self.sizes(posixpath.dirname(path)):
            raise FileNotFoundError(f"{self.location}/{path}")
        with tempfile.TemporaryDirectory() as scratch, self._explained("read"):
            # Every repository implements this. `download_artifacts` would list the path twice more.
            self._repository._download_file(path, f"{scratch}/copy")
            return Path(scratch, "copy").read_bytes()

    def sizes(self, folder: str = "") -> dict[str, int]:
        """The bytes of every file below a folder."""
        with self._explained("list"):
            entries = self._repository.list_artifacts(folder or None)
        found = {entry.path: entry.file_size or 0 for entry in entries if not entry.is_dir}
        for entry in entries:
            if entry.is_dir:
                found |= self.sizes(entry.path)
        return found

    def download(self, destination: Path) -> None:
        with self._explained("read"):
            self._repository.download_artifacts("", str(destination))

    def delete(self, folder: str) -> None:
        with self._explained("delete"):
            self._repository.delete_artifacts(folder)
