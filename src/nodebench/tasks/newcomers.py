"""Lists for a node that is not in the graph."""

import numpy as np

from nodebench.methods.candidates import link_candidates, similar_candidates
from nodebench.methods.contract import Answer, dense
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.ranking import Shortlisting
from nodebench.tables import Columns
from nodebench.tasks.lists import DEFAULT_TOP
from nodebench.tasks.task import Query, Served

SHORTLIST = 100


def listed(served: Served, node: Newcomer, query: Query, answer: Answer) -> Columns:
    """Its most similar nodes, or its likeliest new links, by the rules of a known node's list."""
    graph, new_links = served.dataset.graph, answer == "new_links"
    scores = served.fitted.newcomer(node, answer)
    if scores is None:
        scores = _links_of_alike(served, node) if new_links else _similar_to_alike(served, node)
    rule = (link_candidates if new_links else similar_candidates)(graph).narrowed(query.exclude, query.among)
    allowed = (rule.offered == (node.is_item != rule.crosses)) & (np.abs(scores) > 0)
    if new_links:
        allowed[node.neighbors] = False
    candidates = np.flatnonzero(allowed)
    top = query.top or DEFAULT_TOP
    if len(candidates) > top:
        floor = np.partition(scores[candidates], -top)[-top]
        candidates = candidates[scores[candidates] >= floor]
    best = candidates[np.argsort(-scores[candidates], kind="stable")[:top]]
    return {"rank": np.arange(1, len(best) + 1), "neighbor": graph.ids[best], "score": scores[best]}


def _similar_to_alike(served: Served, node: Newcomer) -> np.ndarray:
    return node.shares @ np.nan_to_num(dense(served.fitted.rows(node.alike)), posinf=0, neginf=0)


def _links_of_alike(served: Served, node: Newcomer) -> np.ndarray:
    """The stand-ins' link scores, each on a scale whose top is 1. A link that one of them has counts as that top."""
    fitted, alike = served.fitted, node.alike
    found = (
        fitted.likely_links(alike, SHORTLIST) if isinstance(fitted, Shortlisting) else fitted.link_rows(alike)
    )
    rows = np.nan_to_num(dense(found), posinf=0, neginf=0)
    links = link_candidates(served.dataset.graph).barred[alike].tocoo().coords
    rows[links] = rows[np.arange(len(rows)), alike] = 0
    tops = np.abs(rows).max(axis=1, keepdims=True)
    rows /= np.where(tops > 0, tops, 1)
    rows[links] = 1
    return node.shares @ rows
