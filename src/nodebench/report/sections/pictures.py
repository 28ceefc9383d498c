"""Embeddings in two dimensions, coloured by label."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from nodebench import tasks
from nodebench.blocks import Figure, Section, shortened
from nodebench.graph import Labels
from nodebench.methods.vectors import unit_rows
from nodebench.report import charts
from nodebench.report.sections.summary import finished
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict

MOST_NODES, MOST_LABELS, MOST_METHODS = 600, 8, 4


def section(study: Study, verdicts: Sequence[Verdict]) -> Section:
    labels = study.dataset.labels
    if labels is None or not len(labels.labelled):
        return Section("embeddings", "Embeddings")
    nodes, label_of = _shown(labels)
    drawn = []
    for name, vectors in islice(_embeddings(study, verdicts), MOST_METHODS):
        points = [
            {"x": x, "y": y, "node": shortened(node, 60), "name": shortened(labels.names[label], 60)}
            for (x, y), node, label in zip(
                project(vectors[nodes]).round(3).tolist(),
                study.dataset.graph.ids[nodes],
                label_of,
                strict=True,
            )
        ]
        drawn.append(charts.picture(name, points))
    caption = (
        f"{len(nodes):,} nodes of the {len(set(label_of))} largest labels, on the first two principal components of "
        "their unit vectors. Labels that overlap here may still be apart in the other dimensions."
    )
    figure = Figure("The top embeddings, coloured by label", drawn, caption, small=True)
    return Section("embeddings", "Embeddings", [figure] if drawn else [])


def project(vectors: np.ndarray) -> np.ndarray:
    unit = unit_rows(vectors.astype(np.float64))
    centred = unit - unit.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, [-1, -2]]


def _shown(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the largest labels' members, each under its largest label, sorted by label."""
    largest = np.argsort(-labels.members.sum(axis=0), kind="stable")[:MOST_LABELS]
    members = labels.members[:, largest].toarray() > 0
    nodes = np.random.default_rng(0).permutation(np.flatnonzero(members.any(axis=1)))[:MOST_NODES]
    label_of = largest[members[nodes].argmax(axis=1)]
    order = np.argsort(label_of, kind="stable")
    return nodes[order], label_of[order]


def _embeddings(study: Study, verdicts: Sequence[Verdict]) -> Iterator[tuple[str, np.ndarray]]:
    """The best first, each method once, and plain methods before their variants."""
    seen = set()
    for verdict in sorted(verdicts, key=lambda each: "vectors" not in tasks.find(each.task).asks):
        for entry in sorted(finished(verdict), key=lambda each: each.label != each.method):
            key = entry.trials[0].fit_key
            if key and entry.method not in seen and entry.family not in ("baseline", "measure", "index"):
                seen.add(entry.method)
                vectors = study.vectors(key)
                if vectors is not None and vectors.shape[1] > 1 and np.isfinite(vectors).all():
                    yield entry.label, vectors
