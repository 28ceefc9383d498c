"""A winner fitted on the whole graph, as files that load without the store."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodebench.datasets import stored
from nodebench.evaluation.logistic import Classifier, fit_classifier
from nodebench.graph import Dataset
from nodebench.kernels import threads
from nodebench.methods import Fitted, registry
from nodebench.study import attachments, fits
from nodebench.study.trial import Trial

DATASET, FIT, CLASSIFIER = "dataset.npz", "fit.npz", "classifier.npz"


@dataclass(frozen=True)
class Winner:
    task: str
    dataset: Dataset
    fitted: Fitted
    classifier: Classifier | None


def files_of(trial: Trial, dataset: Dataset) -> dict[str, bytes]:
    """A method with no stored form is fitted as the model loads: the same seed gives the same fit."""
    method, graph = trial.configured(), dataset.graph
    files = {DATASET: stored.encode(dataset)}
    arrays: dict[str, np.ndarray] = {}
    if method.restorable or "vectors" in method.answers:
        kept = fits.load(trial.fit_key(graph))
        with threads.limit(1):
            fitted = method.restore(graph, kept[0]) if kept else method.fit(graph, trial.seed)
        arrays = fitted.arrays() if method.restorable else {}
        if dataset.labels and fitted.vectors is not None:
            known = dataset.labels.labelled
            classifier = fit_classifier(fitted.vectors[known], dataset.labels.members[known].toarray() > 0)
            files[CLASSIFIER] = fits.pack(vars(classifier), {})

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
    kind = registry.find(str(folder / about["file"]) if about["file"] else about["method"])
    method = registry.configure(kind, about["params"])
    with threads.limit(1 if method.lock_free else None):
        fitted = method.restore(dataset.graph, arrays) if arrays else method.fit(dataset.graph, about["seed"])
    labelling = folder / CLASSIFIER
    classifier = Classifier(**fits.unpack(labelling.read_bytes())[0]) if labelling.exists() else None
    return Winner(about["task"], dataset, fitted, classifier)
