"""Logistic loss on scored pairs of rows, with adversarial perturbation and lazy Adam, for dwns and graphgan.

A pair scores table[left] . table[right] + bias[right]. Adam is lazy: a row's moments, and the count of steps
that corrects their bias, advance only in batches that hold the row.
"""

from typing import NamedTuple

import numpy as np

from nodebench.kernels import inlined, no_allocation
from nodebench.kernels.simd.rows import add_scaled, copy_row, dot, new_table, prefetch_row

BETA1, BETA2, ADAM_EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)
AHEAD = 4
Single = np.float32

# The columns of `Model.scalars`. A correction is 1 - beta^steps.
BIAS, BIAS_MEAN, BIAS_SQUARE, CORRECTION1, CORRECTION2 = range(5)


class Model(NamedTuple):
    table: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    scalars: np.ndarray

    @classmethod
    def zeros(cls, rows: int, dim: int) -> Model:
        return cls(
            new_table(rows, dim), new_table(rows, dim), new_table(rows, dim), np.zeros((rows, 5), np.float32)
        )

    def restart_adam(self) -> None:
        self.means[:] = self.squares[:] = self.scalars[:, BIAS_MEAN:] = 0


class Pairs(NamedTuple):
    """`weight` multiplies a pair's loss, and `reach` the perturbation of both its rows."""

    left: np.ndarray
    right: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    reach: np.ndarray

    def part(self, chosen: slice | np.ndarray) -> Pairs:
        return Pairs(*(column[chosen] for column in self))


class Loss(NamedTuple):
    """Clean loss + `adversarial` * the loss with rows moved `epsilon` up its gradient + L2 penalties.

    A `linear` loss is minus the score, whatever the label: its gradient is a policy gradient.
    """

    adversarial: float = 0.0
    epsilon: float = 0.0
    penalty: float = 0.0
    bias_penalty: float = 0.0
    linear: bool = False


class Batch(NamedTuple):
    """One thread's workspace. A batch's distinct rows are `rows[:used]`, and row r has slot `slot_of[r]`."""

    rows: np.ndarray
    slot_of: np.ndarray
    gradients: np.ndarray
    bias_gradients: np.ndarray
    perturbations: np.ndarray
    perturbed: np.ndarray

    @classmethod
    def room(cls, model: Model, pairs: int) -> Batch:
        count, width = model.table.shape
        slots = min(count, 2 * pairs)
        numbers = np.empty(slots, np.int32), np.full(count, -1, np.int32)
        gradients = new_table(slots, width), np.zeros(slots, np.float32)
        return cls(*numbers, *gradients, new_table(slots, width), new_table(2, width))


@inlined
def _loss_and_slope(score: float, label: float, linear: bool) -> tuple[float, float]:
    if linear:
        return -score, -1.0
    sign = np.float32(2) * label - np.float32(1)
    likelihood = np.float32(1) / (np.float32(1) + np.exp(min(-sign * score, np.float32(80))))
    return -np.log(likelihood), sign * (likelihood - 1)


