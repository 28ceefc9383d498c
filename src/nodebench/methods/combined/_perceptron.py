"""A network of one hidden layer, as plain arrays. It is smooth where trees have steps, so their errors differ."""

from typing import NamedTuple

import numpy as np

BATCH = 256
EXAMPLES_SHOWN = 400_000
MOST_EPOCHS = 30
ROWS_IN_CACHE = 1 << 11


class Perceptron(NamedTuple):
    """Features span many magnitudes, so each enters as arcsinh(feature / its unit)."""

    units: np.ndarray
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    @classmethod
    def trained(
        cls, features: np.ndarray, truth: np.ndarray, hidden: int, rng: np.random.Generator
    ) -> Perceptron:
        from sklearn.neural_network import MLPClassifier

        small = [np.percentile(column[column > 0], 10) if column.max() > 0 else 1 for column in features.T]
        units = np.array(small, dtype=np.float32)
        inputs = np.arcsinh(features / units)
        mean, spread = inputs.mean(axis=0, dtype=np.float64), inputs.std(axis=0, dtype=np.float64)
        spread[spread < 1e-4] = np.inf
        inputs = ((inputs - mean) / spread).astype(np.float32)
        model = MLPClassifier(
            (hidden,),
            alpha=0.01,
            batch_size=min(BATCH, len(inputs)),
            learning_rate_init=0.002,
            random_state=np.random.RandomState(rng.integers(1 << 31)),
        )
        for _ in range(np.clip(EXAMPLES_SHOWN // len(inputs), 1, MOST_EPOCHS)):
            model.partial_fit(inputs, truth, classes=[False, True])
        weights = model.coefs_[0] / spread[:, None]
        return cls(
            units, weights, model.intercepts_[0] - mean @ weights, model.coefs_[1][:, 0], model.intercepts_[1]
        )

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        sums = np.empty(len(features))
        for start in range(0, len(features), ROWS_IN_CACHE):
            rows = slice(start, start + ROWS_IN_CACHE)
            hidden = np.arcsinh(features[rows] / self.units) @ self.hidden_weights + self.hidden_biases
            sums[rows] = np.maximum(hidden, 0) @ self.output_weights + self.output_bias
        return sums
