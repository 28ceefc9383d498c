"""Stored fits: one .npz per fit key, so that one embedding serves several tasks and dataset versions."""

import io
import json
import time
import zipfile
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from nodebench.methods.contract import Curves
from nodebench.store import check_format, open_store

FORMAT = 1
_ABOUT = "__about__"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    curves: Curves
    created: float = field(default_factory=time.time)


def store_key(fit_key: str) -> str:
    return f"fits/{fit_key}.npz"


def pack(arrays: dict[str, np.ndarray], about: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    header = np.array(json.dumps({"format": FORMAT} | about))
    np.savez(buffer, allow_pickle=False, **arrays, **{_ABOUT: header})
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[dict[str, np.ndarray], dict]:
    arrays = dict(np.load(io.BytesIO(data)))
    about = json.loads(str(arrays.pop(_ABOUT)))
    check_format(about.pop("format"), FORMAT, "This fit")
    return arrays, about


def save(fit_key: str, arrays: dict[str, np.ndarray], cost: Cost) -> None:
    open_store().write(store_key(fit_key), pack(arrays, asdict(cost)))


def load(fit_key: str) -> tuple[dict[str, np.ndarray], Cost] | None:
    """None if it is missing or damaged, so that it is made again."""
    try:
        arrays, about = unpack(open_store().read(store_key(fit_key)))
    except FileNotFoundError, zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError:
        return None
    return arrays, Cost(**about)