@no_allocation
def gradient(
    model: Model, pairs: Pairs, start: int, stop: int, loss: Loss, batch: Batch
) -> tuple[int, float, float]:
    """Add the gradient of pairs start..stop to an empty batch. Returns its slots in use, and both losses."""
    table, _, _, scalars = model
    lefts, rights, labels, weights, reaches = pairs
    rows, slot_of, gradients, bias_gradients, perturbations, perturbed = batch
    used, clean, attacked = 0, 0.0, 0.0
    for pair in range(start, stop):
        prefetch_row(table, lefts[min(pair + AHEAD, stop - 1)])
        prefetch_row(table, rights[min(pair + AHEAD, stop - 1)])
        left, right = lefts[pair], rights[pair]
        for row in (left, right):
            if slot_of[row] < 0:
                slot_of[row], rows[used] = used, row
                used += 1
        score = dot(table, left, table, right) + scalars[right, BIAS]
        value, slope = _loss_and_slope(score, labels[pair], loss.linear)
        clean += weights[pair] * value
        add_scaled(gradients, slot_of[left], weights[pair] * slope, table, right)
        add_scaled(gradients, slot_of[right], weights[pair] * slope, table, left)
        bias_gradients[slot_of[right]] += weights[pair] * slope

    if loss.adversarial:
        for slot in range(used):
            length = np.sqrt(dot(gradients, slot, gradients, slot))
            copy_row(perturbations, slot, loss.epsilon / length if length else 0.0, gradients, slot)
        for pair in range(start, stop):
            left, right = lefts[pair], rights[pair]
            for side, row in enumerate((left, right)):
                copy_row(perturbed, side, reaches[pair], perturbations, slot_of[row])
                add_scaled(perturbed, side, 1.0, table, row)
            score = dot(perturbed, 0, perturbed, 1) + scalars[right, BIAS]
            value, slope = _loss_and_slope(score, labels[pair], loss.linear)
            attacked += weights[pair] * value
            slope *= loss.adversarial * weights[pair]
            add_scaled(gradients, slot_of[left], slope, perturbed, 1)
            add_scaled(gradients, slot_of[right], slope, perturbed, 0)
            bias_gradients[slot_of[right]] += slope

    if loss.penalty or loss.bias_penalty:
        for pair in range(start, stop):
            for row in (lefts[pair], rights[pair]):
                add_scaled(gradients, slot_of[row], loss.penalty, table, row)
            bias_gradients[slot_of[rights[pair]]] += loss.bias_penalty * scalars[rights[pair], BIAS]
    return used, clean, attacked


@inlined
def _adam(
    value: Single, mean: Single, square: Single, slope: Single, rate: Single
) -> tuple[Single, Single, Single]:
    mean = slope + BETA1 * (mean - slope)
    square = slope * slope + BETA2 * (square - slope * slope)
    return value - rate * mean / (np.sqrt(abs(square)) + ADAM_EPSILON), mean, square


@no_allocation
def adam_step(model: Model, batch: Batch, used: int, rate: float) -> None:
    """Move the batch's rows and their biases, and leave the batch empty."""
    table, means, squares, scalars = model
    rows, slot_of, gradients, bias_gradients, _, _ = batch
    for slot in range(used):
        prefetch_row(means, rows[min(slot + AHEAD, used - 1)])
        prefetch_row(squares, rows[min(slot + AHEAD, used - 1)])
        row = rows[slot]
        first, second = (
            1 - BETA1 * (1 - scalars[row, CORRECTION1]),
            1 - BETA2 * (1 - scalars[row, CORRECTION2]),
        )
        scalars[row, CORRECTION1], scalars[row, CORRECTION2] = first, second
        step = np.float32(rate * np.sqrt(second) / first)
        for column in range(table.shape[1]):
            table[row, column], means[row, column], squares[row, column] = _adam(
                table[row, column], means[row, column], squares[row, column], gradients[slot, column], step
            )
            gradients[slot, column] = 0
        scalars[row, BIAS], scalars[row, BIAS_MEAN], scalars[row, BIAS_SQUARE] = _adam(
            scalars[row, BIAS], scalars[row, BIAS_MEAN], scalars[row, BIAS_SQUARE], bias_gradients[slot], step
        )
        slot_of[row], bias_gradients[slot] = -1, 0


@no_allocation
def _train(
    model: Model, pairs: Pairs, size: int, loss: Loss, rate: float, batch: Batch
) -> tuple[float, float]:
    clean = attacked = 0.0
    for start in range(0, len(pairs.left), size):
        used, batch_clean, batch_attacked = gradient(
            model, pairs, start, min(start + size, len(pairs.left)), loss, batch
        )
        adam_step(model, batch, used, rate)
        clean += batch_clean
        attacked += batch_attacked
    return clean, attacked


def train_pairs(model: Model, pairs: Pairs, size: int, loss: Loss, rate: float) -> tuple[float, float]:
    """One pass over the pairs in batches of `size`. Returns the summed clean and perturbed losses."""
    return _train(model, pairs, size, loss, rate, Batch.room(model, min(size, len(pairs.left))))
