"""Every node's list, worked out when a model is published, so that the commonest request is a look-up."""

import json
import time
from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd

from nodebench.graph import Graph
from nodebench.tables import Columns, id_columns
from nodebench.tasks.task import Arrays, Query, Served, Task

LENGTH = 30
MOST_ROWS = 10_000_000
LEAST_NODES = 5_000
QUICK_SECONDS = 5e-4
"""An answer that comes this quickly is not worth storing."""

_SAMPLE = 256
_BATCH = 1 << 14


def _keys(columns: Columns) -> pd.Index:
    """Each row's node. In a user-item graph an id alone does not name one."""
    return pd.Index(columns["side"] + columns["node"] if "side" in columns else columns["node"])


def _seconds(task: Task, served: Served, nodes: np.ndarray) -> float:
    start = time.perf_counter()
    task.answer(served, Query(nodes, LENGTH))
    return time.perf_counter() - start


def is_worthwhile(task: Task, served: Served, nodes: np.ndarray, seconds: float) -> bool:
    """Whether single answers are slow, and all the lists can be had within this time."""
    if served.dataset.graph.node_count < LEAST_NODES or len(nodes) * LENGTH > MOST_ROWS:
        return False
    sample = np.random.default_rng(0).choice(nodes, _SAMPLE)
    single = np.median([_seconds(task, served, sample[[place]]) for place in range(5)])
    # A batch is at best some thirty times quicker per node, so a slow method need not be timed again.
    if single < QUICK_SECONDS or single * len(nodes) / 30 > seconds:
        return False
    return _seconds(task, served, sample) / _SAMPLE * len(nodes) <= seconds


class Shortlists:
    """The task's own rows for each stored node, in order of rank. Text is kept as codes."""

    def __init__(self, graph: Graph, arrays: Arrays) -> None:
        self.graph, self.arrays = graph, arrays
        texts: Mapping[str, list[str] | None] = json.loads(arrays["texts"].tobytes())
        self._texts = {name: np.array(values, object) if values else None for name, values in texts.items()}

    @classmethod
    def of(cls, task: Task, served: Served, nodes: np.ndarray) -> Self:
        graph = served.dataset.graph
        counts = np.zeros(graph.node_count, np.int32)
        batches = []
        for asked in np.array_split(np.sort(nodes), -(-len(nodes) // _BATCH)):
            rows = task.answer(served, Query(asked, LENGTH))
            owners = _keys(id_columns(graph, asked)).get_indexer(_keys(rows))
            counts[asked] = np.bincount(owners, minlength=len(asked))
            order = np.lexsort((rows["rank"], owners))
            batches.append({name: rows[name][order] for name in rows if name not in ("node", "side", "rank")})
        arrays = {"starts": np.append(0, np.cumsum(counts)), "stored": np.isin(np.arange(len(counts)), nodes)}
        texts: dict[str, list[str] | None] = {}
        for name in batches[0]:
            values, texts[name] = np.concatenate([batch[name] for batch in batches]), None
            if values.dtype == object:
                codes, distinct = pd.factorize(values, use_na_sentinel=False)
                values, texts[name] = codes.astype(np.min_scalar_type(len(distinct))), distinct.tolist()
            arrays[f"column.{name}"] = values
        return cls(graph, arrays | {"texts": np.frombuffer(json.dumps(texts).encode(), np.uint8)})

    def rows(self, node: int, query: Query) -> Columns | None:
        """The node's rows, without `node` and `side`; None if the stored list cannot settle the query."""
        if not self.arrays["stored"][node] or query.top is None or query.among is not None:
            return None
        span = slice(*self.arrays["starts"][node : node + 2])
        columns = {}
        for name, texts in self._texts.items():
            values = self.arrays[f"column.{name}"][span]
            columns[name] = values if texts is None else texts[values]
        listed = columns["neighbor"]
        barred = set() if query.exclude is None else set(self.graph.ids[query.exclude])
        places = [place for place, name in enumerate(listed) if name not in barred][: query.top]
        if len(places) < query.top and len(listed) == LENGTH:
            return None
        return {"rank": np.arange(1, len(places) + 1)} | {name: one[places] for name, one in columns.items()}
