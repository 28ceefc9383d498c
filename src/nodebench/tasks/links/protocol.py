"""Link prediction: hide some edges, fit on the rest, and look for the hidden ones in each source's top 20."""

from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from pydantic import Field

from nodebench.graph import Dataset, Graph
from nodebench.methods import Fitted, Method
from nodebench.methods.candidates import returns_links
from nodebench.methods.ranking import top_neighbors
from nodebench.tasks import hits
from nodebench.tasks.jackknife import block_count, block_rows, block_table
from nodebench.tasks.links import choice, pair_metrics
from nodebench.tasks.links.base import FEWEST_CASES, LinkProtocol
from nodebench.tasks.links.kinds import Cut
from nodebench.tasks.links.splits import LinkSplit, link_split
from nodebench.tasks.links.timeline import HIDDEN_SHARE, periods
from nodebench.tasks.protocol import Protocol

# The lists of each fit's last evaluation, which `details` describes without ranking again.
_last_lists: WeakKeyDictionary[Fitted, tuple[hits.Wanted, np.ndarray]] = WeakKeyDictionary()


class Links(LinkProtocol):
    """The test edges are set aside once. Each `validation` repeat hides a tenth of the others.

    The table's `unknown_share` is the share of hidden edges left out because an end has no training edge.
    """

    version = 3
    metrics = (*hits.METRICS, *pair_metrics.METRICS)

    folds: int = Field(1, ge=1, le=2)
    """How many disjoint sets of test edges there are."""
    max_sources: int | None = Field(None, ge=10)
    """Rank the candidates of at most this many sources."""

    @property
    def cut(self) -> Cut:
        return Cut(self.kind, self.part, self.repeat, self.folds)

    @property
    def overlap(self) -> float:
        return HIDDEN_SHARE if self.kind == "given" else 0.0

    def retests(self) -> list[Protocol]:
        return list(self._tests())

    def _tests(self) -> list[Links]:
        if self.part == "test":
            return []
        repeats = [self.repeat] if self.kind == "given" else range(self.folds)
        return [self.model_copy(update={"part": "test", "repeat": repeat}) for repeat in repeats]

    def notes(self, dataset: Dataset) -> list[str]:
        notes = [choice.explanation(dataset, self.kind)]
        if dataset.graph.directed and dataset.graph.is_item is None:
            notes.append(
                "Links are often returned here, so a node that links to the source is a candidate for it."
                if returns_links(dataset.graph)
                else "Links are seldom returned here, so a node that links to the source is no candidate for it."
            )
        return notes

    def obstacle(self, dataset: Dataset) -> str | None:
        graph = dataset.graph
        if self.kind in ("temporal", "latest") and graph.times is None:
            return f"The edges have no times, which a {self.kind} split needs."
        if self.kind == "latest" and graph.is_item is None:
            return "A latest split hides each user's latest edges, so it needs a user-item graph."
        if self.kind == "temporal" and self.cut.period >= len(periods(graph)):
            return self.too_few_edges()
        return super().obstacle(dataset) or next(
            filter(None, (_shortage(each, dataset) for each in [*self._tests(), self])), None
        )

    def seconds(self, dataset: Dataset, method: Method) -> float:
        graph = dataset.graph
        users = graph.node_count if graph.is_item is None else graph.node_count - int(graph.is_item.sum())
        sources = min(users, 2 * HIDDEN_SHARE * graph.edge_count, self.max_sources or users)
        # Most methods score a pair for far less than its row.
        return sources * method.row_seconds(graph) + super().seconds(dataset, method) / 2

    def split(self, dataset: Dataset) -> LinkSplit:
        return link_split(dataset, self.cut, self.max_pairs, self.max_sources)

    def evaluate(self, dataset: Dataset, fitted: Fitted) -> pd.DataFrame:
        self.require(dataset)
        split = self.split(dataset)
        blocks = block_count(self.part, split.cases)
        of_pairs = pair_metrics.figures(split, fitted, blocks)
        lists = _lists(split, split.wanted, fitted)
        _last_lists[fitted] = (split.wanted, lists)
        figures = split.wanted.figures(lists, split.groups, blocks) | of_pairs
        table = block_table([block_rows(self.part, self.repeat, split.cases, figures)])
        return table.assign(unknown_share=split.unknown_share)

    def details(self, dataset: Dataset, graph: Graph, fitted: Fitted) -> dict[str, pd.DataFrame]:
        if self.part != "test" or self.repeat:
            return {}
        split = self.split(dataset)
        wanted, lists = _last_lists.pop(fitted, (None, None))
        if lists is None or wanted is not split.wanted:
            lists = _lists(split, split.wanted, fitted)
        tables = super().details(dataset, graph, fitted) | {
            "sources": _by_source(split.wanted, lists, graph),
            "offered": _offered(split, lists),
        }
        if len(split.cold.queries):
            tables["cold"] = _by_source(split.cold, _lists(split, split.cold, fitted), graph)
        return tables


@lru_cache(maxsize=32)
def _shortage(protocol: Links, dataset: Dataset) -> str | None:
    """Kept, since each trial asks, and on a small graph only drawing the split tells."""
    if choice.surely_enough(dataset.graph, protocol.cut):
        return None
    split = protocol.split(dataset)
    if len(split.edges) < FEWEST_CASES:
        return protocol.too_few_edges()
    return protocol.too_few_non_edges() if len(split.non_edges) < FEWEST_CASES else None


def _lists(split: LinkSplit, wanted: hits.Wanted, fitted: Fitted) -> np.ndarray:
    return top_neighbors(
        fitted, split.training, wanted.queries, hits.LENGTH, new_links=True, candidates=split.candidates
    )[0]


def _by_source(wanted: hits.Wanted, lists: np.ndarray, graph: Graph) -> pd.DataFrame:
    return pd.DataFrame(
        {"node": wanted.queries, "degree": graph.degrees[wanted.queries]} | wanted.by_query(lists)
    )


def _offered(split: LinkSplit, lists: np.ndarray) -> pd.DataFrame:
    """One row on what the lists hold, right or wrong."""
    listed, degrees, candidates = lists[lists >= 0], split.training.degrees, split.candidates
    row = {
        "filled": len(listed) / lists.size,
        "coverage": len(np.unique(listed)) / np.count_nonzero(candidates.offered == candidates.crosses),
        "degree": np.median(degrees[listed]) if len(listed) else np.nan,
        "hidden_degree": np.median(degrees[split.wanted.targets]),
    }
    return pd.DataFrame([row])
