"""Predicted labels as rows."""

import numpy as np
from scipy import special

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Graph
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.supervised._supervised import in_blocks
from nodebench.tables import Columns, id_columns
from nodebench.tasks.classify.protocol import labels_of
from nodebench.tasks.classify.rule import Rule
from nodebench.tasks.task import Served


def rule_of(served: Served) -> Rule:
    if not served.learnt or served.dataset.labels is None:
        raise NodebenchError("This model cannot label nodes. Ask the dataset's classify model.")
    return Rule.restore(served.learnt, served.dataset.labels)


def ranked(served: Served, nodes: np.ndarray, top: int | None) -> tuple[np.ndarray, Columns]:
    """Each row's place in `nodes`, and the columns `rank`, `label` and `score`."""
    rule, places, pieces = rule_of(served), [], []
    for block in in_blocks(len(nodes)):
        rows, columns = listed(served, rule, rule.chances(served.fitted, nodes[block]), top)
        places.append(block[rows])
        pieces.append(columns)
    return np.concatenate(places), {
        name: np.concatenate([each[name] for each in pieces]) for name in pieces[0]
    }


def listed(served: Served, rule: Rule, chances: np.ndarray, top: int | None) -> tuple[np.ndarray, Columns]:
    if top is not None and top < 1:
        raise NodebenchError(f"`top` must be at least 1, not {top}.")
    order = np.argsort(-chances, axis=1, kind="stable")
    counts = np.full(len(chances), top) if top else rule.chosen(chances).sum(axis=1)
    rows, ranks = np.nonzero(np.arange(order.shape[1]) < counts[:, None])
    found, names = order[rows, ranks], np.array(labels_of(served.dataset).names, dtype=object)
    return rows, {"rank": ranks + 1, "label": names[found], "score": chances[rows, found].astype(np.float32)}


def newcomer_chances(served: Served, rule: Rule, node: Newcomer) -> np.ndarray:
    """One row: by the method's own way if it has one, or else the mean over the known nodes most like it."""
    own = served.fitted.newcomer(node, "vectors" if rule.classifier else "chances")
    if own is None:
        return (node.shares @ rule.chances(served.fitted, node.alike))[None]
    return rule.calibrated(rule.classifier.scores(own[None]) if rule.classifier else special.logit(own[None]))


def with_ids(graph: Graph, nodes: np.ndarray, columns: Columns) -> Columns:
    asked = id_columns(graph, nodes)
    return {"node": asked.pop("node")} | columns | asked


def labellable(dataset: Dataset) -> np.ndarray:
    """Every node; in a user-item graph, those on a side that has labels."""
    nodes, sides = np.arange(dataset.graph.node_count, dtype=np.int32), dataset.graph.is_item
    return nodes if sides is None else nodes[np.isin(sides, sides[labels_of(dataset).labelled])]
