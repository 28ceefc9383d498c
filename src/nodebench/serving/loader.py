"""The entry point of a model that nodebench published. MLflow calls `_load_pyfunc`.

The model's code is in the zip file of the same name. It is imported below this module, whose name holds a hash of
that code, so that it cannot collide with an installed nodebench or with another model.
"""

import hashlib
import importlib
import importlib.util
import json
import zipfile
from pathlib import Path
from typing import Any

ARCHIVE = Path(__file__).with_suffix(".zip")
ORIGINALS = "originals.json"

__path__ = [str(ARCHIVE)]


def _is_installed() -> bool:
    """Whether the very same code is installed. That has its kernels compiled already."""
    spec = importlib.util.find_spec("nodebench")
    if spec is None or spec.origin is None:
        return False
    site = Path(spec.origin).parents[1]
    with zipfile.ZipFile(ARCHIVE) as archive:
        originals = json.loads(archive.read(ORIGINALS))
    return all(
        name.startswith("nodebench/")
        and (site / name).is_file()
        and hashlib.sha256((site / name).read_bytes()).hexdigest() == checksum
        for name, checksum in originals.items()
    )


def _load_pyfunc(path: str) -> Any:
    package = "nodebench" if _is_installed() else f"{__name__}.nodebench"
    return importlib.import_module(f"{package}.serving.pyfunc")._load_pyfunc(path, loader=__name__)
