"""The bytes behind a path, an http(s) URL or an s3:// URL, and the files behind a folder or a pattern."""

import glob
import io
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from nodebench.datasets import addresses, limits
from nodebench.errors import NodebenchError

CHUNK = 1 << 24
TIMEOUT_SECONDS = 60
WILDCARD = re.compile(r"[*?\[]")

# What archivers, file managers, publishers and Spark put beside the data.
CLUTTER = re.compile(
    r"(^|/)(__MACOSX/|\.|(readme|licen[cs]e)[^/]*$|thumbs\.db$|desktop\.ini$"
    r"|_(success|started|committed|temporary|(common_|spark_)?metadata))|_\$folder\$$|/$",
    re.I,
)


class Missing(NodebenchError):
    """There is nothing at a location."""


def fetch(location: str) -> bytes:
    if location.startswith(addresses.WEB):
        return _download(location)
    if location.startswith("s3://"):
        with _s3(location) as (client, bucket, key):
            response = client.get_object(Bucket=bucket, Key=key)
            limits.check_size(location, response["ContentLength"])
            return response["Body"].read()
    if addresses.is_url(location):
        raise NodebenchError(
            f"{addresses.shown(location)}: give a path, or a URL that starts with https://, http:// or s3://."
        )
    try:
        path = Path(location).expanduser()
        limits.check_size(location, path.stat().st_size)
        with path.open("rb") as stream:
            return stream.read() if path.is_file() else _joined(location, chunks(stream))
    except OSError as error:
        kind = Missing if isinstance(error, FileNotFoundError) else NodebenchError
        raise kind(f"Cannot read {location}: {error.strerror}.") from None


def chunks(stream: Any) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK), b"")


def _joined(name: str, pieces: Iterable[bytes]) -> bytes:
    whole = io.BytesIO()
    for piece in pieces:
        whole.write(piece)
        limits.check_size(name, whole.tell())
    return whole.getvalue()


def _download(url: str) -> bytes:
    import httpx

    logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each URL whole.
    name, address = addresses.shown(url), addresses.with_secrets(url)
    try:
        with httpx.stream("GET", address, follow_redirects=True, timeout=TIMEOUT_SECONDS) as response:
            if response.is_success:
                limits.check_size(name, int(response.headers.get("content-length", 0)))
                return _joined(name, response.iter_bytes())
            kind = Missing if response.status_code in (404, 410) else NodebenchError
            problem = f"the server answered {response.status_code} {response.reason_phrase}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        kind, problem = NodebenchError, str(error)
    raise kind(f"Could not download {name}: {addresses.explained(url, problem)}")


@contextmanager
def _s3(url: str) -> Iterator[tuple[Any, str, str]]:
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    bucket, _, key = url.removeprefix("s3://").partition("/")
    if "@" in bucket:
        raise NodebenchError("An s3:// URL takes no keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    try:
        yield boto3.client("s3"), bucket, key
    except (BotoCoreError, ClientError) as error:
        kind = Missing if "NoSuch" in str(error) else NodebenchError
        raise kind(f"Could not download {url}: {error}") from None


def root(location: str) -> str:
    """The folder in which a pattern starts to match."""
    wildcard = WILDCARD.search(location)
    return location[: wildcard.start()].rpartition("/")[0] if wildcard else location.rstrip("/")


def members(location: str) -> list[str] | None:
    """The data files in a folder and below it, or those that match a pattern. None for anything else."""
    if location.startswith("s3://"):
        sizes = _s3_members(location)
    else:
        sizes = {} if addresses.is_url(location) else _local_members(str(Path(location).expanduser()))
    if not sizes:
        return None
    if any("/_delta_log/" in name for name in sizes):
        raise NodebenchError(
            f"{location} is a Delta table, whose folder keeps deleted rows. Export it first."
        )
    start = len(root(location))
    wanted = sorted(name for name in sizes if not CLUTTER.search(name[start:]))
    limits.check_size(location, sum(sizes[name] for name in wanted))
    return wanted


def _local_members(location: str) -> dict[str, int]:
    if Path(location).is_dir():
        matched = [Path(location)]
    elif WILDCARD.search(location) and not Path(location).exists():
        matched = [Path(name) for name in glob.glob(location, recursive=True)]  # noqa: PTH207
    else:
        return {}
    below = [path for top in matched for path in (top, *top.rglob("*"))]
    return {
        f"{path}/" if path.is_dir() else str(path): path.stat().st_size for path in below if path.exists()
    }


def _s3_members(url: str) -> dict[str, int]:
    with _s3(url) as (client, bucket, key):
        is_pattern = WILDCARD.search(key) is not None
        if key and not key.endswith("/") and _is_object(client, bucket, key):
            return {}
        prefix = WILDCARD.split(key)[0] if is_pattern else f"{key.rstrip('/')}/".lstrip("/")
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        found = [item for page in pages for item in page.get("Contents", [])]
    return {
        f"s3://{bucket}/{item['Key']}": item["Size"]
        for item in found
        if not is_pattern or _matches(item["Key"], key)
    }


def _is_object(client: Any, bucket: str, key: str) -> bool:
    """Asked before any listing, which someone who may read one object need not be allowed."""
    try:
        return client.head_object(Bucket=bucket, Key=key)["ContentLength"] > 0
    except client.exceptions.ClientError:
        return False


def _matches(key: str, pattern: str) -> bool:
    """As on a disk: `*` stays within a folder, `**` crosses folders, and a folder that matches is taken whole."""
    if "**" in pattern:
        return fnmatchcase(key, pattern.replace("**/", "*"))
    steps, wanted = key.split("/"), pattern.rstrip("/").split("/")
    return len(steps) >= len(wanted) and all(map(fnmatchcase, steps, wanted, strict=False))
