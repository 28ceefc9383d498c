"""AUC x 100 from an independent implementation, as means over ten splits."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from nodebench import datasets
from nodebench.methods import registry
from nodebench.tasks.links.paper import PaperLinks

FIXED_METHODS = ("cn", "jaccard", "pa", "aa", "ra")
FIXED = {
    "usair": (93.83, 90.82, 88.59, 95.12, 95.85),
    "ns": (93.79, 93.80, 67.72, 93.82, 93.83),
    "pb": (91.71, 87.26, 90.08, 92.02, 92.16),
    "yeast": (89.05, 88.96, 82.32, 89.11, 89.14),
    "router": (55.63, 55.58, 46.39, 55.64, 55.63),
}
CONNECTED_METHODS = ("cn", "aa", "ra", "pa", "lp", "katz", "mlnp")
CONNECTED = {
    "usair": (95.4, 96.6, 97.3, 91.5, 95.2, 95.2, 96.5),
    "ns": (99.2, 99.2, 99.2, 72.8, 99.7, 99.7, 99.8),
    "pb": (92.2, 92.5, 92.7, 90.8, 93.5, 93.5, 93.8),
    "yeast": (91.3, 91.4, 91.4, 86.3, 96.8, 97.2, 96.9),
    "router": (64.5, 64.6, 64.5, 95.3, 94.1, 97.0, 94.2),
}


def mean_aucs(name, kind, methods, splits=10):
    dataset, aucs = datasets.load(name).dataset, []
    for repeat in range(splits):
        split = PaperLinks(kind=kind, repeat=repeat).split(dataset)
        pairs = np.concatenate([split.edges, split.non_edges])
        truth = np.arange(len(pairs)) < len(split.edges)
        fits = (registry.create(method).fit(split.training, 0) for method in methods)
        aucs.append([roc_auc_score(truth, fitted.pairs(*pairs.T)) for fitted in fits])
    return 100 * np.mean(aucs, axis=0)


@pytest.mark.parametrize("name", FIXED)
def test_the_fixed_splits(name, mirror):
    np.testing.assert_allclose(mean_aucs(name, "given", FIXED_METHODS), FIXED[name], atol=0.01, rtol=0)


@pytest.mark.parametrize("name", CONNECTED)
def test_connected_splits(name, mirror):
    # The reference drew other splits. On router one split deviates by over a point, so ten are too few.
    aucs = mean_aucs(name, "connected", CONNECTED_METHODS, splits=50 if name == "router" else 10)
    np.testing.assert_allclose(aucs, CONNECTED[name], atol=1, rtol=0)
