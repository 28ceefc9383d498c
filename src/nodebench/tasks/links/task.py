"""The links task."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast, get_args

from nodebench.blocks import Block
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.methods.newcomer import Newcomer
from nodebench.tables import Columns
from nodebench.tasks import hits, lists, newcomers
from nodebench.tasks.links import choice, paper, report
from nodebench.tasks.links.kinds import Kind
from nodebench.tasks.links.protocol import Links
from nodebench.tasks.protocol import Protocol
from nodebench.tasks.task import Design, Query, Scored, Served, Task


class LinksTask(Task):
    name = "links"
    protocol = Links
    asks = ("new_links",)
    question = "new_links"
    splits_cap = "link_splits"

    title = "Link prediction"
    explanation = (
        "Some edges are hidden from each method. NDCG@20 and recall@20 ask whether they come up among a node's "
        "20 best new links; AUC asks whether they score above pairs that are not linked."
    )
    cases = "hidden edges"
    metric_titles = {"auc": "AUC", "mrr": "MRR", **hits.TITLES}

    def protocols(self, dataset: Dataset, design: Design) -> list[Protocol]:
        kinds = [_checked(kind) for kind in design.kinds] or [choice.suitable_kind(dataset)]
        return [protocol for kind in kinds for protocol in _protocols(dataset, design, kind)]

    def read_protocol(self, fields: Mapping[str, Any]) -> Protocol:
        return Links(**fields) if "folds" in fields else paper.PaperLinks(**fields)

    def answer(self, served: Served, query: Query) -> Columns:
        return lists.answer(served, query, new_links=True)

    def answer_newcomer(self, served: Served, node: Newcomer, query: Query) -> Columns:
        return newcomers.listed(served, node, query, "new_links")

    def protocol_title(self, protocol_name: str) -> str:
        return "each user's latest edges" if protocol_name == "latest" else f"{protocol_name} split"

    def findings(self, dataset: Dataset, ranked: Sequence[Scored]) -> list[str]:
        return list(report.findings(dataset.graph, ranked))

    def blocks(self, dataset: Dataset, ranked: Sequence[Scored]) -> Iterator[Block]:
        return report.blocks(dataset.graph, ranked)


def _checked(kind: str) -> Kind:
    if kind not in get_args(Kind):
        raise NodebenchError(f"A link split is one of {', '.join(get_args(Kind))}, not {kind!r}.")
    return cast(Kind, kind)


def _protocols(dataset: Dataset, design: Design, kind: Kind) -> list[Protocol]:
    repeats = range(choice.validation_repeats(dataset, kind, design.splits))
    if design.paper and kind in paper.KINDS:
        return [paper.PaperLinks(kind=kind, repeat=repeat, max_pairs=design.sample) for repeat in repeats]
    shared = Links(kind=kind, max_pairs=design.sample, max_sources=design.sample)
    if design.paper:
        return [shared]
    validation = {"part": "validation", "folds": choice.test_folds(dataset.graph, kind)}
    return [shared.model_copy(update=validation | {"repeat": repeat}) for repeat in repeats]


TASK = LinksTask()
