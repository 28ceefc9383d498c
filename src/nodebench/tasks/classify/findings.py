"""What the verdict adds: whether the graph helps, and why average precision decides."""

from collections.abc import Sequence

import numpy as np

from nodebench.graph import Dataset
from nodebench.tasks.classify.protocol import TwoClasses, labels_of
from nodebench.tasks.task import Scored


def rarity(dataset: Dataset, winner: Scored) -> list[str]:
    if winner.metric != "average_precision":
        return []
    labels = labels_of(dataset)
    label, share = TwoClasses.rarer(labels)
    return [
        f"{share:.1%} of the labelled nodes are {labels.names[label]!r}. Average precision measures how well they "
        f"are ranked first, and guessing gives about {share:.3f}. The winner's AUC is {winner.rows['auc'].mean():.3f}."
    ]


def by_source(ranked: Sequence[Scored]) -> dict[tuple[bool, bool], Scored]:
    """The entry that validation prefers, by whether it read the features and whether it read the edges."""
    best: dict[tuple[bool, bool], Scored] = {}
    for entry in ranked:
        if (reads := entry.details.get("reads")) is not None and entry.family != "baseline":
            best.setdefault((bool(reads["features"].iloc[0]), bool(reads["edges"].iloc[0])), entry)
    return best


def graph_helps(ranked: Sequence[Scored]) -> list[str]:
    best = by_source(ranked)
    features, graph, both = best.get((True, False)), best.get((False, True)), best.get((True, True))
    if features is None or both is None:
        return []
    with_graph = next(entry for entry in ranked if entry is both or entry is graph)
    lead = "The graph helps" if _clearly_ahead(with_graph, features) else "The graph adds nothing clear"
    named = {"the features alone give": features, "the graph alone": graph, "both together": both}
    figures = [f"{words} {entry.value:.3f} ({entry.label})" for words, entry in named.items() if entry]
    return [f"{lead}: {', '.join(figures[:-1])}, and {figures[-1]}."]


def _clearly_ahead(first: Scored, second: Scored) -> bool:
    """By two standard errors, paired on blocks of test nodes."""
    ours, theirs = (entry.rows.groupby(["repeat", "block"])[entry.metric].mean() for entry in (first, second))
    gaps = (ours - theirs).dropna().groupby("repeat")
    overlap = first.protocol.overlap
    variance = (gaps.var() / gaps.size()).mean() * (overlap + (1 - overlap) / max(gaps.ngroups, 1))
    return bool(gaps.mean().mean() > 2 * np.sqrt(variance))
