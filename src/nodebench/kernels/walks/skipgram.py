"""The skip-gram update that deepwalk, node2vec, line and nerd share.

A method lists its steps, and `descend` takes them. In a step some input rows of one table meet some target rows,
each labelled 1 or 0. For every pair, gain = rate * (label - sigmoid(input . target)); then each input gains
gain * target and each target gain * input.
"""

from typing import NamedTuple

import numpy as np

from nodebench.kernels import kernel
from nodebench.kernels.simd.emitter import REGISTER_FLOATS
from nodebench.kernels.simd.rows import prefetch_row
from nodebench.kernels.simd.skipgram import AHEAD, BATCH_TARGETS, batch_gains, batch_update

# The columns of `Steps.spans`.
FIRST, LAST, SKIPPED, TARGET_STOP = range(4)
LOSS_EVERY = 256
INPUTS_AHEAD = 8
MOST_REPEATS = 4  # of a window's first and last input together
SAFE_STEP = 0.2  # The rate times the inputs that go at once, where they repeat.


class Steps(NamedTuple):
    """A step's inputs are `inputs[FIRST:LAST]` without position SKIPPED. Its targets end at TARGET_STOP."""

    spans: np.ndarray
    inputs: np.ndarray
    targets: np.ndarray
    labels: np.ndarray

    @classmethod
    def room(cls, steps: int, targets: int) -> Steps:
        """Space for this many steps, inputs and targets. Batches read a little beyond the last target."""
        size = targets + AHEAD + REGISTER_FLOATS
        inputs = np.empty(steps, dtype=np.int32)
        return cls(
            np.empty((steps, 4), np.int32), inputs, np.empty(size, np.int32), np.zeros(size, np.float32)
        )


@kernel
def descend(table: np.ndarray, steps: Steps, count: int, rate: float, last_rate: float) -> tuple[float, int]:
    """Take the first `count` steps at a linearly changing rate. Returns a sample's loss and number of inputs."""
    spans, listed, targets, labels = steps
    most_inputs = 0
    for step in range(count):
        most_inputs = max(most_inputs, spans[step, LAST] - spans[step, FIRST])
    inputs = np.empty(most_inputs, dtype=np.int32)
    gains = np.empty(most_inputs * REGISTER_FLOATS, dtype=np.float32)

    change = (last_rate - rate) / max(count, 1)
    loss, sampled, start, fetched = 0.0, 0, 0, 0
    for step in range(count):
        first, last, skipped = spans[step, FIRST], spans[step, LAST], spans[step, SKIPPED]
        while fetched < min(last + INPUTS_AHEAD, len(listed)):
            prefetch_row(table, listed[fetched])
            fetched += 1

        # A row that is listed many times would overshoot if all its gains were taken at once. So each batch sees
        # the last one's update, and a window that circles among a few nodes goes a few inputs at a time.
        repeats = 0
        for position in range(first, last):
            repeats += (listed[position] == listed[first]) + (listed[position] == listed[last - 1])
        group = max(1, int(SAFE_STEP / rate)) if repeats > MOST_REPEATS else last - first
        stop = spans[step, TARGET_STOP]
        batches = max(1, (stop - start + BATCH_TARGETS - 1) // BATCH_TARGETS)
        even = (stop - start + batches - 1) // batches
        while first < last:
            used = 0
            while first < last and used < group:
                inputs[used] = listed[first]
                used += first != skipped
                first += 1
            batch = start
            while batch < stop:
                size = min(even, stop - batch)
                batch_gains(table, inputs, used, targets, batch, size, gains, labels, rate)
                batch_update(table, inputs, used, targets, batch, size, gains)
                if step % LOSS_EVERY == 0:
                    for position in range(used):
                        for number in range(size):
                            loss -= np.log(
                                max(1 - abs(gains[position * REGISTER_FLOATS + number]) / rate, 1e-4)
                            )
                batch += size
            sampled += used * (step % LOSS_EVERY == 0)
        start = stop
        rate += change
    return loss, sampled
