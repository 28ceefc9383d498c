"""Answering a request: which node each row means, and the table that goes back."""

import queue
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nodebench import queries, tasks
from nodebench.errors import NodebenchError
from nodebench.methods import Fitted
from nodebench.serving import requests
from nodebench.serving.requests import SIDES, Params, Row
from nodebench.serving.winner import Winner
from nodebench.tables import Columns
from nodebench.tasks.lists import DEFAULT_TOP
from nodebench.tasks.task import Query, Task

_NO_NODES = np.empty(0, dtype=np.int32)
# Some kernels are compiled apart for one node, for a few and for many.
_WARM_UP_SIZES = (1, 2, 40)
_WARM_UP_SECONDS = 0.1


def lists_nodes(task: Task) -> bool:
    return "similar" in task.asks or "new_links" in task.asks


def _records(columns: Columns) -> list[Row]:
    cells = (values.tolist() for values in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _table(records: Sequence[Row], columns: Sequence[str]) -> pd.DataFrame:
    """Gaps are None, since NaN is not JSON."""
    cells = np.empty((len(records), len(columns)), dtype=object)
    for place, name in enumerate(columns):
        cells[:, place] = [record.get(name) for record in records]
    cells[pd.isna(cells)] = None
    return pd.DataFrame(cells, columns=pd.Index(columns, dtype=object), dtype=object, copy=False)


@dataclass(frozen=True)
class Asked:
    """One row of a request. `node` is -1 where the graph lacks its id."""

    row: Row
    name: str
    node: int
    features: Any

    @property
    def is_new(self) -> bool:
        return "neighbors" in self.row or (self.node < 0 and self.features is not None)

    @property
    def is_known(self) -> bool:
        return self.node >= 0 and not self.is_new


class Answerer:
    def __init__(self, winner: Winner) -> None:
        self.winner, self.graph = winner, winner.dataset.graph
        self.task = tasks.find(winner.task)
        self._by_question = {task.question: task for task in tasks.every()}
        self._columns: dict[str, list[str]] = {}
        encoder = winner.stand_ins.encoder
        self.feature_names = encoder.columns if encoder else ()
        # A copy is made only when all that there are are busy.
        self._idle: queue.LifoQueue[Fitted | Callable[[], Fitted]] = queue.LifoQueue()
        for spare in winner.spares:
            self._idle.put(spare)
        self._idle.put(winner.fitted)

    @contextmanager
    def _fit(self) -> Iterator[Fitted]:
        if self.winner.fitted.thread_safe:
            yield self.winner.fitted
            return
        fitted = self._idle.get()
        try:
            fitted = fitted if isinstance(fitted, Fitted) else fitted()
            yield fitted
        finally:
            self._idle.put(fitted)

    def __call__(self, inputs: Any, given_params: Any = None) -> pd.DataFrame:
        params = requests.read_params(given_params)
        columns, rows = requests.read_rows(inputs, self.feature_names)
        question = params.question or self.task.question
        if question not in self._by_question:
            raise NodebenchError(f"`question` is one of {', '.join(self._by_question)}, not {question!r}.")
        if set(columns) == set(SIDES):
            return self._score_pairs(rows, params)
        if set(columns) & set(SIDES) or not set(columns) - {"side"}:
            raise NodebenchError(
                "Send a column `node` or `neighbors`, or only the columns `source` and `target`."
            )
        return self._answer(self._by_question[question], rows, params)

    def _answer(self, task: Task, rows: Sequence[Row], params: Params) -> pd.DataFrame:
        query = self._query(task, params)
        asked: dict[Hashable, Asked] = {}
        for place, row in enumerate(rows):
            name = requests.as_id(row.get("node", ""))
            one = Asked(row, name, self._find(task, name, row), requests.read_features(row))
            asked.setdefault(place if one.is_new else (name, one.node), one)  # a repeated id is answered once
        known = self._known(task, [one.node for one in asked.values() if one.is_known], query)

        answers = []
        for one in asked.values():
            found: list[Row] = []
            side: Row = {}
            notes = ["unknown id"]
            if one.is_new:
                found, notes, side = self._newcomer(task, one, query)
            elif one.is_known:
                found, side = known[one.node], self._side_of(one.node)
                notes = [] if one.features is None else ["known id, so its features were not read"]
            if not found and (one.is_new or one.is_known):
                notes.insert(0, "no related node")
            about = {"node": one.name, "note": "; ".join(notes)} | side
            # Every row gets an answer, so that silence never stands for one.
            answers += [record | about for record in found or [{}]]
        return _table(answers, self._columns_of(task))

    def _query(self, task: Task, params: Params) -> Query:
        """Ids that the graph lacks can be neither listed nor left out, so they are passed over."""
        if not lists_nodes(task):
            if params.exclude or params.among is not None:
                raise NodebenchError(
                    f"`exclude` and `among` narrow lists of nodes, and `{task.question}` has none."
                )
            return Query(_NO_NODES, params.top)
        exclude = self._on_either_side(params.exclude) if params.exclude else None
        among = None if params.among is None else self._on_either_side(params.among)
        return Query(_NO_NODES, params.top or DEFAULT_TOP, exclude, among)

    def _on_either_side(self, names: Sequence[str]) -> np.ndarray:
        nodes = np.union1d(self.graph.locate(names), self.graph.locate(names, items=True))
        return nodes[nodes >= 0]

    def _find(self, task: Task, name: str, row: Row) -> int:
        """The node that a row names, or -1."""
        is_item = requests.read_side(row)
        if self.graph.is_item is None and is_item is not None:
            raise NodebenchError("`side` is for user-item graphs, and this graph has one kind of node.")
        if is_item is None and "neighbors" in row and self.graph.is_item is not None:
            is_item = self._side_opposite(row)
        if is_item is not None or self.graph.is_item is None:
            return int(self.graph.locate([name], items=bool(is_item))[0])
        source, target = (int(self.graph.locate([name], items=items)[0]) for items in (False, True))
        # New links are nearly always wanted for the user. No other question has a usual side.
        if source >= 0 and target >= 0 and "new_links" not in task.asks:
            raise NodebenchError(
                f"Both a source and a target have the id {name!r}. Say which in a column `side`."
            )
        return source if source >= 0 else target

    def _side_opposite(self, row: Row) -> bool:
        """A new node is a source, unless only sources have the ids of its neighbours."""
        names = requests.as_ids(row.get("neighbors", ()), "neighbors")
        sources, targets = (self.graph.locate(names, items=items) >= 0 for items in (False, True))
        return bool(sources.any() and not targets.any())

    def _side_of(self, node: int) -> Row:
        return {} if self.graph.is_item is None else {"side": SIDES[int(self.graph.is_item[node])]}

    def _known(self, task: Task, nodes: Sequence[int], query: Query) -> dict[int, list[Row]]:
        lists = self.winner.lists if task is self.task else None
        found = {}
        for node in nodes if lists else ():
            if lists and (columns := lists.rows(node, query)) is not None:
                found[node] = _records(columns)
        if others := [node for node in nodes if node not in found]:
            with self._fit() as fitted:
                columns = task.answer(
                    self.winner.served(task, fitted), replace(query, nodes=np.array(others, np.int32))
                )
            by_node = defaultdict(list)
            for record in _records(columns):
                by_node[record["node"], record.get("side")].append(record)
            found |= {node: by_node[self.graph.ids[node], self._side_of(node).get("side")] for node in others}
        return found

    def _newcomer(self, task: Task, asked: Asked, query: Query) -> tuple[list[Row], list[str], Row]:
        """Its rows, their notes and its side."""
        if asked.features is not None and not self.feature_names:
            raise NodebenchError("This model's graph has no features.")
        is_item = requests.read_side(asked.row)
        is_item = self._side_opposite(asked.row) if is_item is None else is_item
        names = list(dict.fromkeys(requests.as_ids(asked.row.get("neighbors", ()), "neighbors")))
        located = self.graph.locate(names, items=not is_item)
        newcomer = self.winner.stand_ins.newcomer(np.unique(located[located >= 0]), is_item, asked.features)
        unknown = len(names) - len(newcomer.neighbors)
        notes = [f"{unknown} of {len(names)} neighbors unknown"] if unknown else []
        side = {} if self.graph.is_item is None else {"side": SIDES[is_item]}
        if not len(newcomer.alike):
            return [], notes, side
        if asked.node >= 0 and lists_nodes(task):  # a known node that is described anew is not its own answer
            barred = _NO_NODES if query.exclude is None else query.exclude
            query = replace(query, exclude=np.append(barred, np.int32(asked.node)))
        with self._fit() as fitted:
            columns = task.answer_newcomer(self.winner.served(task, fitted), newcomer, query)
        return _records(columns), notes, side

    def _columns_of(self, task: Task) -> list[str]:
        """The same columns whatever the rows are. They are learnt from one real answer."""
        if task.question not in self._columns:
            with self._fit() as fitted:
                answer = task.answer(self.winner.served(task, fitted), Query(np.zeros(1, np.int32), 1))
            self._columns[task.question] = [*answer, "note"]
        return self._columns[task.question]

    def _score_pairs(self, rows: Sequence[Row], params: Params) -> pd.DataFrame:
        if params.exclude or params.among is not None:
            raise NodebenchError(
                "`exclude` and `among` narrow lists of nodes, and the scores of pairs are none."
            )
        sources, targets = ([requests.as_id(row.get(end, "")) for row in rows] for end in SIDES)
        first, second = queries.find_pairs(self.graph, sources, targets)
        known = (first >= 0) & (second >= 0)
        scores = np.full(len(rows), np.nan)
        with self._fit() as fitted:
            scores[known] = queries.pair_scores(fitted, self.graph, first[known], second[known])["score"]
        notes = np.select([first < 0, second < 0], ["unknown source id", "unknown target id"], "")
        columns = {"source": np.array(sources, object), "target": np.array(targets, object)}
        return _table(_records(columns | {"score": scores, "note": notes}), [*SIDES, "score", "note"])

    def warm_up(self) -> None:
        """Ask every kind of question once, so that no request waits for an import or for the compiler."""
        self._warm_up(self.task)
        for task in self._by_question.values():
            if task is not self.task:
                with suppress(Exception):  # a winner need not answer the other tasks' questions
                    self._warm_up(task)
        ends = self.graph.ids[np.column_stack(self.graph.adjacency[:1000].tocoo().coords)[:2]]
        with suppress(Exception):
            self({"source": ends[:, 0], "target": ends[:, 1]})

    def _warm_up(self, task: Task) -> None:
        graph, served = self.graph, self.winner.served(task)
        linked = np.flatnonzero(graph.degrees).astype(np.int32)
        nodes = (
            np.random.default_rng(0)
            .choice(linked if len(linked) else 1, max(_WARM_UP_SIZES))
            .astype(np.int32)
        )
        self._columns_of(task)
        for size in _WARM_UP_SIZES:
            task.answer(served, Query(nodes[:size]))
            start = time.process_time()
            task.answer(served, Query(nodes[:1], 1, *([nodes[1:2], nodes[2:]] if lists_nodes(task) else [])))
            if size > 1 and time.process_time() - start > _WARM_UP_SECONDS:
                break  # so slow a method would hold up loading for longer than the compiler holds up a request
        gaps = pd.DataFrame(index=[0]) if self.feature_names else None
        is_item = graph.is_item is not None and bool(graph.is_item[nodes[0]])
        newcomer = self.winner.stand_ins.newcomer(graph.simple[nodes[:1]].indices[:1], is_item, gaps)
        with suppress(NodebenchError):  # a task need not answer for new nodes
            task.answer_newcomer(served, newcomer, Query(_NO_NODES))
            if gaps is not None:
                task.answer_newcomer(served, replace(newcomer, neighbors=_NO_NODES), Query(_NO_NODES))
