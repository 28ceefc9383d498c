"""Labelling one graph's nodes with one method, without a study."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nodebench import queries
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.methods import Method, registry
from nodebench.tables import Columns
from nodebench.tasks.classify.answers import labellable
from nodebench.tasks.classify.giveaways import refuse_giveaways
from nodebench.tasks.classify.task import TASK
from nodebench.tasks.task import Query, Served


def choose(reference: str, params: Mapping[str, Any]) -> Method:
    kind = registry.find(reference, TASK.asks)
    if not TASK.admits(kind):
        raise NodebenchError(
            f"{kind.name} cannot label nodes. Try stack, labelprop or an embedding such as netmf."
        )
    return registry.configure(kind, params)


def predict(
    dataset: Dataset,
    method: Method,
    ids: Iterable[object] | None,
    top: int | None,
    seed: int | None,
    thread_count: int | None,
) -> Columns:
    """Learn from all the known labels, and answer for these nodes, or else for those that have no label."""
    if dataset.labels is None or not len(dataset.labels.labelled):
        raise NodebenchError("There are no labels to learn from. Give some with --labels.")
    if method.uses_features:
        refuse_giveaways(dataset)
    if ids is None:
        nodes = np.setdiff1d(labellable(dataset), dataset.labels.labelled)
    else:
        nodes = queries.require_nodes(dataset.graph, ids)
    with queries.fitting(method, method.readable(TASK.serving_graph(dataset)), seed, thread_count) as fitted:
        return TASK.answer(Served(dataset, fitted, TASK.refit(dataset, fitted)), Query(nodes, top))
