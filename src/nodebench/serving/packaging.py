"""Making an MLflow model of a winner, and registering it."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from nodebench import tasks
from nodebench.datasets import stored
from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted, Method
from nodebench.serving import (
    answers,
    carried,
    imports,
    pyfunc,
    requests,
    shortlists,
    snapshots,
    stand_ins,
    winner,
)
from nodebench.study.plan import attachments
from nodebench.study.plan.trial import Trial
from nodebench.study.records import fits
from nodebench.tasks.task import Arrays
from nodebench.tracking import Experiment, models

FORMAT = 2
CODE, DATA = "code", "data/winner"
LIST_SECONDS = 90.0
"""The most that publishing spends on storing every node's list."""

COPIES, COPY_BYTES = 4, 1 << 29
# A snapshot is left out where reading it would be slower than fitting.
SMALL_BYTES, READ_BYTES_A_SECOND = 1 << 24, 1e8


def register(
    experiment: Experiment,
    name: str,
    trial: Trial,
    dataset: Dataset,
    *,
    key: str,
    dataset_digest: str,
    tags: Mapping[str, str] = {},
    description: str = "",
    list_seconds: float = LIST_SECONDS,
) -> models.Published:
    """Fit a trial's method on the whole dataset, and make that a new version of the model `name`."""
    with tempfile.TemporaryDirectory() as scratch:
        save(trial, dataset, Path(scratch, "model"), list_seconds)
        return models.register(
            experiment,
            name,
            Path(scratch, "model"),
            key=key,
            method=trial.method,
            reference=trial.reference,
            params=trial.params,
            dataset_digest=dataset_digest,
            tags=tags,
            description=description,
        )


def save(trial: Trial, dataset: Dataset, folder: Path, list_seconds: float = LIST_SECONDS) -> None:
    """Write a model that needs nothing but its own files and the packages that it lists."""
    data = folder / DATA
    for path, content in _files(trial, dataset).items():
        (data / path).parent.mkdir(parents=True, exist_ok=True)
        (data / path).write_bytes(content)
    # Loading it once shows that it answers, and what it imports to do so.
    with imports.watched() as seen:
        answerer = pyfunc.Model(winner.load(data)).answerer
    _store_lists(answerer, data, list_seconds)
    needs = carried.Needs(pyfunc.__name__, type(trial.configured()).__module__, seen)
    if _named_features(answerer.graph):
        needs.packages.add("pyarrow")  # pandas reads the stored table with it
    needs.write_environment(folder)

    # `save_model` would read every installed package's files, and copy in the working folder's uv.lock.
    model = Model(signature=_signature(_named_features(dataset.graph)))
    environments = {"python_env": carried.PYTHON_ENV, "conda_env": carried.CONDA_ENV}
    mlflow.pyfunc.add_to_model(model, needs.write_code(folder / CODE), data=DATA, code=CODE, **environments)
    model.save(folder / "MLmodel")


def _named_features(graph: Graph) -> list[str]:
    values = graph.features.values if graph.features else None
    return list(values.columns) if isinstance(values, pd.DataFrame) else []


def _signature(feature_names: Sequence[str]) -> ModelSignature:
    columns = dict.fromkeys([*requests.ID_COLUMNS, *requests.NEWCOMER_COLUMNS, *feature_names], AnyType())
    columns |= dict.fromkeys(requests.ID_COLUMNS, "string")
    params = [ParamSpec("question", "string", ""), ParamSpec("top", "long", 0)]
    params += [ParamSpec("exclude", "string", [], (-1,)), ParamSpec("among", "string", requests.ALL, (-1,))]
    inputs = Schema([ColSpec(kind, name, required=False) for name, kind in columns.items()])
    return ModelSignature(inputs=inputs, params=ParamSchema(params))


def _files(trial: Trial, dataset: Dataset) -> dict[str, bytes]:
    method = trial.configured()
    files = {}
    if dataset.graph.features:
        files[winner.FEATURES] = fits.pack(stand_ins.feature_arrays(dataset.graph), {})
        if not method.uses_features:
            dataset = replace(dataset, graph=replace(dataset.graph, features=None))
    graph = method.readable(tasks.find(trial.task).serving_graph(dataset))
    kept = fits.load(trial.fit_key(graph)) if method.restorable else None
    fitted = method.restore(graph, kept[0]) if kept else winner.fit(method, graph, trial.seed)

    arrays, form = _stored_form(method, fitted, graph)
    is_light = method.memory(graph) < COPY_BYTES and (arrays or method.seconds(graph) < 1)
    about = {"task": trial.task, "method": trial.method, "params": trial.params, "seed": trial.seed}
    files[winner.FIT] = fits.pack(arrays, about | form | {"copies": COPIES if is_light else 1})
    files[winner.DATASET] = stored.encode(dataset)
    for task in tasks.every():
        if learnt := task.refit(dataset, fitted):
            files[f"{task.question}.npz"] = fits.pack(learnt, {})
    if trial.reference.startswith(attachments.PREFIX) and trial.reference.endswith(".py"):
        source = Path(attachments.local_reference(trial.reference))
        files[f"method/{source.name}"] = source.read_bytes()
    return files


def _stored_form(method: Method, fitted: Fitted, graph: Graph) -> tuple[Arrays, dict[str, Any]]:
    """The fit's arrays, and how to make the fit from them. Without either, it is fitted as the model loads.

    A snapshot of a user's fit often needs none of the user's imports, so it comes before their `restore`.
    """
    kind = type(method)
    is_built_in = imports.root_of(kind.__module__) == carried.OURS and "<locals>" not in kind.__qualname__
    if not (is_built_in and method.restorable):
        with suppress(snapshots.Unstorable):
            parts, arrays = snapshots.take(fitted, graph)
            size = sum(array.nbytes for array in arrays.values())
            if not is_built_in or size < max(SMALL_BYTES, READ_BYTES_A_SECOND * method.seconds(graph)):
                return arrays, {"snapshot": parts}
    return fitted.arrays() if method.restorable else {}, {"class": (kind.__module__, kind.__qualname__)}


def _store_lists(answerer: answers.Answerer, data: Path, seconds: float) -> None:
    task, graph = answerer.task, answerer.graph
    nodes = np.arange(graph.node_count, dtype=np.int32)
    if "new_links" in task.asks and graph.is_item is not None:
        nodes = nodes[~graph.is_item]
    served = answerer.winner.served(task)
    if answers.lists_nodes(task) and shortlists.is_worthwhile(task, served, nodes, seconds):
        (data / winner.LISTS).write_bytes(fits.pack(shortlists.Shortlists.of(task, served, nodes).arrays, {}))
