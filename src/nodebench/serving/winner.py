"""A winner fitted on the whole graph, as files that load without the store."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodebench import tasks
from nodebench.datasets import stored
from nodebench.graph import Dataset
from nodebench.kernels import threads
from nodebench.methods import Fitted, registry
from nodebench.study.plan import attachments
from nodebench.study.plan.trial import Trial
from nodebench.study.records import fits
from nodebench.tasks.task import Arrays, Served, Task

DATASET, FIT = "dataset.npz", "fit.npz"
FIRST_FORMAT_FILES = {"label.npz": "classifier.npz"}


@dataclass(frozen=True)
class Winner:
    task: str
    dataset: Dataset
    fitted: Fitted
    learnt: dict[str, Arrays]
    """What each task's `refit` gave, by the task's question."""

    def served(self, task: Task) -> Served:
        return Served(self.dataset, self.fitted, self.learnt.get(task.question, {}))


def files_of(trial: Trial, dataset: Dataset) -> dict[str, bytes]:
    """A method with no stored form is fitted as the model loads: the same seed gives the same fit."""
    method = trial.configured()
    graph = method.readable(tasks.find(trial.task).serving_graph(dataset))
    files = {DATASET: stored.encode(dataset)}
    arrays: dict[str, np.ndarray] = {}
    if method.restorable or "vectors" in method.answers or method.tasks:
        kept = fits.load(trial.fit_key(graph))
        with threads.limit(1):
            fitted = method.restore(graph, kept[0]) if kept else method.fit(graph, trial.seed)
        arrays = fitted.arrays() if method.restorable else {}
        for task in tasks.every():
            if learnt := task.refit(dataset, fitted):
                files[f"{task.question}.npz"] = fits.pack(learnt, {})

    own_file = None
    if trial.reference.startswith(attachments.PREFIX):
        path = Path(attachments.local_reference(trial.reference))
        own_file = f"method/{path.name}"
        files |= {f"method/{name}": data for name, data in attachments.contents(path).items()}
    about = {
        "task": trial.task,
        "method": trial.method,
        "file": own_file,
        "params": trial.params,
        "seed": trial.seed,
    }
    return files | {FIT: fits.pack(arrays, about)}


def load(folder: Path) -> Winner:
    dataset = stored.decode((folder / DATASET).read_bytes())
    arrays, about = fits.unpack((folder / FIT).read_bytes())
    task = tasks.find(about["task"])
    kind = registry.find(str(folder / about["file"]) if about["file"] else about["method"], task.asks)
    method = registry.configure(kind, about["params"])
    graph = method.readable(task.serving_graph(dataset))
    with threads.limit(1 if method.lock_free else None):
        fitted = method.restore(graph, arrays) if arrays else method.fit(graph, about["seed"])
    return Winner(
        task.name, dataset, fitted, {other.question: _learnt(folder, other) for other in tasks.every()}
    )


def _learnt(folder: Path, task: Task) -> Arrays:
    name = f"{task.question}.npz"
    for file in (folder / name, folder / FIRST_FORMAT_FILES.get(name, name)):
        if file.exists():
            return fits.unpack(file.read_bytes())[0]
    return {}
