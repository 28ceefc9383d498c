"""Boosted trees by LightGBM, and a forest by scikit-learn."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from nodebench.methods.combined._trees import Trees, common_settings
from nodebench.methods.supervised._supervised import Examples, in_blocks

LEAST_EXAMPLES = 200
PATIENCE = 20
OWN_MODELS = 16
"""So many of the commonest labels get trees of their own."""

MANY_ROWS = 20_000


def boosted(
    rows: np.ndarray,
    truth: np.ndarray,
    start: np.ndarray,
    held: Sequence[np.ndarray],
    rounds: int,
    **settings: Any,
) -> list[Trees]:
    """A model of the change to the log-odds `start` for each mask of held rows. Those rows stop the boosting."""
    import lightgbm

    found = lightgbm.cv(
        common_settings() | settings,
        lightgbm.Dataset(rows, truth, init_score=start),
        rounds,
        folds=[(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held],
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    return [Trees.of(booster) for booster in cast(lightgbm.CVBooster, found["cvbooster"]).boosters]


def change(models: Sequence[Trees], rows: np.ndarray) -> np.ndarray:
    """The models' mean change to the log-odds."""
    rows = np.ascontiguousarray(rows, dtype=np.float32)
    return np.mean([model.log_odds(rows) for model in models], axis=0)


def tree_scores(columns: np.ndarray, examples: Examples, seed: int) -> np.ndarray:
    """Cross-fitted log-odds from a model per label. Trees find thresholds and interactions that kernels blur."""
    used = examples.sample(2 * MANY_ROWS)
    nodes, held = (
        examples.nodes[used],
        [part[used] for part in examples.parts(4 if len(used) <= MANY_ROWS else 2)],
    )
    shares = examples.shares.clip(1e-6, 1 - 1e-6)
    scores = np.tile(np.log(shares / (1 - shares)), (examples.node_count, 1)).astype(np.float32)
    commonest = np.argsort(-examples.shares, kind="stable")[:OWN_MODELS]
    for label in [1] if examples.binary else commonest[examples.shares[commonest] * len(used) >= 20]:
        start = scores[nodes, label]
        settings = {
            "learning_rate": 0.15,
            "num_leaves": 15,
            "feature_fraction": 0.7,
            "lambda_l2": 5,
            "seed": seed,
        }
        models = boosted(columns[nodes], examples.truth[used, label], start, held, 200, **settings)
        others = np.setdiff1d(np.arange(examples.node_count), nodes)
        for block in in_blocks(len(others)):
            scores[others[block], label] += change(models, columns[others[block]])
        for model, mask in zip(models, held, strict=True):
            scores[nodes[mask], label] += change([model], columns[nodes[mask]])
    if examples.binary:
        scores[:, 0] = -scores[:, 1]
    return -np.logaddexp(0, -scores) if examples.exclusive else scores


def suits_a_forest(examples: Examples) -> bool:
    """A forest finds interactions among examples too few for boosting. Its cost grows with the labels."""
    return 30 <= len(examples) <= 3000 and 2 <= examples.label_count <= 100


def forest_scores(columns: np.ndarray, examples: Examples, seed: int) -> np.ndarray:
    """Each label's share by extremely randomised trees. An example is scored by the trees that did not draw it."""
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(
        100, min_samples_leaf=3, max_features=0.2, bootstrap=True, oob_score=True, random_state=seed % 2**32
    )
    forest.fit(columns[examples.nodes], examples.truth)
    scores = np.vstack([forest.predict(columns[block]) for block in in_blocks(len(columns))])
    scores[examples.nodes] = forest.oob_prediction_
    return scores.astype(np.float32)
