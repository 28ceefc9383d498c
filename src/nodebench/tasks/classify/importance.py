"""Which inputs matter: how much a small forest loses on the test nodes when one input is shuffled.

The winner may be any method, so one model that reads every input stands in for all of them.
"""

from collections import defaultdict

import numpy as np

from nodebench.graph import Dataset
from nodebench.methods.features import encoded
from nodebench.methods.supervised import Examples
from nodebench.methods.supervised._boosting import strengths, telling_columns
from nodebench.methods.supervised._spreading import averaging, times
from nodebench.tasks.classify import metrics
from nodebench.tasks.classify.protocol import Classify, labels_of
from nodebench.tasks.sampling import generator, sample

MAX_NODES = 3000
MAX_INPUTS = 40
COLUMNS_PER_INPUT = 16
FACTORS = 64
SHUFFLES = 3


def _inputs(dataset: Dataset, examples: Examples) -> dict[str, np.ndarray]:
    graph = dataset.graph
    features, step = encoded(graph, FACTORS), averaging(graph.simple)
    places = defaultdict(list)
    for place, name in enumerate(features.encoder.sources):
        places[f"column {name}" if name.isdigit() else name].append(place)
    inputs = {name: features.matrix[:, columns] for name, columns in places.items()}
    inputs = {name: telling_columns(values, examples, COLUMNS_PER_INPUT) for name, values in inputs.items()}
    inputs = dict(sorted(inputs.items(), key=lambda item: -strengths(item[1], examples).max())[:MAX_INPUTS])
    commonest = np.argsort(-examples.shares, kind="stable")[: 4 * COLUMNS_PER_INPUT]
    known = times(
        step, examples.on_nodes(np.column_stack([examples.truth[:, commonest], np.ones(len(examples))]))
    )
    return inputs | {
        "Graph: the neighbours' labels": known[:, :-1] / np.maximum(known[:, -1:], 1e-9),
        "Graph: the neighbours' features": times(
            step, telling_columns(features.matrix, examples, COLUMNS_PER_INPUT)
        ),
        "Graph: the node's and its neighbours' degrees": np.column_stack(
            [graph.degrees, step @ graph.degrees]
        ),
    }


def losses(dataset: Dataset, protocol: Classify, metric: str) -> tuple[float, dict[str, float]]:
    """The forest's figure, and each input's loss, the largest first."""
    from sklearn.ensemble import ExtraTreesRegressor

    labels, rng = labels_of(dataset), generator("classify", "importance")
    split = next(each for each in protocol.rounds(dataset) if "test" in each.asked)
    inputs = _inputs(dataset, Examples.among(labels, split.train))
    train, test = (sample(nodes, MAX_NODES, rng) for nodes in (split.train, split.asked["test"]))
    forest = ExtraTreesRegressor(40, min_samples_leaf=3, max_features=0.3, random_state=0)
    forest.fit(np.hstack([values[train] for values in inputs.values()]), Examples.among(labels, train).truth)
    truth = (labels.members[test] > 0).toarray()

    def figure(shuffled: str | None) -> float:
        blocks = [
            values[rng.permutation(test) if name == shuffled else test] for name, values in inputs.items()
        ]
        scores = forest.predict(np.hstack(blocks))
        return float(
            protocol.figures(dataset, truth, scores, metrics.as_many_as_known(scores, truth), 1)[metric][0]
        )

    whole = figure(None)
    lost = {name: whole - float(np.mean([figure(name) for _ in range(SHUFFLES)])) for name in inputs}
    return whole, dict(sorted(lost.items(), key=lambda item: -item[1]))
