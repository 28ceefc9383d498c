"""The store of dataset versions, fits and reports: a folder, or a prefix on S3.

Keys are relative paths with forward slashes. A reader never sees a half-written object.
"""

import tempfile
from abc import ABC, abstractmethod
from pathlib import Path

from nodebench import settings
from nodebench.errors import NodebenchError


class Store(ABC):
    @abstractmethod
    def write(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def read(self, key: str) -> bytes:
        """Raises FileNotFoundError for an absent key."""

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def delete(self, key: str) -> None:
        """An absent key is no error."""

    @abstractmethod
    def keys(self, folder: str) -> list[str]:
        """All keys below a folder, sorted."""


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        partial = Path(scratch, "partial")
        partial.write_bytes(data)
        partial.replace(path)


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, key: str, data: bytes) -> None:
        write_atomically(self.root / key, data)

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


class S3Store(Store):
    """Credentials and the endpoint come from boto3's usual AWS_* settings."""

    def __init__(self, url: str) -> None:
        import boto3

        self.bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        self.client = boto3.Session().client("s3")

    def write(self, key: str, data: bytes) -> None:
        self.client.put_object(Bucket=self.bucket, Key=self.prefix + key, Body=data)

    def read(self, key: str) -> bytes:
        try:
            return self.client.get_object(Bucket=self.bucket, Key=self.prefix + key)["Body"].read()
        except self.client.exceptions.NoSuchKey:
            raise FileNotFoundError(f"s3://{self.bucket}/{self.prefix}{key}") from None

    def exists(self, key: str) -> bool:
        page = self.client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix + key, MaxKeys=1)
        return any(item["Key"] == self.prefix + key for item in page.get("Contents", []))

    def delete(self, key: str) -> None:
        self.client.delete_object(Bucket=self.bucket, Key=self.prefix + key)

    def keys(self, folder: str) -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=f"{self.prefix}{folder}/"
        )
        return sorted(item["Key"][len(self.prefix) :] for page in pages for item in page.get("Contents", []))


def open_store(location: str | None = None) -> Store:
    location = location or settings.store_location()
    return S3Store(location) if location.startswith("s3://") else FolderStore(Path(location).expanduser())


def check_format(found: int, newest: int, what: str) -> None:
    """Every stored format has a number, and one from the future is refused rather than misread."""
    if found > newest:
        raise NodebenchError(
            f"{what} was stored by a newer nodebench (format {found}; this one reads up to {newest}). "
            "Upgrade to read it."
        )
