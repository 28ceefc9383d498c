"""The papers' own figures for catalogue datasets, from published.yaml."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml


@cache
def _tables() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))


def figures(dataset_name: str, task: str, quantity: str | None = None) -> dict[str, float]:
    """Each method's published precision or AUC, from 0 to 1; empty where nothing was published.

    For `similarity`, `quantity` may also be the best `iterations`, the best `dim`, or `minutes` to learn.
    """
    of_task = _tables().get(task, {})
    return dict(of_task.get(quantity or of_task.get("metric"), {}).get(dataset_name, {}))


def source(task: str) -> str:
    """The paper that a task's figures come from."""
    return _tables()[task]["source"]


def metric(task: str) -> str:
    return _tables()[task]["metric"]


def protocol_note(task: str, protocol_name: str) -> str:
    """Whether figures of this protocol compare with the paper's."""
    of_task = _tables()[task]
    if protocol_name in of_task["protocols"]:
        return "The protocol is the same."
    return f"The protocol differs: {of_task['difference']}"
