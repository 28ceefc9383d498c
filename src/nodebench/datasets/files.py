"""Files, unpacked and within the size limit."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from nodebench.datasets import addresses, fetching, limits
from nodebench.errors import NodebenchError

COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
GZIP_START, ZIP_START = b"\x1f\x8b", b"PK\x03\x04"

# Formats that are zips themselves, and are left packed for their readers.
ZIPPED_FORMATS = {".xlsx", ".xlsm", ".xlsb", ".ods", ".npz"}


@dataclass(frozen=True)
class File:
    """`name` is what messages call it."""

    name: str
    suffix: str
    data: bytes
    encoding: str | None = None

    @property
    def codec(self) -> str:
        # Despite its module, this knows nothing of JSON: it tells UTF-8, UTF-16 and UTF-32 apart.
        return self.encoding or json.detect_encoding(self.data)

    @property
    def start(self) -> str:
        """Enough to recognise a format by."""
        return self.data[:16_384].decode(self.codec, "ignore").lstrip()

    def text(self) -> str:
        """Without a byte-order mark, and with every line ending in a line feed."""
        try:
            text = self.data.decode(self.codec).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            row = self.data.count(b"\n", 0, error.start) + 1
            raise NodebenchError(
                f"{self.name}, row {row}: this is not {error.encoding.upper()} text. Save the file as UTF-8 "
                "(in a spreadsheet, 'CSV UTF-8'), or name its encoding, such as --encoding cp1252."
            ) from None
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def utf8(self) -> bytes:
        """`text` as bytes, without a copy of a large file that is plain already."""
        is_plain = (
            codecs.lookup(self.codec).name == "utf-8" and self.data.isascii() and b"\r" not in self.data
        )
        return self.data if is_plain else self.text().encode()


@contextmanager
def reading(name: str, form: str) -> Iterator[None]:
    """Name the file in whatever a library raises for it. Parsers raise every type of error for a bad file."""
    try:
        yield
    except NodebenchError, MemoryError:
        raise
    except Exception as error:
        raise NodebenchError(f"{name} could not be read as {form}: {error}") from error


def read_one(location: str, encoding: str | None) -> File:
    files = read_all(location, encoding)
    if len(files) > 1:
        raise several_files(location, files)
    return files[0]


def several_files(location: str, files: list[File]) -> NodebenchError:
    names = ", ".join(file.name for file in files[:5])
    return NodebenchError(
        f"{addresses.shown(location)} holds {len(files)} files. Name one of them, such as {names}."
    )


def read_all(location: str, encoding: str | None) -> list[File]:
    """The file, or all in a folder, a pattern or a zip. A location may go on inside a zip: `data.zip/edges.csv`."""
    inside = re.fullmatch(r"([^?]*?\.zip)/(.+?)/?", location, re.I)
    if inside and not Path(inside[1]).expanduser().is_dir():
        files = _unzip(_fetch(inside[1]), inside[2])
    elif (members := fetching.members(location)) is not None:
        files, size = [], 0
        for member in members:
            files.append(_decompress(_fetch(member)))
            limits.check_size(location, size := size + len(files[-1].data))
    else:
        file = _decompress(_fetch(location))
        files = _unzip(file, "") if file.data.startswith(ZIP_START) else [file]
    if not files:
        raise fetching.Missing(f"{addresses.shown(location)} holds no data file.")
    return [replace(file, encoding=encoding) for file in files]


def _file(name: str, data: bytes) -> File:
    return File(name, PurePosixPath(name).suffix.lower(), data)


def _fetch(location: str) -> File:
    return _file(addresses.shown(location), fetching.fetch(location))


def _decompress(file: File) -> File:
    named = file.suffix in COMPRESSIONS
    suffix = PurePosixPath(file.name).with_suffix("").suffix.lower() if named else file.suffix
    # Servers add and remove gzip on the way, so only the content tells whether it is there.
    packing = ".gz" if file.data.startswith(GZIP_START) else "" if file.suffix == ".gz" else file.suffix
    if packing not in COMPRESSIONS:
        return File(file.name, suffix, file.data)
    with reading(file.name, "a compressed file"), COMPRESSIONS[packing].open(io.BytesIO(file.data)) as stream:
        # A large file is measured before it is kept, so that refusing it takes no memory.
        kept: list[bytes] = []
        size = 0
        for chunk in fetching.chunks(stream):
            limits.check_size(file.name, size := size + len(chunk), packed=len(file.data))
            kept = [*kept, chunk] if size <= limits.SMALL_FILE else []
        stream.seek(0)
        return File(file.name, suffix, b"".join(kept) if kept else stream.read(size))


def _unzip(file: File, inside: str) -> list[File]:
    with reading(file.name, "a zip archive"), zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        members = [
            member
            for member in archive.infolist()
            if not inside or member.filename == inside or member.filename.startswith(f"{inside}/")
        ]
        # zipfile never unpacks more than a member declares. An array of features can be nearly all zeros.
        packed = None if file.suffix == ".npz" else len(file.data)
        limits.check_size(file.name, sum(member.file_size for member in members), packed)
        if file.suffix in ZIPPED_FORMATS:
            return [file]
        wanted = sorted(member.filename for member in members if not fetching.CLUTTER.search(member.filename))
        files, size = [], 0
        for name in wanted:
            files.append(_decompress(_file(f"{file.name}/{name}", archive.read(name))))
            limits.check_size(file.name, size := size + len(files[-1].data))
    return _unzip(files[0], "") if len(files) == 1 and files[0].suffix in ZIPPED_FORMATS else files
