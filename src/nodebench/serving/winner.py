"""A winner fitted on the whole graph, read from a model's files.

dataset.npz     the graph and its labels
fit.npz         the fit's arrays, and what the model is
QUESTION.npz    what a task's `refit` learnt
lists.npz       every node's list, where that pays
features.npz    the features, encoded for comparing new nodes with known ones
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from nodebench import tasks
from nodebench.datasets import stored
from nodebench.graph import Dataset, Graph
from nodebench.kernels import threads
from nodebench.methods import Fitted, Method, registry
from nodebench.serving import snapshots
from nodebench.serving.shortlists import Shortlists
from nodebench.serving.stand_ins import StandIns
from nodebench.study.records import fits
from nodebench.tasks.task import Arrays, Served, Task

DATASET, FIT, LISTS, FEATURES = "dataset.npz", "fit.npz", "lists.npz", "features.npz"
FIRST_FORMAT_FILES = {"label.npz": "classifier.npz"}


@dataclass(frozen=True)
class Winner:
    task: str
    dataset: Dataset
    fitted: Fitted
    learnt: dict[str, Arrays]
    """What each task's `refit` gave, by the task's question."""

    lists: Shortlists | None
    stand_ins: StandIns

    spares: list[Callable[[], Fitted]]
    """Each makes one more copy of a fit that threads cannot share."""

    def served(self, task: Task, fitted: Fitted | None = None) -> Served:
        return Served(self.dataset, fitted or self.fitted, self.learnt.get(task.question, {}))


def fit(method: Method, graph: Graph, seed: int) -> Fitted:
    """The same seed gives the same fit."""
    with threads.limit(1 if method.lock_free else None):
        return method.fit(graph, seed)


def load(folder: Path) -> Winner:
    dataset = stored.decode((folder / DATASET).read_bytes())
    stored_fit = (folder / FIT).read_bytes()
    fitted, about = _read_fit(stored_fit, folder, dataset)
    # The folder may be gone by the time that a second request comes in beside the first.
    spare = partial(_read_fit, stored_fit, folder, dataset)
    spare_count = 0 if fitted.thread_safe else about.get("copies", 1) - 1
    lists, features = _arrays(folder / LISTS), _arrays(folder / FEATURES)
    return Winner(
        task=about["task"],
        dataset=dataset,
        fitted=fitted,
        learnt={task.question: _learnt(folder, task) for task in tasks.every()},
        lists=Shortlists(dataset.graph, lists) if lists else None,
        stand_ins=StandIns(dataset.graph, features, reads_features=dataset.graph.features is not None),
        spares=[lambda: spare()[0]] * spare_count,
    )


def _read_fit(stored_fit: bytes, folder: Path, dataset: Dataset) -> tuple[Fitted, dict[str, Any]]:
    arrays, about = fits.unpack(stored_fit)
    task = tasks.find(about["task"])
    graph = task.serving_graph(dataset)
    if "snapshot" in about:
        return snapshots.rebuild(about["snapshot"], arrays, graph), about
    if "class" in about:
        kind = snapshots.find(*about["class"])
    else:  # the first format names a method of the installed nodebench, or a user's file
        kind = registry.find(str(folder / about["file"]) if about["file"] else about["method"], task.asks)
    method = registry.configure(kind, about["params"])
    graph = method.readable(graph)
    return method.restore(graph, arrays) if arrays else fit(method, graph, about["seed"]), about


def _arrays(file: Path) -> Arrays:
    return fits.unpack(file.read_bytes())[0] if file.exists() else {}


def _learnt(folder: Path, task: Task) -> Arrays:
    name = f"{task.question}.npz"
    return _arrays(folder / name) or _arrays(folder / FIRST_FORMAT_FILES.get(name, name))
