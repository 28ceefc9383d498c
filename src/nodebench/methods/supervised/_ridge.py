"""Ridge regression from inputs to labels, cross-fitted, with the penalty that cross-validation prefers."""

import numpy as np
from scipy import sparse

from nodebench.graph import compact
from nodebench.methods.supervised._spreading import times
from nodebench.methods.supervised._supervised import Examples

PENALTIES = 10.0 ** np.arange(-3, 3.1, 0.5)
"""As multiples of an input row's mean squared length."""

SPARSE_ROUNDS = 30
SPARSE_TOLERANCE = 0.02


def ridge_scores(inputs: np.ndarray, examples: Examples) -> np.ndarray:
    """Each node's score for each label, about 0 for a node that the inputs say nothing about."""
    from scipy.linalg import cho_factor, cho_solve

    rows = inputs[examples.nodes]
    centre = rows.mean(axis=0)
    rows -= centre
    targets = examples.truth - examples.shares
    axes = None
    if len(rows) < rows.shape[1]:
        # The weights lie in the span of the examples, which is the smaller space.
        axes = np.linalg.qr(rows.T).Q
        rows = rows @ axes
    gram, moments = (rows.T @ rows).astype(np.float64), (rows.T @ targets).astype(np.float64)
    penalised = gram + _best_penalty(rows, targets, gram, moments) * np.eye(len(gram))

    def solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
        return cho_solve(cho_factor(matrix, check_finite=False), right, check_finite=False).astype(np.float32)

    weights = solve(penalised, moments)
    weights = weights if axes is None else axes @ weights
    scores = inputs @ weights - centre @ weights
    for fold in examples.folds:
        held = rows[fold]
        without = solve(penalised - held.T @ held, moments - held.T @ targets[fold])
        scores[examples.nodes[fold]] = held @ without
    return scores


def _best_penalty(rows: np.ndarray, targets: np.ndarray, gram: np.ndarray, moments: np.ndarray) -> float:
    """The least leave-one-out error, which has a closed form, over some thousands of the examples."""
    squares, axes = np.linalg.eigh(gram)
    step = -(-len(rows) // 4000)
    turned, turned_moments = rows[::step] @ axes.astype(np.float32), axes.T @ moments
    # The floor stays above the rounding of the float32 products.
    penalties = np.maximum(PENALTIES * squares.sum() / len(rows), 1e-5 * squares[-1] + 1e-12)

    def error(penalty: float) -> float:
        shrink = 1 / (squares + penalty)
        fitted = turned @ (turned_moments * shrink[:, None]).astype(np.float32)
        leverage = np.square(turned) @ shrink.astype(np.float32) + 1 / len(rows)
        return float(np.square((targets[::step] - fitted) / np.maximum(1 - leverage, 1e-6)[:, None]).sum())

    return float(min(penalties, key=error))


def sparse_ridge_scores(inputs: sparse.csr_array, examples: Examples, penalty: float) -> np.ndarray:
    """The same for wide sparse rows of length 1, by conjugate gradients on (X X' + penalty I) a = y."""
    targets = examples.truth - examples.shares

    def predict(known: np.ndarray) -> np.ndarray:
        rows = compact(inputs[examples.nodes[known]])
        columns = compact(rows.T)
        left = targets[known]
        duals, heading, size = np.zeros_like(left), left.copy(), np.square(left).sum(axis=0)
        enough = SPARSE_TOLERANCE**2 * size.sum()
        for _ in range(SPARSE_ROUNDS):
            image = times(rows, times(columns, heading)) + penalty * heading
            step = size / np.maximum(np.einsum("ij,ij->j", heading, image), 1e-30)
            duals += step * heading
            left -= step * image
            earlier, size = size, np.einsum("ij,ij->j", left, left)
            if size.sum() <= enough:
                break
            heading = left + size / np.maximum(earlier, 1e-30) * heading
        return times(inputs, times(columns, duals))

    return examples.cross_fitted(predict)
