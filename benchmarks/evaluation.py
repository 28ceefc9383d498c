"""What evaluating costs: the classifier against scikit-learn, a large graph's splits, a verdict on 5,000 trials."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import generated, print_table, timed
from benchmarks.trials import contest, trial
from nodebench.datasets import load
from nodebench.graph import Dataset
from nodebench.kernels import threads
from nodebench.methods.registry import create
from nodebench.study.judge.verdict import decide
from nodebench.tasks.classify.logistic import fit_classifier
from nodebench.tasks.links.protocol import Links
from nodebench.tasks.similarity.protocol import Similarity


def _classifier(name: str) -> Sequence[object]:
    dataset = load(name).dataset
    vectors = create("node2vec", walks=5, length=40).fit(dataset.graph, 0).vectors
    truth, train = dataset.labels.members.toarray() > 0, np.arange(len(vectors)) % 5 > 0
    truth = truth[:, truth[train].any(axis=0)]  # scikit-learn would score an unseen label as an even chance
    peer = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression()))
    with warnings.catch_warnings(action="ignore"):
        theirs, _ = timed(lambda: peer.fit(vectors[train], truth[train]), 2)
    ours, classifier = timed(lambda: fit_classifier(vectors[train], truth[train]), 2)
    # At its defaults scikit-learn may stop short of the optimum, so answers are checked against a converged fit.
    peer.set_params(onevsrestclassifier__estimator=LogisticRegression(solver="newton-cholesky", tol=1e-8))
    exact = peer.fit(vectors[train].astype(float), truth[train]).decision_function(vectors[~train])
    same = classifier.scores(vectors[~train]).argmax(axis=1) == exact.argmax(axis=1)
    return name, ours, theirs, f"{theirs / ours:.1f}x", f"{same.mean():.1%}"


def _overheads() -> Iterator[Sequence[object]]:
    large = Dataset(generated(326_000, 1_500_000))
    for kind in ("random", "connected"):
        protocol = Links(kind=kind, max_pairs=2000, max_sources=2000)
        seconds, training = timed(partial(protocol.training_graph, large))
        yield f"drawing a {protocol.kind} split of 1.5 million edges", seconds
        seconds, _ = timed(partial(protocol.evaluate, large, create("degree").fit(training, 0)))
        yield "ranking for 2,000 of its sources and scoring as many hidden edges", seconds

    real = trial(load("usa").dataset, Similarity(), create("simrank-star", iterations=8))
    settings = [replace(real, params={"dim": number // 5}, seed=number % 5) for number in range(250)]
    entries = contest(**{f"method {number}": settings for number in range(20)})
    yield (
        f"a verdict on 5,000 trials of {len(real.outcome.table):,} rows each",
        timed(partial(decide, entries))[0],
    )


def main() -> None:
    with threads.limit(1):
        header = ("graph", "classifier, s", "scikit-learn, s", "speed-up", "best label as at the optimum")
        print_table(header, map(_classifier, ("europe", "usa", "wikipedia", "blogcatalog")))
        print_table(("work", "seconds"), _overheads())


if __name__ == "__main__":
    main()
