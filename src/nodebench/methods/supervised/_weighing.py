"""From scores to chances: a weight for each kind of score, which all labels share, and an offset for each label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

MAX_CELLS = 400_000
"""The weights are few, so a sample of the examples with this many scores of each kind is enough."""


def as_chances(logits: np.ndarray, exclusive: bool) -> np.ndarray:
    return special.softmax(logits, axis=1) if exclusive else special.expit(logits)


@dataclass(frozen=True)
class Weighing:
    """A softmax if labels exclude each other, else a logistic curve for each. No weight is negative."""

    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(
        cls, scores: Sequence[np.ndarray], truth: np.ndarray, exclusive: bool, doubts: Sequence[float] = (1,)
    ) -> Self:
        """`scores` must come from fits that did not see these nodes' labels.

        `doubts` holds the L2 penalty on each kind's weight. It matters only while the examples are few.
        """
        from scipy.optimize import minimize

        shares = (truth.sum(axis=0) + 0.1) / (len(truth) + 0.2)
        prior = np.log(shares) if exclusive else special.logit(shares)
        step = -(-truth.size // MAX_CELLS)
        truth, kinds = truth[::step], np.array([kind[::step] for kind in scores], dtype=np.float32)
        centres = kinds.mean(axis=1)
        kinds -= centres[:, None]
        spreads = np.sqrt(np.square(kinds).mean(axis=(1, 2))) + 1e-6
        kinds /= spreads[:, None, None]
        kinds = kinds.reshape(len(kinds), -1)
        # Unknowns are scaled by a guess at the loss's curvature, so that L-BFGS needs few steps.
        variances = len(truth) * shares * (1 - shares)
        penalty = np.concatenate([doubts, np.ones(len(prior))])
        scales = (penalty + np.concatenate([np.full(len(kinds), variances.sum()), variances])) ** -0.5

        def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            unknowns = scaled * scales
            weights, offsets = np.split(unknowns.astype(np.float32), [len(kinds)])
            logits = (weights @ kinds).reshape(truth.shape) + offsets + prior.astype(np.float32)
            chances = as_chances(logits.clip(-40, 40), exclusive)
            errors = chances - truth
            gradient = np.concatenate([kinds @ errors.ravel(), errors.sum(axis=0)]) + penalty * unknowns
            return log_loss(chances, truth, exclusive) + penalty @ unknowns**2 / 2, gradient * scales

        bounds = [(0, None)] * len(kinds) + [(None, None)] * len(prior)
        options = {"maxiter": 100, "ftol": 1e-6}
        found = minimize(loss_and_gradient, np.zeros(len(scales)), jac=True, bounds=bounds, options=options)
        weights, offsets = np.split(found.x * scales, [len(kinds)])
        weights /= spreads
        return cls(weights.astype(np.float32), (prior + offsets - weights @ centres).astype(np.float32))

    def logits(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        return sum((weight * kind for weight, kind in zip(self.weights, scores, strict=True)), self.offsets)


def log_loss(chances: np.ndarray, truth: np.ndarray, exclusive: bool) -> float:
    """Summed over the nodes."""
    of_truth = chances[truth > 0] if exclusive else np.where(truth > 0, chances, 1 - chances)
    return float(-np.log(np.maximum(of_truth, 1e-30)).sum(dtype=np.float64))
