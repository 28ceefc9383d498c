"""Ridge regression from inputs to labels, cross-fitted, with the penalty that cross-validation prefers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from nodebench.graph import compact
from nodebench.methods.supervised._spreading import times
from nodebench.methods.supervised._supervised import Examples, in_blocks

PENALTIES = 10.0 ** np.arange(-3, 3.1, 0.5)
"""As multiples of an input row's mean squared length."""

MAX_EXAMPLES = 100_000
SPARSE_ROUNDS = 30
SPARSE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Inputs:
    """A matrix with a row per node, which is only ever built for some nodes at a time."""

    of: Callable[[np.ndarray], np.ndarray]
    basis: np.ndarray | None = None
    """If given, the inputs are `of(nodes) @ basis`."""

    @classmethod
    def joining(cls, *blocks: np.ndarray) -> Self:
        return cls(lambda nodes: np.hstack([block[nodes] for block in blocks]))


class Ridge:
    """A fit to the examples, or to a sample of them, and one without each fold."""

    def __init__(self, inputs: Inputs, examples: Examples) -> None:
        self.inputs, self.examples = inputs, examples
        self.used = examples.sample(MAX_EXAMPLES)
        rows, self.basis = inputs.of(examples.nodes[self.used]), inputs.basis
        self.centre = rows.mean(axis=0)
        rows -= self.centre
        if self.basis is not None:
            rows = rows @ self.basis
        if len(rows) < rows.shape[1]:
            # The weights lie in the span of the examples, which is the smaller space.
            span = np.linalg.qr(rows.T).Q
            rows, self.basis = rows @ span, span if self.basis is None else self.basis @ span
        self.rows, self.targets = rows, examples.truth[self.used] - examples.shares
        gram, self.moments = (rows.T @ rows).astype(np.float64), (rows.T @ self.targets).astype(np.float64)
        self.penalised = gram + _best_penalty(rows, self.targets, gram, self.moments) * np.eye(len(gram))

    def _solved(self, left_out: np.ndarray) -> np.ndarray:
        from scipy.linalg import cho_factor, cho_solve

        rows, targets = self.rows[left_out], self.targets[left_out]
        factor = cho_factor(self.penalised - rows.T @ rows, check_finite=False)
        return cho_solve(factor, self.moments - rows.T @ targets, check_finite=False).astype(np.float32)

    def fitted_to(self, known: np.ndarray) -> np.ndarray:
        """Every node's score for each label, learnt from the examples in this mask."""
        weights = self._solved(~known[self.used])
        weights = weights if self.basis is None else self.basis @ weights
        scores = [self.inputs.of(nodes) @ weights for nodes in in_blocks(self.examples.node_count)]
        return np.vstack(scores) - self.centre @ weights

    def scores(self) -> np.ndarray:
        """Every node's scores, in which no example's own label has a part."""
        scores = self.fitted_to(np.ones(len(self.examples), dtype=bool))
        for fold in self.examples.folds:
            held = fold[self.used]
            scores[self.examples.nodes[self.used[held]]] = self.rows[held] @ self._solved(held)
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
    """Cross-fitted scores from wide sparse rows of length 1, by conjugate gradients on (X X' + penalty I) a = y."""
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
