"""Finding a feature that is the label in disguise: a copy, a code for it, or something recorded because of it."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Features, Labels
from nodebench.methods.contract import dense
from nodebench.tasks.sampling import generator, places, strata

MAX_NODES = 3000
MAX_MATRIX_COLUMNS = 4096
LEAST_EVIDENCE = 20
"""How often the label must be expected to change along a column, for its not changing to mean something."""

MOST_CHANGES = 0.03


def refuse_giveaways(dataset: Dataset) -> None:
    if dataset.graph.features is None or dataset.labels is None or not len(dataset.labels.labelled):
        return
    if found := giveaways(dataset.graph.features, dataset.labels):
        names = ", ".join(map(repr, found[:5]))
        subject = f"The feature {names} gives" if len(found) == 1 else f"The features {names} each give"
        raise NodebenchError(
            f"{subject} the label away: nodes with like values have the same label almost without exception, so "
            "every figure would be too good. Remove it from the features, or name the others in --feature-columns."
        )


@lru_cache(maxsize=2)
def giveaways(features: Features, labels: Labels) -> list[str]:
    nodes = _even_sample(labels)
    members = labels.members[nodes]
    label_sets = [row.tobytes() for row in np.split(members.indices, members.indptr[1:-1])]
    classes = pd.factorize(np.array(label_sets, dtype=object))[0]
    found = []
    for name, column in _columns(features, nodes):
        ranks = pd.factorize(column, sort=True)[0]
        filled = ranks >= 0
        # A gap counts as a value. A copy of the label may have gaps too, so the filled cells are also tried alone.
        if _sorts(ranks, classes) or (not filled.all() and _sorts(ranks[filled], classes[filled])):
            found.append(name)
    return found


def _even_sample(labels: Labels) -> np.ndarray:
    """Shuffled nodes, taken from each label in turn, so that a rare one is among them."""
    rng = generator("classify", "giveaways")
    place, _ = places(strata(labels.members[labels.labelled]), rng)
    return rng.permutation(labels.labelled[np.argsort(place, kind="stable")[:MAX_NODES]])


def _columns(features: Features, nodes: np.ndarray) -> Iterator[tuple[str, pd.Series | np.ndarray]]:
    values = features.values
    if isinstance(values, pd.DataFrame):
        yield from values.iloc[nodes].items()
    elif values.shape[1] <= MAX_MATRIX_COLUMNS:
        yield from ((f"column {number}", column) for number, column in enumerate(dense(values[nodes]).T))


def _sorts(ranks: np.ndarray, classes: np.ndarray) -> bool:
    """Whether ordering the nodes by a column leaves the label changing far less often than by chance."""
    sizes = np.bincount(classes)
    unavoidable = np.count_nonzero(sizes) - 1
    by_chance = len(classes) - sizes @ sizes / max(len(classes), 1) - unavoidable
    ordered = classes[np.argsort(ranks, kind="stable")]
    changes = np.count_nonzero(np.diff(ordered)) - unavoidable
    return bool(by_chance >= LEAST_EVIDENCE and changes <= MOST_CHANGES * by_chance)
