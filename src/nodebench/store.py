"""The store of dataset versions, fits and reports: a folder, or a prefix on S3.

Keys are relative paths with forward slashes. A reader never sees a half-written object.
"""

import io
import os
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from nodebench import settings
from nodebench.errors import NodebenchError, Outage


class Store(ABC):
    @abstractmethod
    def write(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def write_file(self, key: str, path: Path) -> None:
        """Copy a file without holding it in memory."""

    @abstractmethod
    def read(self, key: str) -> bytes:
        """Raises FileNotFoundError for an absent key."""

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def delete(self, key: str) -> None:
        """An absent key is no error."""

    @abstractmethod
    def sizes(self, folder: str) -> dict[str, int]:
        """The bytes of every object below a folder, by key."""

    def keys(self, folder: str) -> list[str]:
        return sorted(self.sizes(folder))


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        partial = Path(scratch, "partial")
        yield partial
        partial.replace(path)


def write_atomically(path: Path, data: bytes) -> None:
    with _replacing(path) as partial:
        partial.write_bytes(data)


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, key: str, data: bytes) -> None:
        write_atomically(self.root / key, data)

    def write_file(self, key: str, path: Path) -> None:
        with _replacing(self.root / key) as partial:
            shutil.copyfile(path, partial)

    def read(self, key: str) -> bytes:
        return (self.root / key).read_bytes()

    def exists(self, key: str) -> bool:
        return (self.root / key).is_file()

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)

    def keys(self, folder: str) -> list[str]:
        files = (path for path in (self.root / folder).rglob("*") if path.is_file())
        whole = (path for path in files if not path.parent.name.startswith(".partial-"))
        return sorted(path.relative_to(self.root).as_posix() for path in whole)

    def sizes(self, folder: str) -> dict[str, int]:
        return {key: (self.root / key).stat().st_size for key in self.keys(folder)}


class S3Store(Store):
    """Credentials come from boto3's usual settings. The endpoint is MLflow's, if it has one, or else boto3's."""

    def __init__(self, url: str) -> None:
        import boto3

        self.url = url
        self.bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        with self._explained():
            endpoint = os.environ.get("MLFLOW_S3_ENDPOINT_URL") or None
            self.client = boto3.Session().client("s3", endpoint_url=endpoint)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from botocore import exceptions

        try:
            yield
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            if isinstance(error, exceptions.ClientError):
                passing = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500
            else:
                passing = isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError)
            reason = " ".join(str(error).split())
            raise (Outage if passing else NodebenchError)(f"Cannot use {self.url}: {reason}") from None

    def write(self, key: str, data: bytes) -> None:
        self._upload(key, io.BytesIO(data))

    def write_file(self, key: str, path: Path) -> None:
        with path.open("rb") as file:
            self._upload(key, file)

    def _upload(self, key: str, file: BinaryIO) -> None:
        """In parts, when it is large: one PUT ends at 5 GB."""
        with self._explained():
            self.client.upload_fileobj(file, self.bucket, self.prefix + key)

    def read(self, key: str) -> bytes:
        with self._explained():
            try:
                return self.client.get_object(Bucket=self.bucket, Key=self.prefix + key)["Body"].read()
            except self.client.exceptions.NoSuchKey:
                raise FileNotFoundError(f"s3://{self.bucket}/{self.prefix}{key}") from None

    def exists(self, key: str) -> bool:
        with self._explained():
            page = self.client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix + key, MaxKeys=1)
        return any(item["Key"] == self.prefix + key for item in page.get("Contents", []))

    def delete(self, key: str) -> None:
        with self._explained():
            self.client.delete_object(Bucket=self.bucket, Key=self.prefix + key)

    def sizes(self, folder: str) -> dict[str, int]:
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=f"{self.prefix}{folder}/"
        )
        with self._explained():
            items = [item for page in pages for item in page.get("Contents", [])]
        return {item["Key"].removeprefix(self.prefix): item["Size"] for item in items}


def local_path(location: str | Path) -> Path:
    """An address such as gs://bucket is refused, since it would become a folder of that name."""
    if scheme := re.match(r"[A-Za-z][\w+.-]+:/", str(location)):
        raise NodebenchError(f"Cannot keep files at {scheme[0]}/...: give a path, or s3://bucket/prefix.")
    return Path(location).expanduser()


def open_store(location: str | None = None) -> Store:
    location = location or settings.store_location()
    return S3Store(location) if location.startswith("s3://") else FolderStore(local_path(location))


def check_format(found: int, newest: int, what: str) -> None:
    """Every stored format has a number, and one from the future is refused rather than misread."""
    if found > newest:
        raise NodebenchError(
            f"{what} was stored by a newer nodebench (format {found}; this one reads up to {newest}). "
            "Upgrade to read it."
        )
