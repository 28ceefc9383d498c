"""From hidden edges to the cases that judge a method: lists to rank, and pairs to score."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nodebench.graph import Dataset
from nodebench.methods.candidates import Candidates, link_candidates_if, returns_links
from nodebench.tasks.hits import Wanted
from nodebench.tasks.links.kinds import Cut, hide
from nodebench.tasks.links.pairs import NonEdges, PairSplit, marks_for, pair_keys, pair_split
from nodebench.tasks.sampling import generator, sample

MOST_COLD_SOURCES = 300


@dataclass(frozen=True)
class LinkSplit(PairSplit):
    candidates: Candidates
    wanted: Wanted
    """The sampled sources, and their hidden targets."""
    groups: np.ndarray
    """For each wanted target, a number that it shares with those whose luck it shares."""
    cold: Wanted
    """Sources without a training edge, and their hidden targets that have one."""
    unknown_share: float
    """The share of hidden edges left out because an end has no training edge."""

    @property
    def cases(self) -> int:
        return min(len(self.edges), len(self.non_edges), len(self.wanted.targets))


@lru_cache(maxsize=1)
def link_split(dataset: Dataset, cut: Cut, max_pairs: int | None, max_sources: int | None) -> LinkSplit:
    graph, rng = dataset.graph, generator("links", cut.kind, cut.repeat, cut.part)
    training, hidden = hide(dataset, cut)
    returned, known = returns_links(graph), training.degrees > 0
    candidates = link_candidates_if(training, returned=returned)
    from_both_ends = not graph.directed and graph.is_item is None

    arcs = _both_ways(hidden) if from_both_ends else hidden
    cold = _of_some_sources(arcs[~known[arcs[:, 0]] & known[arcs[:, 1]]], MOST_COLD_SOURCES, rng)
    unknown_share = 0.0
    if cut.kind == "given" and cut.part == "test":
        known = np.ones_like(known)
    elif len(hidden):
        knowable = known[hidden].all(axis=1)
        unknown_share = 1 - float(knowable.mean())
        hidden = hidden[knowable & candidates.allows(*hidden.T)]
    if from_both_ends and cut.kind != "given":
        # Ids often follow age or degree, so their order must not decide which end a pair is scored from.
        hidden = np.where(rng.random((len(hidden), 1)) < 0.5, hidden, hidden[:, ::-1])
    wanted = _of_some_sources(_both_ways(hidden) if from_both_ends else hidden, max_sources, rng)

    given = dataset.splits[cut.repeat].test_non_edges if cut.kind == "given" else None
    reserved = pair_keys(*given.T) if given is not None else np.empty(0, dtype=np.int64)
    marks = marks_for(graph, generator("links", "marks"))
    pool = NonEdges(graph, marks, cut.part == "test", known, returned, reserved)
    edges = sample(hidden, max_pairs, rng)
    if given is not None and cut.part == "test":
        non_edges = pool.sound(given)
    elif cut.kind == "latest":
        # How many edges a user hides follows from its degree, which would give uniform non-edges away.
        non_edges = pool.of_same_sources(edges, rng)
    else:
        non_edges = pool.uniform(edges, rng)
    return LinkSplit(
        **vars(pair_split(training, edges, non_edges, pool, max_pairs, rng)),
        candidates=candidates,
        wanted=wanted,
        groups=_groups(wanted, graph.node_count, from_both_ends, rng),
        cold=cold,
        unknown_share=unknown_share,
    )


def _both_ways(edges: np.ndarray) -> np.ndarray:
    return np.concatenate([edges, edges[:, ::-1]])


def _of_some_sources(arcs: np.ndarray, limit: int | None, rng: np.random.Generator) -> Wanted:
    sources = sample(np.flatnonzero(np.bincount(arcs[:, 0])), limit, rng)
    return Wanted.of_pairs(np.unique(arcs[np.isin(arcs[:, 0], sources)], axis=0))


def _groups(wanted: Wanted, nodes: int, from_both_ends: bool, rng: np.random.Generator) -> np.ndarray:
    """By source. An edge that is found from one end is often found from the other, so both go with its busier end."""
    sources, shuffled = wanted.queries[wanted.rows], rng.permutation(nodes)
    if not from_both_ends:
        return shuffled[sources]
    busyness = np.bincount(sources, minlength=nodes) + shuffled / nodes
    return shuffled[np.where(busyness[sources] > busyness[wanted.targets], sources, wanted.targets)]
