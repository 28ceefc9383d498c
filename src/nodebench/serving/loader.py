"""The entry point of a model that nodebench published. MLflow calls `_load_pyfunc`.

The model's code is in the zip file of the same name. It is imported below this module, whose name holds a hash of
that code, so that it cannot collide with an installed nodebench or with another model.
"""

import hashlib
import importlib
import importlib.util
import json
import sys
import zipfile
from pathlib import Path
from typing import Any

ORIGINALS = "originals.json"

__path__ = [str(Path(__file__).with_suffix(".zip"))]


def _is_installed(code: Path) -> bool:
    """Whether the very same code is installed. That has its kernels compiled already."""
    spec = importlib.util.find_spec("nodebench")
    if spec is None or spec.origin is None:
        return False
    site = Path(spec.origin).parents[1]
    with zipfile.ZipFile(code) as archive:
        originals = json.loads(archive.read(ORIGINALS))
    return all(
        name.startswith("nodebench/")
        and (site / name).is_file()
        and hashlib.sha256((site / name).read_bytes()).hexdigest() == checksum
        for name, checksum in originals.items()
    )


def _load_pyfunc(path: str) -> Any:
    code = Path(path).parents[1] / "code" / f"{__name__}.zip"
    if not Path(__path__[0]).exists():
        # Models with the same code share this module, and the files of the one that came first are gone.
        __path__[:] = [str(code)]
        for name in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
            del sys.modules[name]
    package = "nodebench" if _is_installed(code) else f"{__name__}.nodebench"
    return importlib.import_module(f"{package}.serving.pyfunc")._load_pyfunc(path, loader=__name__)
