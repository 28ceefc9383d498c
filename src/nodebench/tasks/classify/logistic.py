"""One-versus-rest logistic regression on standardised features, with all labels fitted in one optimisation.

The objective is scikit-learn's at its defaults (L2, C = 1, a free intercept). Fitting the labels together turns
a loop of matrix-vector products into one matrix product.
"""

from dataclasses import dataclass

import numpy as np

# The typical share of a label's variance that a fit leaves. It sets the speed and not the result.
_UNCERTAINTY_LEFT = 0.3


@dataclass(frozen=True)
class Classifier:
    mean: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Each label's log-odds: infinite for one that all or none of the training nodes had."""
        return (vectors - self.mean) @ self.weights + self.intercepts


def fit_classifier(vectors: np.ndarray, truth: np.ndarray) -> Classifier:
    """`truth[i, j]` says whether node i has label j."""
    mean, spread = vectors.mean(axis=0, dtype=np.float64), vectors.std(axis=0, dtype=np.float64)
    spread[spread <= 1e-7 * np.abs(mean)] = np.inf
    standard = (vectors - mean) / spread
    axes = _principal_axes(standard)
    features = np.column_stack([standard @ axes, np.ones(len(vectors))]).astype(np.float32)

    share = truth.mean(axis=0)
    learnable = (share > 0) & (share < 1)
    weights = np.zeros((features.shape[1], truth.shape[1]))
    weights[-1] = np.where(share > 0, np.inf, -np.inf)
    if learnable.any():
        weights[:, learnable] = _minimise(features, np.ascontiguousarray(truth[:, learnable]))
    return Classifier(mean, axes @ weights[:-1] / spread[:, None], weights[-1])


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    """A rotation leaves the objective as it is, and makes the columns uncorrelated, so that they can be scaled."""
    if len(centred) >= centred.shape[1]:
        return np.linalg.eigh(centred.T @ centred).eigenvectors
    squares, left = np.linalg.eigh(centred @ centred.T)
    return centred.T @ left[:, squares > 1e-6] / np.sqrt(squares[squares > 1e-6])


def _minimise(features: np.ndarray, truth: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    # L-BFGS needs far fewer steps once each weight is scaled by a guess at the objective's curvature along it.
    share = truth.mean(axis=0)
    scales = (1 + np.outer(np.square(features).sum(axis=0), _UNCERTAINTY_LEFT * share * (1 - share))) ** -0.5
    signs = np.where(truth, np.float32(-1), np.float32(1))

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(scales.shape) * scales
        errors = signs * (features @ weights.astype(np.float32))
        # The floor keeps the exponentials clear of denormal numbers, which are slow.
        losses = np.maximum(errors, 0) + np.log(1 + np.exp(np.maximum(-np.abs(errors), -30)))
        gradient = features.T @ (signs * (0.5 + 0.5 * np.tanh(errors / 2)))
        weights[-1] = 0
        loss = losses.sum(dtype=np.float64) + np.vdot(weights, weights) / 2
        return loss, ((gradient + weights) * scales).ravel()

    start = np.zeros(scales.shape)
    start[-1] = np.log(share / (1 - share)) / scales[-1]
    options = {"ftol": 1e-6, "maxiter": 200, "maxcor": 5}
    result = minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return result.x.reshape(scales.shape) * scales
