"""A small network that learns to put the hidden targets first in each list. It is stored as plain arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

WIDTHS = (64, 32)
LISTS_PER_STEP = 32
RATE = 0.01
DECAY = 0.05
PAIR_LOSS_WEIGHT = 0.1
WARM_UP_SHARE = 0.1
SAMPLED_ROWS = 1 << 15
UNIT_QUANTILE = 0.2
MOST_DEVIATIONS = 8


class Examples(NamedTuple):
    """Lists of pairs, end to end. All but `sizes` have a row per pair."""

    features: np.ndarray
    sizes: np.ndarray
    truth: np.ndarray
    listed: np.ndarray
    """Whether the pair was on its source's shortlist."""

    offsets: np.ndarray
    """The log of how many pairs a rival in this place stands for."""

    weights: np.ndarray


class Ranker(NamedTuple):
    """Features span many magnitudes, so each enters as the standard score of ±log(1 + |feature| / its unit)."""

    columns: np.ndarray
    scaling: np.ndarray
    """Each used column's unit, mean and deviation."""

    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray
    last: np.ndarray
    direct: np.ndarray
    """Weights straight from the inputs, which carry a trend on beyond the values seen in training."""

    last_bias: np.ndarray

    @classmethod
    def trained(cls, parts: list[Examples], epochs: int, rng: np.random.Generator) -> Ranker:
        """Empties `parts` as it goes, so that the features are not held twice."""
        if not any(part.truth.any() for part in parts):
            return cls.untrained(np.zeros((1, 0), dtype=np.float32), rng)
        stride = sum(len(part.features) for part in parts) // SAMPLED_ROWS + 1
        ranker = cls.untrained(np.vstack([part.features[::stride] for part in parts]), rng)
        for place, part in enumerate(parts):
            parts[place] = part._replace(features=ranker.inputs(part.features))
        examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
        parts.clear()
        ranker.last_bias[:] = np.log(
            examples.truth.sum() / max(np.exp(examples.offsets[examples.listed]).sum(), 1)
        )
        # The products are too small to gain from threads, and one thread makes a seed repeat exactly.
        with threadpool_limits(1):
            ranker._descend(examples, epochs, rng)
        return ranker

    @classmethod
    def untrained(cls, sample: np.ndarray, rng: np.random.Generator) -> Ranker:
        columns = np.flatnonzero(np.ptp(sample, axis=0) > 1e-30)
        sample = sample[:, columns]
        units = np.array([np.quantile(sizes[sizes > 0], UNIT_QUANTILE) for sizes in np.abs(sample.T)])
        units = np.maximum(units, 1e-12).astype(np.float32)
        logs = _signed_log(sample / units)
        deviations = np.maximum(logs.std(axis=0, dtype=np.float64), 0.01)
        scaling = np.array([units, logs.mean(axis=0, dtype=np.float64), deviations], dtype=np.float32)

        def drawn(inputs: int, outputs: int) -> np.ndarray:
            return rng.standard_normal((inputs, outputs), dtype=np.float32) / max(inputs, 1) ** 0.5

        def zeros(size: int) -> np.ndarray:
            return np.zeros(size, dtype=np.float32)

        (wide, narrow), count = WIDTHS, len(columns)
        layers = drawn(count, wide), zeros(wide), drawn(wide, narrow), zeros(narrow), zeros(narrow)
        return cls(columns, scaling, *layers, zeros(count), zeros(1))

    @property
    def learnt(self) -> Sequence[np.ndarray]:
        return self[2:]

    def inputs(self, features: np.ndarray) -> np.ndarray:
        units, means, deviations = self.scaling
        inputs = _signed_log(features.take(self.columns, axis=1) / units)
        inputs -= means
        inputs /= deviations
        return np.clip(inputs, -MOST_DEVIATIONS, MOST_DEVIATIONS, out=inputs)

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        return self._forward(self.inputs(features))[0]

    def _forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        wide = _layer(inputs, self.first, self.first_bias)
        narrow = _layer(wide, self.second, self.second_bias)
        return narrow @ self.last + inputs @ self.direct + self.last_bias, wide, narrow

    def gradients(self, batch: Examples) -> list[np.ndarray]:
        """Of the loss, for each learnt array. The batch's features are already inputs."""
        log_odds, wide, narrow = self._forward(batch.features)
        slopes, ones = _loss_slopes(log_odds, batch), np.ones_like(log_odds)
        at_narrow = np.outer(slopes, self.last)
        at_narrow *= narrow > 0
        at_wide = at_narrow @ self.second.T
        at_wide *= wide > 0
        hidden = [batch.features.T @ at_wide, ones @ at_wide, wide.T @ at_narrow, ones @ at_narrow]
        return [*hidden, slopes @ narrow, slopes @ batch.features, slopes.sum(keepdims=True)]

    def _descend(self, examples: Examples, epochs: int, rng: np.random.Generator) -> None:
        """AdamW, at a rate that rises and then falls to nothing."""
        count, ends = len(examples.sizes), np.cumsum(examples.sizes)
        batches = [
            lists
            for _ in range(epochs)
            for lists in np.array_split(rng.permutation(count), -(-count // LISTS_PER_STEP))
        ]
        means, squares = ([np.zeros_like(array) for array in self.learnt] for _ in range(2))
        for step, lists in enumerate(batches, 1):
            sizes = examples.sizes[lists]
            rows = np.arange(sizes.sum()) + np.repeat(ends[lists] - np.cumsum(sizes), sizes)
            batch = Examples(examples.features[rows], sizes, *(column[rows] for column in examples[2:]))
            done = step / (len(batches) + 1)
            rate = RATE * min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))
            for array, slope, mean, square in zip(
                self.learnt, self.gradients(batch), means, squares, strict=True
            ):
                # The 1e-12 keeps a dead unit's moments out of the subnormal numbers, which are very slow.
                slope += 1e-12
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                array -= rate / (1 - 0.9**step) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
                if array.ndim == 2:
                    array *= 1 - rate * DECAY


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.log(np.abs(values) + 1), values)


def _layer(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    outputs = inputs @ weights
    outputs += bias
    return np.maximum(outputs, 0, out=outputs)


def _loss_slopes(log_odds: np.ndarray, batch: Examples) -> np.ndarray:
    """The loss's slope at each pair's log-odds.

    A softmax over each shortlist gets the order right at the top. A logistic loss over all pairs makes scores
    comparable between sources, and beyond the shortlist.
    """
    starts = np.cumsum(batch.sizes) - batch.sizes

    def list_sums(values: np.ndarray) -> np.ndarray:
        return np.repeat(np.add.reduceat(values, starts), batch.sizes)

    odds = np.exp(np.clip(log_odds + batch.offsets, -20, 30))
    listed_odds, found = odds * batch.listed, (batch.truth & batch.listed).astype(np.float32)
    found_count = list_sums(found)
    softmax = found_count * listed_odds / np.maximum(list_sums(listed_odds), 1e-20) - found
    logistic = batch.weights * (odds / (1 + odds) - batch.truth)
    # Metrics are means over sources, so one with many hidden targets must not count many times as much.
    return (softmax / np.sqrt(np.maximum(found_count, 1)) + PAIR_LOSS_WEIGHT * logistic) / len(starts)
